"""Serve every `max_features` of a CountVectorizer from one count of all its terms."""

import copy
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer


def is_limited(step: CountVectorizer) -> bool:
    limit = step.max_features
    # Other analysers may give terms that are not strings.
    counts_strings = isinstance(step.analyzer, str) and step.tokenizer is None
    return type(limit) is int and limit > 0 and step.vocabulary is None and counts_strings


class Terms:
    """The vocabulary of a fitted vectorizer, in a tenth of the memory of its dict."""

    def __init__(self, vectorizer: CountVectorizer, counts: Any) -> None:
        vocabulary = vars(vectorizer).pop("vocabulary_")
        self.vectorizer = vectorizer
        self.text = np.frombuffer("".join(vocabulary).encode(errors="surrogatepass"), np.uint8)
        lengths = np.fromiter(map(len, vocabulary), np.int64, len(vocabulary))
        self.offsets = np.concatenate([[0], lengths.cumsum()])
        self.columns = np.fromiter(vocabulary.values(), np.int32, len(vocabulary))
        # The very sort that CountVectorizer makes, so that ties fall the same way.
        self.by_frequency = (-np.asarray(counts.sum(axis=0)).ravel()).argsort().astype(np.int32)

    def most_frequent(self, limit: int) -> tuple[CountVectorizer, np.ndarray]:
        """The vectorizer as fitted with ``max_features=limit``, and its columns among all."""
        kept = np.sort(self.by_frequency[:limit])
        places = np.flatnonzero(np.isin(self.columns, kept))
        text = str(self.text.data, errors="surrogatepass")
        spans = map(slice, self.offsets[places].tolist(), self.offsets[places + 1].tolist())
        new_columns = np.searchsorted(kept, self.columns[places]).tolist()
        limited = copy.copy(self.vectorizer)
        limited.max_features = limit
        limited.vocabulary_ = dict(zip(map(text.__getitem__, spans), new_columns, strict=True))
        return limited, kept
