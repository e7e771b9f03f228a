"""Checks of what users pass as X and y."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from sklearn_pge.nlp.annotations import Annotations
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


def as_documents(X: Any) -> tuple[Document, ...]:
    documents = []
    for position, item in enumerate(as_texts(X)):
        if not isinstance(item, str | Document):
            raise TypeError(f"X[{position}] must be a string or a Document, got {item!r}.")
        documents.append(Document(item) if isinstance(item, str) else item)
    return tuple(documents)


def as_gold(y: Any, X: Annotations | tuple[Document, ...]) -> list[Document]:
    """Return y as Documents, having checked that they annotate the texts of X."""
    inputs = X.inputs if isinstance(X, Annotations) else X
    gold = _as_list(y, "y", "Documents, one for each text")
    if len(gold) != len(inputs):
        raise ValueError(f"X has {len(inputs)} texts but y has {len(gold)} Documents.")
    for position, (document, given) in enumerate(zip(gold, inputs, strict=True)):
        if not isinstance(document, Document):
            raise TypeError(f"y[{position}] must be a Document, got {document!r}.")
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


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, got {value!r}.")
