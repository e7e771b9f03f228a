import pandas as pd
import pytest
from annotated import annotations_of, quick
from hypothesis import given
from knowledge import marked

from sklearn_pge.nlp import Document, KeyPhrase, Relation, list_errors, strict_report, to_frames


def test_tables_of_phrases_and_triples():
    phrases = [KeyPhrase((0, 4), "Action", 0.9), KeyPhrase([(5, 8), (13, 16)], "Food")]
    document = Document("Boil red hot tea", phrases, [Relation("object", 0, 1, 0.5)])
    table, triples = to_frames([Document(""), document])
    assert table.iloc[0].tolist() == [1, 0, 0, 4, "Boil", "Action", 0.9]
    assert table["text"][1] == "red tea"
    assert pd.isna(table["score"][1])
    assert triples.values.tolist() == [
        [1, "Boil", "object", "red tea", 0.5, 0, 1, "Action", "Food"]
    ]
    assert [list(frame) for frame in to_frames([])] == [list(table), list(triples)]


def test_each_kind_of_phrase_error():
    gold = marked("[Ana|PER] and [Bo|PER] left [New York|LOC] for [Oslo|LOC] in May")
    predicted = marked("[Ana|PER] and Bo left New [York|LOC] for [Oslo|PER] in [May|PER]")
    errors = list_errors([gold], [predicted], context=4).drop(columns="score").fillna("")
    assert errors[["error", "gold", "predicted", "predicted_label", "context"]].values.tolist() == [
        ["miss", "Bo", "", "", "and [Bo] lef"],
        ["wrong edge", "New York", "York", "LOC", "eft [New York] for"],
        ["wrong label", "Oslo", "Oslo", "PER", "for [Oslo] in"],
        ["false alarm", "", "May", "PER", "in [May]"],
    ]


@pytest.mark.parametrize(
    ("markup", "relations", "errors"),
    [
        ("[a|X] [b c|X]", [("r", 0, 1)], []),
        ("[a|X] [b c|X]", [], ["miss"]),
        ("[a|X] [b c|X]", [("s", 0, 1)], ["wrong label"]),
        ("[a|X] [b c|X]", [("r", 1, 0)], ["wrong direction"]),
        ("[a|X] b [c|X]", [("r", 0, 1)], ["wrong phrase"]),
        ("[a|X] [b c|X]", [("r", 0, 1), ("s", 1, 0)], ["false alarm"]),
    ],
)
def test_each_kind_of_relation_error(markup, relations, errors):
    table = list_errors([marked("[a|X] [b c|X]", ("r", 0, 1))], [marked(markup, *relations)])
    assert table.query("kind == 'relation'")["error"].tolist() == errors


@quick
@given(annotations_of("abc def", 2), annotations_of("abc def", 2))
def test_the_errors_are_those_that_strict_scores_count(gold, predicted):
    errors, report = list_errors([gold], [predicted]), strict_report([gold], [predicted])
    for kind in ("phrase", "relation"):
        counts = errors[errors["kind"] == kind][["gold", "predicted"]].count().tolist()
        assert counts == report.loc[f"{kind}s", ["missing", "spurious"]].tolist()
