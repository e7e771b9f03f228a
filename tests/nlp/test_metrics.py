import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from annotated import annotations_of, quick
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_val_score

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.io.tass import read_tass
from sklearn_pge.nlp.metrics import (
    ehealth_f1,
    ehealth_report,
    strict_f1,
    strict_precision,
    strict_recall,
    strict_report,
)

METRICS = [ehealth_f1, strict_f1, strict_precision, strict_recall]
TEXT = "x" * 20


def document(*phrases, relations=()):
    return Document(
        TEXT,
        [KeyPhrase((start, end), label) for start, end, label in phrases],
        [Relation(*relation) for relation in relations],
    )


GOLD = document(
    (0, 3, "X"),
    (5, 8, "Y"),
    (10, 12, "X"),
    (18, 20, "X"),
    relations=[("r", 0, 1), ("r", 0, 2), ("s", 2, 3)],
)
GUESS = document(
    (0, 3, "X"),
    (6, 8, "Y"),
    (10, 12, "Y"),
    (14, 16, "Y"),
    (15, 16, "Y"),
    relations=[("r", 0, 1), ("r", 2, 0)],
)


def counts(gold, predicted):
    table = ehealth_report(gold, predicted).drop(columns=["precision", "recall", "f1"])
    return {(task, verdict): n for (task, verdict), n in table[:3].stack().items() if n}


def test_three_scenarios_by_hand():
    # A: 2 correct, 1 partial, 1 missing, 2 spurious. B: 2 of 3. C: 1, 2 missing, 1 spurious.
    assert ehealth_f1([GOLD], [GUESS]) == pytest.approx(2 * 5.5 / (10 + 10))
    assert ehealth_f1([GOLD], [GUESS], 2) == pytest.approx(2 * 3 / (5 + 6))
    assert ehealth_f1([GOLD], [GUESS], 3) == pytest.approx(2 * 1 / (2 + 3))
    assert ehealth_f1([GOLD], [GUESS], subtask="B") == pytest.approx(2 / 3)
    assert ehealth_f1([GOLD], [GUESS], subtask="C", label="r") == 0.5
    assert list(ehealth_report([GOLD], [GUESS], 2).index) == ["B", "C", "total"]


def test_breakdown_by_label_by_hand():
    table = ehealth_report([GOLD], [GUESS], by="label")
    assert table.loc[("A", "X")].tolist() == pytest.approx([2, 0, 0, 1, 0, 1, 2 / 3, 0.8])
    assert table.loc[("A", "Y")].tolist() == pytest.approx([0, 1, 0, 0, 2, 1 / 6, 0.5, 0.25])
    assert table.loc["B", "f1"].to_dict() == {"X": 0.5, "Y": 1}


def test_strict_scores_by_hand():
    assert strict_precision([GOLD], [GUESS]) == 1 / 5
    assert strict_recall([GOLD], [GUESS]) == 1 / 4
    assert strict_f1([GOLD], [GUESS]) == 2 / 9
    assert strict_f1([GOLD], [GUESS], label="X") == 0.5
    assert strict_report([GOLD], [GUESS]).loc["relations"].tolist() == [0, 3, 2, 0, 0, 0]


def test_a_strict_relation_needs_its_direction_and_phrases_but_not_their_order():
    gold = [document((0, 3, "X"), (5, 8, "Y"), relations=[("r", 0, 1)])]
    scores = [
        strict_f1(gold, [document((5, 8, label), (0, 3, "X"), relations=[link])], of="relations")
        for label, link in [("Y", ("r", 1, 0)), ("Y", ("r", 0, 1)), ("X", ("r", 1, 0))]
    ]
    assert scores == [1, 0, 0]


def test_touching_is_partial_and_there_is_no_second_try():
    assert counts([document((0, 3, "X"))], [document((3, 5, "X"))])["A", "partial"] == 1
    gold, guess = document((0, 2, "X"), (4, 6, "X")), document((0, 5, "X"), (5, 6, "X"))
    assert counts([gold], [guess]) == {
        ("A", "partial"): 1,
        ("A", "missing"): 1,
        ("A", "spurious"): 1,
        ("B", "correct"): 1,
    }


def naive_counts(gold, guess):
    """The definition, comparing every pair of phrases."""

    def touch(a, b):
        return any(s < e and t < f and s <= f and t <= e for s, e in a.spans for t, f in b.spans)

    found, partner = Counter(), {}
    for i, phrase in enumerate(gold.phrases):
        same = [j for j, p in enumerate(guess.phrases) if sorted(p.spans) == sorted(phrase.spans)]
        near = same or [j for j, p in enumerate(guess.phrases) if touch(p, phrase)]
        if not near or near[0] in partner.values():
            found["A", "missing"] += 1
            continue
        partner[i] = near[0]
        found["A", "correct" if same else "partial"] += 1
        found["B", "correct" if guess.phrases[near[0]].label == phrase.label else "incorrect"] += 1
    found["A", "spurious"] = len(guess.phrases) - len(partner)

    def agree(r, s):
        ends = partner.get(r.source), partner.get(r.target)
        return r.label == s.label and ends == (s.source, s.target)

    for r in gold.relations:
        found["C", "correct" if any(agree(r, s) for s in guess.relations) else "missing"] += 1
    for s in guess.relations:
        found["C", "spurious"] += not any(agree(r, s) for r in gold.relations)
    return dict(+found)


documents = annotations_of(TEXT[:9], max_pieces=2)


@quick
@given(documents, documents)
def test_counts_agree_with_the_definition(gold, guess):
    assert counts([gold], [guess]) == naive_counts(gold, guess)
    by_label = ehealth_report([gold], [guess], by="label").iloc[:, :5].sum()
    assert by_label.tolist() == ehealth_report([gold], [guess]).loc["total"][:5].tolist()


@quick
@given(documents, documents, st.sampled_from(["phrases", "relations"]))
def test_strict_precision_is_recall_with_the_roles_swapped(gold, guess, of):
    assert strict_precision([gold], [guess], of=of) == strict_recall([guess], [gold], of=of)
    assert strict_f1([gold], [gold], of=of) == bool(getattr(gold, of))


@quick
@given(st.lists(st.tuples(documents, documents, st.integers(0, 3)), min_size=1, max_size=3))
def test_a_weight_is_a_number_of_copies(rows):
    gold, guess, weights = zip(*rows, strict=True)
    copies = [np.repeat(column, weights) for column in (gold, guess)]
    for metric in METRICS:
        assert metric(gold, guess, sample_weight=weights) == pytest.approx(metric(*copies))


class Guesser(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return [GUESS] * len(X)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("container", [list, pd.Series])
def test_as_a_scorer(metric, container):
    X, y = [TEXT] * 2, container([GOLD, GUESS])
    expected = metric([GOLD], [GUESS])
    scorer = make_scorer(metric)
    assert cross_val_score(Guesser(), X, y, scoring=scorer, cv=2).tolist() == [
        expected,
        metric([GUESS], [GUESS]),
    ]
    assert scorer(Guesser(), X, y, sample_weight=[2, 0]) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ehealth_f1([GOLD], []), "1 gold documents but 0"),
        (lambda: ehealth_f1([GOLD], [Document("other")]), "different texts"),
        (lambda: ehealth_f1([GOLD], [TEXT]), "predicted must hold Documents"),
        (lambda: ehealth_f1([GOLD], [GUESS], 4), "scenario must be"),
        (lambda: ehealth_f1([GOLD], [GUESS], 3, subtask="A"), "subtask in scenario 3"),
        (lambda: ehealth_report([GOLD], [GUESS], by="kind"), "by must be"),
        (lambda: strict_f1([GOLD], [GUESS], of="spans"), "of must be"),
        (lambda: strict_f1([GOLD], [GUESS], sample_weight=[1, 1]), "shape"),
        (lambda: strict_f1([GOLD], [GUESS], sample_weight=[np.nan]), "finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("metric", [ehealth_f1, strict_f1])
def test_time_is_linear_in_a_document(metric):
    def seconds(size):
        relations = [Relation("r", i, i + 1) for i in range(size // 2 - 1)]
        gold, guess = (
            Document(
                "word " * size,
                [KeyPhrase((at, at + width), "X") for at in range(0, 5 * size, 10)],
                relations,
            )
            for width in (4, 3)
        )
        start = time.process_time()
        metric([gold], [guess])
        return time.process_time() - start

    # Comparing every pair would take a hundred times as long.
    assert seconds(100_000) < 40 * max(seconds(10_000), 0.02)


@pytest.mark.parametrize("submission", ["random_forest", "embedding", "dummy"])
def test_every_official_figure(data_dir, submission):
    corpus = data_dir / "ehealthkd-2018"
    official = pd.read_csv(corpus / "submissions" / "results.tsv", sep="\t", index_col=0)
    _, gold = read_tass(corpus / "test")
    _, predicted = read_tass(corpus / "test", annotations=corpus / "submissions" / submission)
    table = ehealth_report(gold, predicted)
    ours = {f"S1-{verdict}_{task}": n for (task, verdict), n in counts(gold, predicted).items()}
    ours["S1-task_B_acc"] = table.loc["B", "f1"]
    for name, row in {"task_A": "A", "task_C": "C", "total_micro": "total"}.items():
        for suffix, column in {"f1": "f1", "pre": "precision", "rec": "recall"}.items():
            ours[f"S1-{name}_{suffix}"] = table.loc[row, column]
    assert ours == pytest.approx(official[submission].to_dict(), abs=0.0005)
    assert ehealth_f1(gold, predicted) == table.loc["total", "f1"]


def test_the_test_set_against_itself_loses_its_repeated_span(data_dir):
    _, gold = read_tass(data_dir / "ehealthkd-2018" / "test")
    assert round(ehealth_f1(gold, gold), 4) == 0.9976
    assert strict_f1(gold, gold) == strict_f1(gold, gold, of="relations") == 1
