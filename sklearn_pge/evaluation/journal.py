"""An append-only file of the results of one search. docs/limits.md has the format."""

import base64
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import portalocker

from sklearn_pge.evaluation.tasks import Result

FORMAT = "sklearn_pge journal"
VERSION = 1
_FIELDS = (
    "status",
    "error",
    "test",
    "train",
    "fit_time",
    "score_time",
    "seconds",
    "predicted_classes",
)
_TORN_LINE = re.compile(rb"[0-9a-f]{0,8}|[0-9a-f]{8} (\{.*)?")

Folder = str | os.PathLike[str]


class CheckpointError(RuntimeError):
    """A journal is damaged, in use, or from a later release. It has been left untouched."""


class Entry(NamedTuple):
    trial: int
    decisions: list[Any]
    stage: str
    limits: list[Any]  # those in force, since a timeout says nothing about a longer limit
    result: Result


def path_of(folder: Folder, identity: str) -> Path:
    return Path(folder) / f"{identity[:32]}.journal"


class Journal:
    """Open, lock and read the journal of the search `identity`; a new one keeps `header`."""

    def __init__(self, folder: Folder, identity: str, **header: Any) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = path_of(folder, identity)
        self._file = self.path.open("a+b")
        try:
            self._lock()
            records = self._read()
            if not records:
                records = [{"format": FORMAT, "version": VERSION, **header}]
                self._write(records[0])
        except BaseException:
            self.close()
            raise
        self.header = records[0]
        self.entries = [_entry(record) for record in records[1:]]

    def append(self, entry: Entry) -> None:
        record = {**entry._asdict(), "result": {k: getattr(entry.result, k) for k in _FIELDS}}
        if (predictions := entry.result.predictions) is not None:
            text = base64.b64encode(predictions.astype("<f8").tobytes()).decode()
            record["predictions"] = {"shape": predictions.shape, "base64": text}
        self._write(record)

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

    def _write(self, record: dict[str, Any]) -> None:
        body = json.dumps(record).encode()
        self._file.write(b"%08x %s\n" % (zlib.crc32(body), body))
        self._file.flush()

    def _read(self) -> list[dict[str, Any]]:
        self._file.seek(0)
        records: list[dict[str, Any]] = []
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n") and _TORN_LINE.fullmatch(line):
                # The process died in this write, so the line never became a record.
                self._file.truncate(self._file.tell() - len(line))
                break
            body = line[9:-1]
            if line[:9] != b"%08x " % zlib.crc32(body):
                raise CheckpointError(
                    f"{self.path} is damaged: line {number} does not match its checksum. "
                    "Delete the lines from there on to keep what is before, or delete the file."
                )
            records.append(json.loads(body))
            if number == 1 and records[0].get("version") != VERSION:
                raise CheckpointError(
                    f"{self.path} has format version {records[0].get('version')}, but this "
                    f"release reads version {VERSION}. Upgrade sklearn_pge."
                )
        return records


def _entry(record: dict[str, Any]) -> Entry:
    result = Result(**record["result"])
    if stored := record.pop("predictions", None):
        values = np.frombuffer(base64.b64decode(stored["base64"]), "<f8")
        result.predictions = values.reshape(stored["shape"])
    return Entry(**{**record, "result": result})
