"""Documents, and the errors in predicted ones, as tables."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, as_documents, paired
from sklearn_pge.nlp.matching import Error, phrase_errors, relation_errors

__all__ = ["list_errors", "to_frames"]

_PHRASE_COLUMNS = {
    "document": int, "phrase": int, "start": int, "end": int,
    "text": str, "label": str, "score": float,
}  # fmt: skip
_RELATION_COLUMNS = {
    "document": int, "source_text": str, "label": str, "target_text": str, "score": float,
    "source": int, "target": int, "source_label": str, "target_label": str,
}  # fmt: skip
_ERROR_COLUMNS = {
    "document": int, "kind": str, "error": str, "gold": str, "gold_label": str,
    "predicted": str, "predicted_label": str, "score": float,
    "start": int, "end": int, "context": str,
}  # fmt: skip


def _frame(rows: Iterable[tuple[Any, ...]], columns: dict[str, type]) -> pd.DataFrame:
    numbers = {name: kind for name, kind in columns.items() if kind is not str}
    return pd.DataFrame(list(rows), columns=list(columns)).astype(numbers)


def to_frames(documents: Document | Iterable[Document]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a DataFrame of the documents' entities, and one of their relations as triples.

    Parameters
    ----------
    documents : iterable of Document

    Returns
    -------
    phrases : pandas.DataFrame
        The columns are document and phrase (their positions), start, end, text, label and score,
        which is NaN for gold.
    relations : pandas.DataFrame
        The columns are document, source_text, label, target_text, score, source and target
        (as in the column phrase), source_label and target_label.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, Relation, to_frames
    >>> phrases = [KeyPhrase((0, 4), "Action"), KeyPhrase((5, 10), "Food")]
    >>> _, relations = to_frames([Document("Boil water", phrases, [Relation("object", 0, 1)])])
    >>> relations[["source_text", "label", "target_text"]].values.tolist()
    [['Boil', 'object', 'water']]
    """
    phrases, relations = [], []
    for number, document in enumerate(as_documents(documents, "The first argument")):
        words = [phrase.text_in(document.text) for phrase in document.phrases]
        for row, phrase in enumerate(document.phrases):
            place = number, row, phrase.start, phrase.end
            phrases.append((*place, words[row], phrase.label, phrase.score))
        for r in document.relations:
            triple = words[r.source], r.label, words[r.target]
            labels = document.phrases[r.source].label, document.phrases[r.target].label
            relations.append((number, *triple, r.score, r.source, r.target, *labels))
    return _frame(phrases, _PHRASE_COLUMNS), _frame(relations, _RELATION_COLUMNS)


def list_errors(
    gold: Iterable[Document], predicted: Iterable[Document], *, context: int = 40
) -> pd.DataFrame:
    """Error analysis: list each entity and relation that `strict_f1` counts as wrong.

    Parameters
    ----------
    gold, predicted : sequence of Document of shape (n_documents,)
        Annotations of the same texts, in the same order.
    context : int, default=40
        Characters to show on either side.

    Returns
    -------
    pandas.DataFrame
        A row for each error, in reading order. `kind` is "phrase" or "relation". `error` is
        "miss", "false alarm", or one that pairs a gold item with a predicted one: "wrong label";
        "wrong edge", for entities that overlap; "wrong direction"; or "wrong phrase", for a
        relation that is right but for the label or the edge of an entity. The other columns are
        document, gold, gold_label, predicted, predicted_label, score, start, end and context.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, list_errors
    >>> gold = [Document("in New York now", [KeyPhrase((3, 11), "City")])]
    >>> predicted = [Document("in New York now", [KeyPhrase((7, 11), "City")])]
    >>> list_errors(gold, predicted)[["error", "gold", "predicted", "context"]].values.tolist()
    [['wrong edge', 'New York', 'York', 'in [New York] now']]
    """
    if context < 0:
        raise ValueError(f"context must be 0 or more, got {context!r}.")
    rows = []
    for number, (truth, guess) in enumerate(paired(gold, predicted)):
        found = [
            (number, kind, *_describe(error, truth, guess, context))
            for kind, errors in (("phrase", phrase_errors), ("relation", relation_errors))
            for error in errors(truth, guess)
        ]
        rows += sorted(found, key=lambda row: row[-3:-1])
    return _frame(rows, _ERROR_COLUMNS)


def _describe(error: Error, gold: Document, predicted: Document, context: int) -> tuple[Any, ...]:
    text = gold.text
    cells: list[str | None] = []
    shown: list[KeyPhrase] = []
    for item, document in (error.gold, gold), (error.predicted, predicted):
        phrases = _phrases_of(item, document)
        shown += phrases
        words = " -> ".join(phrase.text_in(text) for phrase in phrases)
        cells += [None, None] if item is None else [words, item.label]
    start, end = min(phrase.start for phrase in shown), max(phrase.end for phrase in shown)
    around = (
        f"{text[max(start - context, 0) : start]}[{text[start:end]}]{text[end : end + context]}"
    )
    score = None if error.predicted is None else error.predicted.score
    return error.name, *cells, score, start, end, " ".join(around.split())


def _phrases_of(item: KeyPhrase | Relation | None, document: Document) -> list[KeyPhrase]:
    if isinstance(item, Relation):
        return [document.phrases[item.source], document.phrases[item.target]]
    return [] if item is None else [item]
