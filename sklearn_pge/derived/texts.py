"""Whether the words of a text, or its letters, explain what a model without them gets wrong."""

from typing import Any, Literal

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from sklearn_pge.derived.residuals import Residuals

Tokens = Literal["Words", "Letters"]
#: The arguments with which a vectorizer counts letters.
LETTERS: dict[str, Any] = {"analyzer": "char_wb", "ngram_range": (2, 3)}
_ROWS, _TOKENS = 3000, 200
_LETTERS_HANDICAP = 0.8  # since they take longer to count, and are harder to read


def telling_tokens(texts: np.ndarray, residuals: Residuals) -> Tokens | None:
    """Which of the two explains more, if either does. There is a text for each residual."""
    texts, residuals = texts[:_ROWS], residuals.head(_ROWS)
    words, letters = _gain(texts, residuals), _LETTERS_HANDICAP * _gain(texts, residuals, **LETTERS)
    if not (words or letters):
        return None
    return "Letters" if letters > words else "Words"


def _gain(texts: np.ndarray, residuals: Residuals, **arguments: Any) -> float:
    try:
        counts = CountVectorizer(max_features=_TOKENS, **arguments).fit_transform(texts)
    except ValueError:  # it has none
        return 0.0
    return residuals.linear_gain(TfidfTransformer().fit_transform(counts).toarray())
