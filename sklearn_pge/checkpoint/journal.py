"""An append-only file of JSON records, each with a checksum. docs/limits.md has the format."""

import json
import re
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import portalocker

from sklearn_pge.columns.caller import stack_level

FORMAT = "sklearn_pge journal"
VERSION = 2
_TORN_LINE = re.compile(rb"[0-9a-f]{0,8}|[0-9a-f]{8} (\{.*)?")

Record = dict[str, Any]


class CheckpointError(RuntimeError):
    """A journal is damaged, in use, or from a later release. It has been left untouched."""


class Journal:
    """Open, lock and read the journal at `path`. A new one has no `records`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            raise CheckpointError(f"{path} is a link, through which nothing will be written.")
        self.path = path
        self._file = path.open("a+b", buffering=0)
        try:
            self._lock()
            with open(self._file.fileno(), "rb", closefd=False) as file:
                file.seek(0)
                self.records, size = read_records(file, path)
            if self.records and (version := self.records[0].get("version")) != VERSION:
                raise CheckpointError(
                    f"{path} has format version {version}, but this release writes version "
                    f"{VERSION}. Upgrade sklearn_pge."
                )
            self._file.truncate(size)
        except BaseException:
            self.close()
            raise

    def append(self, records: Iterable[Record]) -> None:
        """A full disk ends the journal, but not the search."""
        bodies = (json.dumps(record).encode() for record in records)
        data = memoryview(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))
        try:
            while data and not self._file.closed:
                data = data[self._file.write(data) :]
        except OSError as error:
            self.close()
            warnings.warn(
                f"{self.path} cannot be written ({error}), so the search goes on without storing "
                "further results. Those already stored can still be resumed.",
                stacklevel=stack_level(),
            )

    def close(self) -> None:
        self._file.close()

    def _lock(self) -> None:
        try:
            portalocker.lock(self._file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            raise CheckpointError(
                f"{self.path} is in use by another process that runs this same search. "
                "Wait for it, or give another checkpoint folder."
            ) from None


def read_records(lines: Iterable[bytes], path: Path) -> tuple[list[Record], int]:
    """The records of `lines`, and the bytes that they take."""
    records, size = [], 0
    for number, line in enumerate(lines, 1):
        if not line.endswith(b"\n") and _TORN_LINE.fullmatch(line):
            break  # the process died in this write, so the line never became a record
        body = line[9:-1]
        if line[:9] != b"%08x " % zlib.crc32(body) or not body.startswith(b"{"):
            raise CheckpointError(
                f"{path} is damaged: line {number} does not match its checksum. "
                "Delete the lines from there on to keep what is before, or delete the file."
            )
        records.append(json.loads(body))
        size += len(line)
    return records, size
