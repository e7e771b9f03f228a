"""A cache bounded in bytes, and the keys under which fitted steps are kept in it."""

import hashlib
import io
import os
import pickle
from collections import OrderedDict
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse

# Hashing more than this costs more than finding two equal outputs is likely to save.
_HASH_UP_TO = 16 * 2**20
# Python objects take a few times more memory than their pickle.
_OBJECT_FACTOR = 4
_ENTRY_OVERHEAD = 1_000


class Cache:
    """Drops what was used longest ago."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._entries: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._classes: dict[type, int] = {}

    def get(self, key: bytes) -> Any:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: bytes, value: Any, held: Any) -> None:
        """Keep `value`, which takes the memory of `held`, unless it would push out too much."""
        size = size_of(held, self.capacity // 4)
        if size is None:
            return
        self._entries[key] = value, size
        self.size += size
        while self.size > self.capacity:
            self.size -= self._entries.popitem(last=False)[1][1]

    def key(self, *parts: Any) -> bytes:
        """A digest of `parts`, which may be unfitted estimators."""
        stream = io.BytesIO()
        pickler = _KeyPickler(stream)
        pickler.classes = self._classes
        try:
            pickler.dump(parts)
        except (TypeError, pickle.PicklingError):
            return os.urandom(32)  # what cannot be compared is shared with nothing
        return hashlib.sha256(stream.getbuffer()).digest()


def content_key(scope: str, *data: Any) -> bytes | None:
    """A digest of small numeric matrices, so that steps with equal outputs share what follows."""
    digest = hashlib.sha256(scope.encode())
    for item in data:
        if sparse.issparse(item) and item.format == "csr":
            arrays = [item.data, item.indices, item.indptr]
        elif type(item) is np.ndarray and not item.dtype.hasobject:
            arrays = [item]
        else:
            return None
        if arrays[0].nbytes > _HASH_UP_TO:
            return None
        digest.update(f"{type(item)}{item.shape}".encode())
        for array in arrays:
            # The layout decides the order of sums, and so the last bits of a score.
            digest.update(f"{array.dtype.str}{array.strides}".encode())
            digest.update(array.tobytes("A"))
    return digest.digest()


class _KeyPickler(cloudpickle.Pickler):
    """Knows a class by identity: pickled by value, its changing attributes would change keys."""

    classes: dict[type, int]

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, type):
            return self.classes.setdefault(value, len(self.classes))
        return None


class _Meter:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.size = _ENTRY_OVERHEAD

    def add(self, size: int) -> None:
        self.size += size
        if self.size > self.limit:
            raise OverflowError

    def write(self, data: Any) -> None:
        self.add(_OBJECT_FACTOR * memoryview(data).nbytes)


def size_of(value: Any, limit: float) -> int | None:
    """The bytes that `value` holds, or None where that is above `limit` or cannot be known."""
    meter = _Meter(limit)
    try:
        cloudpickle.dump(value, meter, 5, lambda buffer: meter.add(memoryview(buffer).nbytes))
    except Exception:
        return None
    return meter.size
