"""An encoder's vectors and attention, for the tokens of many texts."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearn_pge.nlp.features import encoder_cache
from sklearn_pge.nlp.features.ids import Array, expand
from sklearn_pge.nlp.models import encoders
from sklearn_pge.nlp.models.encoders import EncoderOutput

# Principal components are found from at most this many tokens.
_SAMPLE = 20_000


class Projection(NamedTuple):
    """Principal components, scaled so that a token's vector has a length of about 1."""

    mean: Array
    axes: Array


@dataclass(frozen=True, eq=False)
class Encoding:
    """The encoder reads the words of the "fine" tokenizer, which serve any options of ours.

    The outputs are large and shared by all folds, so no copy or pickle of this holds them.
    """

    encoder: str
    device: str
    sentences: list[tuple[str, ...]]
    # The first and the last word of each token, counted through all sentences.
    first: Array
    last: Array

    def __getstate__(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @property
    def model(self) -> encoders.Encoder:
        return encoders.load(self.encoder, self.device)

    @cached_property
    def outputs(self) -> list[EncoderOutput]:
        return encoder_cache.read(self.encoder, self.device, self.sentences)

    def principal_components(self, count: int) -> Projection:
        step = -(-len(self.first) // _SAMPLE)
        vectors = np.concatenate([part.vectors for part in self.outputs[::step]], dtype=np.float32)
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6
        scaled = (vectors - mean) / spread
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        length = np.sqrt(max(variances[-count:].sum(), 1e-6))
        return Projection(mean, axes[:, ::-1][:, :count] / (spread[:, None] * length))

    def vectors(self, projection: Projection, count: int | None = None) -> Array:
        """Return the first principal components of each token."""
        mean, axes = projection.mean, projection.axes[:, :count].copy()
        parts = [(part.vectors - mean) @ axes for part in self.outputs]
        words = np.concatenate([axes[:0], *parts])
        rows, columns = expand(self.first, self.last + 1)
        shares = (1 / (self.last + 1 - self.first)).astype(np.float32)[rows]
        return sparse.csr_array((shares, (rows, columns)), (len(self.first), len(words))) @ words

    def attention(self, pairs: Array) -> Array:
        """Return, for each head, the share of each span's attention that goes to the other.

        A row of `pairs` is the first and last token of one span, then those of another.
        """
        n_heads = self.model.n_heads
        shares = np.zeros((len(pairs), 2, n_heads), np.float32)
        bounds = np.cumsum([0, *map(len, self.sentences)])
        edges = np.where([True, False] * 2, self.first[pairs], self.last[pairs] + 1)
        sentence = np.searchsorted(bounds, edges[:, 0], "right") - 1
        order = np.argsort(sentence, kind="stable")
        numbers, starts = np.unique(sentence[order], return_index=True)
        for number, rows in zip(numbers, np.split(order, starts[1:]), strict=False):
            weights = self.outputs[number].attention.astype(np.int32) ** 2
            size = len(weights)
            # A table of sums from the corner gives any rectangle's in four look-ups.
            sums = np.zeros((size + 1, size + 1, n_heads), np.int32)
            for row in range(size):
                sums[row + 1, 1:] = sums[row, 1:] + weights[row]
            for column in range(size):
                sums[:, column + 1] += sums[:, column]
            places = np.clip(edges[rows] - bounds[number], 0, size).T
            for way, (a, b, c, d) in enumerate([places, np.roll(places, 2, axis=0)]):
                total = sums[b, d] - sums[a, d] - sums[b, c] + sums[a, c]
                shares[rows, way] = total / (255**2 * np.maximum(b - a, 1)[:, None])
        return shares.reshape(len(pairs), 2 * n_heads)


class Encoded(NamedTuple):
    """An encoding with what a fit learned, and the features that it offers to rows."""

    encoding: Encoding
    projection: Projection
    components: int
    attention: bool
