"""Strings and their combinations as 64-bit ids, so that features are array arithmetic."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]

ABSENT = np.uint64(0)
_ODD = 0x9E3779B97F4A7C15


@lru_cache(maxsize=500_000)
def id_of(value: object) -> np.uint64:
    """Return an id that, unlike `hash`, is the same in every process."""
    digest = blake2b(str(value).encode(errors="surrogatepass"), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


def ids_of(values: Iterable[object]) -> Array:
    return np.fromiter(map(id_of, values), np.uint64)


def among(ids: Array, *values: str) -> Array:
    return np.isin(ids, ids_of(values))


def mix(*columns: Array) -> Array:
    """Return an id for each row's combination of ids, small integers or flags."""
    mixed: Any = np.uint64(_ODD)
    for column in columns:
        mixed = (mixed ^ column.astype(np.uint64, copy=False)) * np.uint64(_ODD)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def mix_bag(context: Array, bag: Array) -> Array:
    """Combine each row's context with every member of its bag."""
    return np.where(bag == ABSENT, ABSENT, mix(context[:, None], bag))


def expand(start: Array, stop: Array) -> tuple[Array, Array]:
    """Return the pairs (i, j) with start[i] <= j < stop[i], as two arrays."""
    sizes = np.maximum(stop - start, 0)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (start - np.cumsum(sizes) + sizes)[rows]


def find(keys: Array, wanted: Array) -> Array:
    """Return the first position in `keys` of each wanted key, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def commonest_columns(X: sparse.csr_array, count: int) -> Array:
    """Return the columns with the most entries, in order."""
    entries = np.bincount(X.indices, minlength=X.shape[1])
    return np.sort(np.argsort(-entries, kind="stable")[:count])


class Subsequence:
    """Some of a column's tokens, read in constant time between any two positions.

    Positions are those of the whole column, and `stop` is excluded.
    """

    def __init__(self, column: Array, keep: Array | None = None) -> None:
        keep = np.ones(len(column), bool) if keep is None else keep
        self._rank = np.concatenate([[0], np.cumsum(keep)])
        self._values = np.append(column[keep], ABSENT)
        size = len(self._values)
        powers = np.cumprod(np.full(size, _ODD, np.uint64))
        self._inverses = np.cumprod(np.full(size, pow(_ODD, -1, 2**64), np.uint64))
        self._sums = np.append(ABSENT, np.cumsum(self._values * powers))

    def count(self, start: Array, stop: Array) -> Array:
        return np.maximum(self._rank[stop] - self._rank[start], 0)

    def whole(self, start: Array, stop: Array) -> Array:
        """Return one id for the sequence: a polynomial hash, from prefix sums."""
        first = self._rank[start]
        total = self._sums[first + self.count(start, stop)] - self._sums[first]
        return mix(total * self._inverses[first])

    def head(self, start: Array, stop: Array, size: int) -> Array:
        """Return the first `size` members, padded with ABSENT."""
        return self._take(self._rank[start][:, None] + np.arange(size), start, stop)

    def tail(self, start: Array, stop: Array, size: int) -> Array:
        """Return the last `size` members, last first, padded with ABSENT."""
        return self._take(self._rank[stop][:, None] - 1 - np.arange(size), start, stop)

    def _take(self, at: Array, start: Array, stop: Array) -> Array:
        inside = np.arange(at.shape[1]) < self.count(start, stop)[:, None]
        return self._values[np.where(inside, at, -1)]
