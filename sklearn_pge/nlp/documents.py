"""Immutable annotated text: what knowledge pipelines learn from and predict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import index
from typing import Any, Self

__all__ = ["Document", "KeyPhrase", "Relation"]

Span = tuple[int, int]

_set = object.__setattr__


@dataclass(frozen=True, slots=True, init=False)
class KeyPhrase:
    """A named entity or other labelled span of text, which may be discontinuous.

    Parameters
    ----------
    spans : sequence of (int, int)
        Half-open character offsets into the document's text, one pair for each fragment.
        A single pair may be passed by itself.
    label : str or None, default=None
        The entity's class, or None where it is not known yet.
    score : float or None, default=None
        For a prediction, the probability that its spans and label are right. Equality ignores it.

    Examples
    --------
    >>> from sklearn_pge.nlp import KeyPhrase
    >>> phrase = KeyPhrase([(0, 4), (15, 19)], "Organ")
    >>> phrase.start, phrase.end, phrase.text_in("left and right lung")
    (0, 19, 'left lung')
    """

    spans: tuple[Span, ...]
    label: str | None
    score: float | None = field(compare=False, repr=False)

    def __init__(
        self, spans: Iterable[Span] | Span, label: str | None = None, score: float | None = None
    ) -> None:
        try:
            pairs: Any = tuple(spans)
            if pairs and not hasattr(pairs[0], "__len__"):
                pairs = (pairs,)
            pairs = tuple([(index(start), index(end)) for start, end in pairs])
        except (TypeError, ValueError):
            raise TypeError(
                f"spans must be (start, end) pairs of integers, got {spans!r}."
            ) from None
        if not pairs:
            raise ValueError("A key phrase needs at least one span.")
        for start, end in pairs:
            if not 0 <= start <= end:
                raise ValueError(f"The span ({start}, {end}) must have 0 <= start <= end.")
        _set(self, "spans", pairs)
        _set(self, "label", None if label is None else _plain_label(label))
        _set(self, "score", _plain_score(score))

    @property
    def start(self) -> int:
        """Offset of the first character."""
        return min(self.spans)[0]

    @property
    def end(self) -> int:
        """Offset just past the last character."""
        spans = self.spans
        return spans[0][1] if len(spans) == 1 else max(end for _, end in spans)

    def text_in(self, text: str) -> str:
        """Return this phrase's words in `text`, with a space between its pieces."""
        return " ".join([text[start:end] for start, end in self.spans])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spans, self.label, *_if_known(self.score))

    def __deepcopy__(self, memo: Any) -> Self:
        return self


@dataclass(frozen=True, slots=True, init=False)
class Relation:
    """A labelled, directed link between two entities of one document.

    Parameters
    ----------
    label : str
        The relation's type.
    source, target : int
        Positions in the document's `phrases`.
    score : float or None, default=None
        For a prediction, the probability that it and both of its entities are right. Equality
        ignores it.

    Examples
    --------
    >>> from sklearn_pge.nlp import Relation
    >>> Relation("subject", 1, 0)
    Relation(label='subject', source=1, target=0)
    """

    label: str
    source: int
    target: int
    score: float | None = field(compare=False, repr=False)

    def __init__(self, label: str, source: int, target: int, score: float | None = None) -> None:
        try:
            _set(self, "source", index(source))
            _set(self, "target", index(target))
        except TypeError:
            raise TypeError(
                "A relation's source and target are positions in Document.phrases, "
                f"got {source!r} and {target!r}."
            ) from None
        _set(self, "label", _plain_label(label))
        _set(self, "score", _plain_score(score))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.label, self.source, self.target, *_if_known(self.score))

    def __deepcopy__(self, memo: Any) -> Self:
        return self


@dataclass(frozen=True, slots=True, init=False)
class Document:
    """A text with its named entities and the relations between them.

    Documents are immutable; make an edited copy with `dataclasses.replace`. Two are equal
    when their text, entities and relations are, whichever file they came from.

    Parameters
    ----------
    text : str
        The text that every offset points into.
    phrases : sequence of KeyPhrase, default=()
        They may nest, overlap and come in any order.
    relations : sequence of Relation, default=()
        A pair of entities may hold several.
    name : str or None, default=None
        The file that the document was read from or is to be written to, without extension.
    extras : mapping or sequence of (str, object), default=()
        What a file holds that no model uses, such as ids, attributes and notes. Readers fill
        it and writers put it back. It is stored as a tuple of pairs.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, Relation
    >>> document = Document(
    ...     "Asthma narrows the airways.",
    ...     [KeyPhrase([(0, 6)], "Concept"), KeyPhrase([(7, 14)], "Action")],
    ...     [Relation("subject", 1, 0)],
    ... )
    >>> [phrase.text_in(document.text) for phrase in document.phrases]
    ['Asthma', 'narrows']
    """

    text: str
    phrases: tuple[KeyPhrase, ...]
    relations: tuple[Relation, ...]
    name: str | None = field(compare=False)
    extras: tuple[tuple[str, Any], ...] = field(compare=False, repr=False)

    def __init__(
        self,
        text: str,
        phrases: Iterable[KeyPhrase] = (),
        relations: Iterable[Relation] = (),
        *,
        name: str | None = None,
        extras: Mapping[str, Any] | Iterable[tuple[str, Any]] = (),
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"A document's text must be a string, got {type(text).__name__}.")
        if name is not None and not isinstance(name, str):
            raise TypeError(f"A document's name must be a string or None, got {name!r}.")
        _set(self, "text", str(text))
        _set(self, "phrases", tuple(phrases))
        _set(self, "relations", tuple(relations))
        _set(self, "name", name)
        _set(self, "extras", tuple(dict(extras).items()) if extras else ())
        self._check_phrases()
        self._check_relations()

    def _check_phrases(self) -> None:
        length = len(self.text)
        for phrase in self.phrases:
            if not isinstance(phrase, KeyPhrase):
                raise TypeError(f"phrases must hold KeyPhrase objects, got {phrase!r}.")
            for start, end in phrase.spans:
                if end > length:
                    raise ValueError(
                        f"The span ({start}, {end}) runs past the end of the text, which has "
                        f"{length} characters and ends with {self.text[-40:]!r}."
                    )

    def _check_relations(self) -> None:
        count = len(self.phrases)
        for relation in self.relations:
            if not isinstance(relation, Relation):
                raise TypeError(f"relations must hold Relation objects, got {relation!r}.")
            if not (0 <= relation.source < count and 0 <= relation.target < count):
                raise ValueError(
                    f"{relation} points outside the {count} phrase(s) of {self.text[:40]!r}."
                )

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _repr_html_(self) -> str:
        from sklearn_pge.nlp.io.html import to_html  # That module imports this one.

        return to_html(self)


def as_documents(documents: Document | Iterable[Document], role: str) -> list[Document]:
    """Return one document or several as a list; `role` names the argument in the error."""
    several = isinstance(documents, Iterable) and not isinstance(documents, str)
    listed: list[Any] = list(documents) if several else [documents]  # type: ignore[arg-type]
    for item in listed:
        if not isinstance(item, Document):
            raise TypeError(
                f"{role} must hold Documents, got the {type(item).__name__} {item!r:.60}."
            )
    return listed


def paired(
    gold: Iterable[Document], predicted: Iterable[Document]
) -> list[tuple[Document, Document]]:
    """Return each gold document with its prediction, having checked that they share a text."""
    gold, predicted = as_documents(gold, "gold"), as_documents(predicted, "predicted")
    if len(gold) != len(predicted):
        raise ValueError(f"Got {len(gold)} gold documents but {len(predicted)} predicted ones.")
    pairs = list(zip(gold, predicted, strict=True))
    for row, (truth, guess) in enumerate(pairs):
        if truth.text != guess.text:
            raise ValueError(
                f"Document {row} has different texts in gold and predicted: "
                f"{truth.text[:60]!r} and {guess.text[:60]!r}. Are they in the same order?"
            )
    return pairs


def _plain_score(score: float | None) -> float | None:
    if score is not None and not 0 <= score <= 1:
        raise ValueError(f"A score must lie between 0 and 1, got {score!r}.")
    return None if score is None else float(score)


def _if_known(score: float | None) -> tuple[float, ...]:
    """Gold reduces as it did in release 0.4.0, whose checkpoints are found by that."""
    return () if score is None else (score,)


def _plain_label(label: str) -> str:
    if not isinstance(label, str):
        raise TypeError(f"A label must be a string, got {label!r}.")
    # Classifiers predict numpy strings, which print badly and pickle large.
    return str(label)
