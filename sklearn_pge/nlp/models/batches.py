"""Rows for a network, in batches of whole sentences."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sklearn_pge.nlp.features.ids import Array, expand


class Context(NamedTuple):
    """The sentences that rows come from. `anchors` holds the tokens that each row stands on."""

    features: sparse.csr_array
    vectors: Array
    sentence: Array
    anchors: Array

    def take(self, rows: Array) -> Self:
        return self._replace(anchors=self.anchors[rows])


class Widths(NamedTuple):
    """What fixes the shape of a network's inputs and outputs. Pairs are (one-hot, real-valued)."""

    rows: tuple[int, int]
    tokens: tuple[int, int]
    anchors: int
    classes: int


class Bags(NamedTuple):
    indices: Array
    offsets: Array
    weights: Array
    dense: Array


class Batch(NamedTuple):
    at: Array
    rows: Bags
    # Sentences are padded to one length, and anchors count places in them.
    tokens: Bags | None = None
    lengths: Array | None = None
    anchors: Array | None = None


def _bags(features: sparse.csr_array, dense: Array, rows: Array) -> Bags:
    start, stop = features.indptr[rows], features.indptr[rows + 1]
    entries, sizes = expand(start, stop)[1], stop - start
    return Bags(
        features.indices[entries].astype(np.int64),
        np.cumsum(sizes, dtype=np.int64) - sizes,
        features.data[entries].astype(np.float32),
        dense[rows].astype(np.float32, copy=False),
    )


class Batcher:
    """Deals out groups of rows: those of a sentence or, with no context, single ones."""

    def __init__(self, features: sparse.csr_array, dense: Array, context: Context | None) -> None:
        self.features, self.dense, self.context = features, dense, context
        owner = (
            np.arange(len(dense)) if context is None else context.sentence[context.anchors[:, 0]]
        )
        self.order = np.argsort(owner, kind="stable")
        owners, counts = np.unique(owner, return_counts=True)
        self.bounds = np.append(0, np.cumsum(counts))
        self.lengths = np.ones(len(owners), int)
        if context is not None:
            self.starts = np.searchsorted(context.sentence, owners)
            self.lengths = np.searchsorted(context.sentence, owners, "right") - self.starts

    def __len__(self) -> int:
        return len(self.lengths)

    def batches(
        self, groups: Array, size: int, random: np.random.RandomState | None = None
    ) -> Iterator[Batch]:
        """Yield groups of like length together, which saves padding; shuffled, with `random`."""
        lengths = self.lengths[groups]
        if random is not None:
            lengths = lengths * random.uniform(1, 1.5, len(groups))
        parts = np.array_split(groups[np.argsort(lengths)], -(-len(groups) // size))
        for part in range(len(parts)) if random is None else random.permutation(len(parts)):
            yield self._batch(parts[part])

    def _batch(self, groups: Array) -> Batch:
        member, rows = expand(self.bounds[groups], self.bounds[groups + 1])
        at = self.order[rows]
        batch = Batch(at, _bags(self.features, self.dense, at))
        if (context := self.context) is None:
            return batch
        starts, lengths = self.starts[groups], self.lengths[groups]
        places = starts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        return batch._replace(
            tokens=_bags(context.features, context.vectors, places.ravel()),
            lengths=lengths,
            anchors=context.anchors[at] + (member * lengths.max() - starts[member])[:, None],
        )
