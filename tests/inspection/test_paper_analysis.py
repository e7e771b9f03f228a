"""NMAD, the normalised score and the improvement interval, against Quemy (DOLAP 2019)."""

import time

import pytest
from planted import planted_preprocessing, planted_search
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sklearn_pge import Grammar, GrammarSearchCV
from sklearn_pge.inspection import improvement_interval, nmad, normalized_score

BOUNDS = [(1, 5), (10, 100000)]
TABLE_2 = {
    "ECHR": {
        "tree": [(5, 50000)],
        "network": [(5, 50000)],
        "forest": [(3, 10000), (4, 10000), (5, 50000)],
        "svm": [(3, 50000), (4, 50000), (5, 50000)],
    },
    "Newsgroup": {
        "tree": [(4, 5000), (4, 100000)],
        "network": [(5, 50000)],
        "forest": [(3, 10000)],
        "svm": [(2, 100000)],
    },
}
TABLE_4 = {
    "ECHR": {
        (5, 50000): 0,
        (3, 10000): 0.275,
        (4, 10000): 0.213,
        (3, 50000): 0.175,
        (4, 50000): 0.094,
    },
    "Newsgroup": {
        (4, 5000): 0.306,
        (4, 100000): 0.300,
        (5, 50000): 0.356,
        (3, 10000): 0.294,
        (2, 100000): 0.362,
    },
}
# The paper gives three decimals, and has 0.362 for what is 0.36252 on these bounds.
PRINTED = 5.5e-4


@pytest.mark.parametrize("corpus", TABLE_2)
def test_table_4_from_the_points_of_table_2(corpus):
    table = nmad(TABLE_2[corpus], bounds=BOUNDS)
    found = dict(zip(table["point"], table["nmad"], strict=True))
    assert found == pytest.approx(TABLE_4[corpus], abs=PRINTED)
    assert table["nmad"].is_monotonic_increasing
    for point, value in found.items():
        assert nmad(list(TABLE_2[corpus].values()), reference=point, bounds=BOUNDS) == value


@pytest.mark.parametrize("corpus", TABLE_2)
def test_table_4_from_searches_with_those_optima(corpus):
    text = """Model := M(a=(1, 1) | (1, 2) | (1, 3) | (1, 4) | (1, 5),
                         b=10 | 100 | 1000 | 5000 | 10000 | 50000 | 100000)"""
    searches = {
        name: planted_search(text, lambda a, b, best=best: float((a[1], b) in best))
        for name, best in TABLE_2[corpus].items()
    }
    table = nmad(searches)
    points = [(params["M__a"][1], params["M__b"]) for params in table["point"]]
    found = dict(zip(points, table["nmad"], strict=True))
    assert found == pytest.approx(TABLE_4[corpus], abs=PRINTED)
    for point, names in zip(points, table["optimal_for"], strict=True):
        assert names == [name for name, best in TABLE_2[corpus].items() if point in best]
    assert nmad(searches, reference=table["point"][1]) == table["nmad"][1]


GRAMMAR = Grammar("""
    Pipeline := Scale Model
    Scale    := none | StandardScaler() | MinMaxScaler()
    Model    := SVC(C=log(0.01, 100)) | KNeighborsClassifier(n_neighbors=i(1, 5))
""")
KNN = {"Model": "KNeighborsClassifier"}


@pytest.mark.parametrize(
    ("one", "other", "distance"),
    [
        ({"SVC__C": 1}, {"SVC__C": 1}, 0),
        ({"SVC__C": 1}, {"SVC__C": 10}, 0.25 / 3),
        ({"Scale": "none"}, {"Scale": "MinMaxScaler"}, 1 / 3),
        ({"Scale": "none"}, {"Scale": "StandardScaler"}, 1 / 3),
        (
            KNN | {"KNeighborsClassifier__n_neighbors": 1},
            KNN | {"KNeighborsClassifier__n_neighbors": 5},
            1 / 3,
        ),
        ({}, KNN, 3 / 4),
        ({"Scale": "MinMaxScaler"}, KNN, 1),
    ],
)
def test_distance_between_derivations(one, other, distance):
    one, other = GRAMMAR.derivation(one), GRAMMAR.derivation(other)
    assert nmad([[one]], reference=other) == pytest.approx(distance)
    assert nmad([[other]], reference=one) == pytest.approx(distance)


def test_nmad_of_thousands_of_ties_is_quick():
    text = "Model := SVC(C=i(1, 101), degree=i({}, {}))"
    optima = [list(Grammar(text.format(*ends)).derivations()) for ends in [(1, 10), (11, 21)]]
    started = time.process_time()
    table = nmad(optima)
    assert time.process_time() - started < 5
    # Each is optimal for one of two, and differs from the other's nearest on one axis of two.
    degrees = [point["SVC__degree"] for point in table["point"]]
    differences = [max(11 - degree, degree - 10) / 20 for degree in degrees]
    assert len(table) == 2121
    assert table["nmad"].tolist() == pytest.approx([difference / 4 for difference in differences])


@pytest.mark.parametrize(
    ("optima", "keywords", "message"),
    [
        (TABLE_2["ECHR"], {}, "as `bounds`"),
        (TABLE_2["ECHR"], {"bounds": [(1, 5)]}, "same axes"),
        ([[(0, 1)], []], {}, "at least one optimum"),
        ([(0, 1), (1, 1)], {}, "list of its optima"),
        ([[(0, 1)], [GRAMMAR.sample(0)]], {}, "mix with neither"),
        ([[(0, 1)]], {"reference": {"a": 1}}, "needs searches"),
        (GrammarSearchCV(), {}, "several searches"),
        ([GrammarSearchCV()], {}, "not fitted"),
    ],
)
def test_nmad_refuses(optima, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nmad(optima, **keywords)


def test_normalized_score():
    text = "Model := M(a=i(2, 10))"
    whole = planted_search(text, lambda a: a / 10)
    short = planted_search(text, lambda a: a / 10, n_iter=7)
    assert normalized_score(short, whole) == pytest.approx(0.75)
    assert normalized_score(short, [0.0, float("nan"), 1.0]) == pytest.approx(0.8)
    assert normalized_score(whole, whole) == normalized_score(whole, [1.0]) == 1
    with pytest.raises(ValueError, match="same grammar, folds"):
        normalized_score(whole, short)
    whole.cv_results_["status"][0] = "dropped"
    with pytest.raises(ValueError, match="racing=False"):
        normalized_score(short, whole)


def test_improvement_interval():
    assert improvement_interval(planted_preprocessing([-1, 0, 1, -2, 3, 3.0, 2])) == (3, 5)
    assert improvement_interval(planted_preprocessing([-1, 0])) is None
    search = planted_search("Model := M(a=1 | 0 | 3 | 5 | 4)", lambda a: a * a / a)
    assert improvement_interval(search, baseline=1) == (3, 4)
    with pytest.raises(ValueError, match="no baseline"):
        improvement_interval(search)


def test_only_fitted_searches_are_read():
    with pytest.raises(NotFittedError):
        improvement_interval(GrammarSearchCV())
    with pytest.raises(TypeError, match="got GridSearchCV"):
        improvement_interval(GridSearchCV(SVC(), {}))
