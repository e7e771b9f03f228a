"""The tokens of many texts, as columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sklearn_pge.nlp.features.encoding import Encoded
from sklearn_pge.nlp.features.ids import Array, id_of

_EDGE = id_of("<edge of the sentence>")


@dataclass(frozen=True, eq=False)
class Tokens:
    """One row for each token, in reading order. Models know a text through this alone."""

    document: Array
    sentence: Array
    start: Array
    end: Array
    # Columns that depend on the spelling alone are stored once for each distinct form.
    form: Array
    form_columns: dict[str, Array]
    token_columns: dict[str, Array]
    # The syntactic head of each token; a root is its own head.
    head: Array | None = None
    # Real-valued features: one row for each token.
    vectors: Array | None = None
    encoded: Encoded | None = None

    def __len__(self) -> int:
        return len(self.form)

    def __contains__(self, name: str) -> bool:
        return name in self.token_columns or name in self.form_columns

    def __getitem__(self, name: str) -> Array:
        if name in self.token_columns:
            return self.token_columns[name]
        return self.form_columns[name][self.form]

    def with_columns(self, columns: dict[str, Array]) -> Self:
        return replace(self, token_columns=self.token_columns | columns)

    def shift(self, column: Array, offset: int) -> Array:
        """Return, for each token, the id that lies `offset` tokens on in its sentence."""
        at = np.arange(len(self)) + offset
        inside = (at >= 0) & (at < len(self))
        at[~inside] = 0
        return np.where(inside & (self.sentence[at] == self.sentence), column[at], _EDGE)

    def sentence_bounds(self) -> tuple[Array, Array]:
        """Return, for each token, its sentence's first token and the token after its last."""
        sizes = np.bincount(self.sentence)
        stops = np.cumsum(sizes)
        return (stops - sizes)[self.sentence], stops[self.sentence]

    def groups(self) -> Array:
        """Return what is held out together: each token's document or, with few, its sentence."""
        return self.document if len(np.unique(self.document)) >= 10 else self.sentence

    def all_vectors(self) -> Array:
        """Return what a network reads: word vectors and the encoder's, with entries of about 1."""
        parts = [np.zeros((len(self), 0))]
        if self.vectors is not None:
            parts.append(self.vectors * np.sqrt(self.vectors.shape[1]))
        if self.encoded is not None:
            vectors = self.encoded.encoding.vectors(self.encoded.projection)
            parts.append(vectors * vectors.shape[1] ** 0.5)
        return np.hstack(parts, dtype=np.float32)

    def mean_vectors(self, first: Array, last: Array) -> Array | None:
        """Return the mean vector of each span, or None without vectors."""
        if self.vectors is None:
            return None
        sums = np.zeros((len(self) + 1, self.vectors.shape[1]))
        np.cumsum(self.vectors, axis=0, dtype=float, out=sums[1:])
        return ((sums[last + 1] - sums[first]) / (last + 1 - first)[:, None]).astype(np.float32)
