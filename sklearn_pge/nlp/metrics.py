"""Scores for predicted documents: the eHealth-KD metric, and strict precision, recall and F1."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from sklearn_pge.nlp.documents import Document, paired
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.matching import Outcome, ehealth_outcomes, strict_outcomes

__all__ = [
    "ehealth_f1",
    "ehealth_report",
    "strict_f1",
    "strict_precision",
    "strict_recall",
    "strict_report",
    "strict_scorer",
]

_SUBTASKS = {1: ("A", "B", "C"), 2: ("B", "C"), 3: ("C",)}
_KINDS = ("phrases", "relations")
_VERDICTS = ("correct", "partial", "incorrect", "missing", "spurious")

_Tally = dict[Outcome, float]


def ehealth_f1(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    scenario: int = 1,
    *,
    subtask: Literal["A", "B", "C"] | None = None,
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the official F1 of the TASS 2018 eHealth-KD challenge.

    It pools three subtasks: finding entities (A, where an overlap earns half), labelling those
    that were found (B) and relating them (C).

    Parameters
    ----------
    gold, predicted : sequence of Document of shape (n_documents,)
        Annotations of the same texts, in the same order.
    scenario : {1, 2, 3}, default=1
        1 scores A, B and C. 2 takes spans as given and scores B and C. 3 scores C alone.
    subtask : {"A", "B", "C"}, default=None
        Score only this subtask. For B the result is the accuracy.
    label : str, default=None
        Score only the entities or relations with this label.
    sample_weight : array-like of shape (n_documents,), default=None
        How many times each document counts.

    Returns
    -------
    float
        From 0 to 1; 0 where there is nothing to count.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, ehealth_f1
    >>> gold = [Document("acute asthma", [KeyPhrase([(0, 12)], "Concept")])]
    >>> predicted = [Document("acute asthma", [KeyPhrase([(6, 12)], "Concept")])]
    >>> ehealth_f1(gold, predicted), ehealth_f1(gold, predicted, subtask="A")
    (0.75, 0.5)
    >>> from sklearn.metrics import make_scorer
    >>> relation_f1 = make_scorer(ehealth_f1, subtask="C")
    """
    subtasks = _subtasks(scenario)
    if subtask is not None:
        check_option(f"subtask in scenario {scenario}", subtask, *subtasks)
        subtasks = (subtask,)
    tally = _tally(ehealth_outcomes, gold, predicted, sample_weight)
    return _summary(tally, subtasks, label)["f1"]


def ehealth_report(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    scenario: int = 1,
    *,
    by: Literal["subtask", "label"] = "subtask",
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the counts behind `ehealth_f1`, with precision, recall and F1.

    Parameters
    ----------
    gold, predicted, scenario, sample_weight
        As in `ehealth_f1`.
    by : {"subtask", "label"}, default="subtask"
        A row for each subtask and one named ``total``, or a row for each (subtask, label).
        Spurious items count under their predicted label, all others under the gold one.

    Returns
    -------
    pandas.DataFrame
        The columns are correct, partial, incorrect, missing, spurious, precision, recall, f1.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, ehealth_report
    >>> gold = [Document("acute asthma", [KeyPhrase([(0, 12)], "Concept")])]
    >>> predicted = [Document("acute asthma", [KeyPhrase([(6, 12)], "Concept")])]
    >>> ehealth_report(gold, predicted)["f1"].to_dict()
    {'A': 0.5, 'B': 1.0, 'C': 0.0, 'total': 0.75}
    """
    subtasks = _subtasks(scenario)
    check_option("by", by, "subtask", "label")
    tally = _tally(ehealth_outcomes, gold, predicted, sample_weight)
    if by == "label":
        return _table_by_label(tally, subtasks, "subtask")
    rows = {task: _summary(tally, (task,)) for task in subtasks}
    rows["total"] = _summary(tally, subtasks)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("subtask")


def strict_f1(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    of: Literal["phrases", "relations", "both"] = "phrases",
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the micro-averaged F1 of exact matches.

    An entity is right if its spans and label are. A relation is right if its label, its direction
    and both of its entities are. An item that a document holds twice counts once.

    Parameters
    ----------
    gold, predicted : sequence of Document of shape (n_documents,)
        Annotations of the same texts, in the same order.
    of : {"phrases", "relations", "both"}, default="phrases"
        What to score. "both" pools the counts of the two.
    label : str, default=None
        Score only the items with this label.
    sample_weight : array-like of shape (n_documents,), default=None
        How many times each document counts.

    Returns
    -------
    float
        From 0 to 1; 0 where there is nothing to count.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, strict_f1
    >>> salt, water = KeyPhrase([(0, 4)], "Reagent"), KeyPhrase([(8, 13)], "Reagent")
    >>> gold = [Document("salt in water", [salt, water])]
    >>> round(strict_f1(gold, [Document("salt in water", [salt])]), 3)
    0.667
    """
    return _strict(gold, predicted, of, label, sample_weight)["f1"]


def strict_scorer(
    of: Literal["phrases", "relations", "both"] = "both", *, label: str | None = None
) -> Callable[..., float]:
    """Return `strict_f1` as the `scoring` of a search or of `cross_validate`.

    Parameters
    ----------
    of : {"both", "phrases", "relations"}, default="both"
        What to score. On a corpus without relations, "both" is the usual F1 of named entities.
    label : str, default=None
        Score only the items with this label.

    Examples
    --------
    >>> from sklearn_pge import GrammarSearchCV
    >>> from sklearn_pge.nlp import knowledge_grammar, strict_scorer
    >>> search = GrammarSearchCV(knowledge_grammar("en"), scoring=strict_scorer())
    """
    check_option("of", of, *_KINDS, "both")
    return make_scorer(strict_f1, of=of, **({} if label is None else {"label": label}))


def strict_precision(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    of: Literal["phrases", "relations", "both"] = "phrases",
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of predicted items that are exactly right.

    The parameters are those of `strict_f1`.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, strict_precision
    >>> salt, water = KeyPhrase([(0, 4)], "Reagent"), KeyPhrase([(8, 13)], "Reagent")
    >>> gold = [Document("salt in water", [salt])]
    >>> strict_precision(gold, [Document("salt in water", [salt, water])])
    0.5
    """
    return _strict(gold, predicted, of, label, sample_weight)["precision"]


def strict_recall(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    of: Literal["phrases", "relations", "both"] = "phrases",
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of gold items that were predicted exactly.

    The parameters are those of `strict_f1`.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, strict_recall
    >>> salt, water = KeyPhrase([(0, 4)], "Reagent"), KeyPhrase([(8, 13)], "Reagent")
    >>> gold = [Document("salt in water", [salt, water])]
    >>> strict_recall(gold, [Document("salt in water", [salt])])
    0.5
    """
    return _strict(gold, predicted, of, label, sample_weight)["recall"]


def strict_report(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    by: Literal["kind", "label"] = "kind",
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the counts behind `strict_f1`, with precision, recall and F1.

    Parameters
    ----------
    gold, predicted, sample_weight
        As in `strict_f1`.
    by : {"kind", "label"}, default="kind"
        One row for phrases and one for relations, or a row for each (kind, label).

    Returns
    -------
    pandas.DataFrame
        The columns are correct, missing, spurious, precision, recall, f1.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, strict_report
    >>> gold = [Document("salt", [KeyPhrase([(0, 4)], "Reagent")])]
    >>> strict_report(gold, gold, by="label")["f1"].to_dict()
    {('phrases', 'Reagent'): 1.0}
    """
    check_option("by", by, "kind", "label")
    tally = _tally(strict_outcomes, gold, predicted, sample_weight)
    if by == "label":
        table = _table_by_label(tally, _KINDS, "kind")
    else:
        rows = {kind: _summary(tally, (kind,)) for kind in _KINDS}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("kind")
    return table.drop(columns=["partial", "incorrect"])


def _strict(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    of: str,
    label: str | None,
    sample_weight: ArrayLike | None,
) -> dict[str, float]:
    check_option("of", of, *_KINDS, "both")
    kinds = _KINDS if of == "both" else (of,)
    return _summary(_tally(strict_outcomes, gold, predicted, sample_weight), kinds, label)


def _subtasks(scenario: int) -> tuple[str, ...]:
    if isinstance(scenario, Iterable) and not isinstance(scenario, str):
        # A search calls its scorer with (estimator, X, y).
        raise TypeError("scenario must be 1, 2 or 3. As `scoring`, pass make_scorer(ehealth_f1).")
    check_option("scenario", scenario, *_SUBTASKS)
    return _SUBTASKS[scenario]


def _tally(
    compare: Callable[[Document, Document], Iterator[Outcome]],
    gold: Iterable[Document],
    predicted: Iterable[Document],
    sample_weight: ArrayLike | None,
) -> _Tally:
    pairs = paired(gold, predicted)
    tally: _Tally = defaultdict(int)
    for (truth, guess), weight in zip(pairs, _weights(sample_weight, len(pairs)), strict=True):
        for outcome in compare(truth, guess):
            tally[outcome] += weight
    return tally


def _weights(sample_weight: ArrayLike | None, size: int) -> list[float]:
    if sample_weight is None:
        return [1] * size
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (size,):
        raise ValueError(f"sample_weight must have shape ({size},), got {weights.shape}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("sample_weight must be finite and not negative.")
    return weights.tolist()


def _summary(tally: _Tally, tasks: tuple[str, ...], label: str | None = None) -> dict[str, float]:
    counts: dict[str, float] = dict.fromkeys(_VERDICTS, 0)
    for (task, item_label, verdict), weight in tally.items():
        if task in tasks and label in (None, item_label):
            counts[verdict] += weight
    hits = counts["correct"] + counts["partial"] / 2
    matched = counts["correct"] + counts["partial"] + counts["incorrect"]
    submitted, expected = matched + counts["spurious"], matched + counts["missing"]
    return counts | {
        "precision": hits / submitted if hits else 0.0,
        "recall": hits / expected if hits else 0.0,
        "f1": 2 * hits / (submitted + expected) if hits else 0.0,
    }


def _table_by_label(tally: _Tally, tasks: tuple[str, ...], level: str) -> pd.DataFrame:
    keys = sorted({(task, label) for task, label, _ in tally if task in tasks})
    return pd.DataFrame(
        [_summary(tally, (task,), label) for task, label in keys],
        index=pd.MultiIndex.from_tuples(keys, names=[level, "label"]),
        columns=[*_VERDICTS, "precision", "recall", "f1"],
    )
