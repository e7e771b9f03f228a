"""Checks of what users pass: X, y and options."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from sklearn_pge.nlp.documents import Document


def _as_list(values: Any, name: str, expected: str) -> list[Any]:
    if (
        isinstance(values, str | bytes | Mapping)
        or not isinstance(values, Iterable)
        or len(getattr(values, "shape", ())) > 1
    ):
        raise TypeError(
            f"{name} must be a flat list of {expected}, got one {type(values).__name__}."
        )
    return list(values)


def as_texts(X: Any) -> list[Any]:
    return _as_list(X, "X", "strings or Documents")


def as_inputs(X: Any) -> tuple[Document, ...]:
    """Return X as Documents, with a bare one for each string."""
    documents = []
    for position, item in enumerate(as_texts(X)):
        if not isinstance(item, str | Document):
            raise TypeError(f"X[{position}] must be a string or a Document, got {item!r:.60}.")
        documents.append(Document(item) if isinstance(item, str) else item)
    return tuple(documents)


def as_gold(y: Any, inputs: Sequence[Document]) -> list[Document]:
    """Return y as Documents, having checked that they annotate the texts of X."""
    gold = _as_list(y, "y", "Documents, one for each text")
    if len(gold) != len(inputs):
        raise ValueError(f"X has {len(inputs)} texts but y has {len(gold)} Documents.")
    for position, (document, given) in enumerate(zip(gold, inputs, strict=True)):
        if not isinstance(document, Document):
            raise TypeError(f"y[{position}] must be a Document, got {document!r:.60}.")
        if document.text != given.text:
            raise ValueError(
                f"y[{position}] annotates {document.text[:40]!r}, which is not the text of "
                f"X[{position}], {given.text[:40]!r}. Offsets need the very same text."
            )
    if not any(document.phrases for document in gold):
        raise ValueError("y holds no key phrase to learn from.")
    return gold


def check_option(name: str, value: Any, *options: Any) -> None:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_count(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= 2):
        raise ValueError(f"{name} must be None or a whole number from 2, got {value!r}.")


def check_probability(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must lie between 0 and 1, got {value!r}.")
