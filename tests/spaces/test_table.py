"""What the grammars make of X as a whole."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from raw_tables import messy_frame
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

from sklearn_pge import ColumnReader, GrammarSearchCV
from sklearn_pge.spaces import as_input, builtin_grammar, preprocessing_grammar
from sklearn_pge.spaces.table import as_numbers

pytestmark = pytest.mark.filterwarnings("ignore:Left out as identifiers")

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["a", "b", "c"]).assign(
    d=[True, False] * 30
)


def linear(X, y):
    grammar = builtin_grammar(X, y, "classification")
    return grammar.build(grammar.starts[0])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.text(max_size=40), min_size=3, max_size=3, unique=True))
def test_column_names_stay_text(names):
    notes = [f"note {i} is about {i % 7} things" for i in range(60)]
    X = pd.DataFrame(dict(zip(names, [NUMBERS["a"], ["a", "b"] * 30, notes], strict=True)))
    grammar = preprocessing_grammar(Ridge(), "auto", X, NUMBERS["b"])
    pipeline = grammar.build(grammar.starts[0]).fit(X, NUMBERS["b"])
    picked = [columns for _, _, columns in pipeline[1].transformers]
    assert picked == [names[:1], names[1:2], names[2]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]] * 4, columns=["a", "a"]), "several columns named 'a'"),
        (pd.DataFrame(index=range(4)), "no columns"),
        (np.arange(4.0), "Reshape your data"),
        (np.zeros((4, 2, 2)), "dim 3"),
        (np.ones((4, 2)) * 1j, "Complex"),
        (pd.DataFrame({"z": np.ones(4) * 1j}), "column 'z'"),
        ([[1, 2], [1], [1, 2], [1, 2]], "equal length"),
        (sparse.csr_array(np.full((4, 2), np.inf)), "infinity"),
        ("data.csv", "got str"),
        (pl.LazyFrame({"a": [1, 2, 3, 4]}), "Collect it"),
        (pl.DataFrame({"point": [{"x": 1, "y": 2}] * 4}), "'point' holds several values"),
    ],
)
def test_unreadable_input_is_refused(X, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        builtin_grammar(X, [0, 1, 0, 1], "classification")


def test_as_input_changes_only_what_has_no_rows_to_pick():
    for X in (pd.DataFrame({0: [1]}), pl.DataFrame({"a": [1]}), np.eye(2), ["a text"]):
        assert as_input(X) is X
    assert as_input(sparse.coo_array(np.eye(2))).format == "csr"


@pytest.mark.parametrize(
    "X",
    [
        NUMBERS,
        NUMBERS.assign(id=range(60), same=1),
        pl.from_pandas(NUMBERS),
        pd.DataFrame(NUMBERS.to_numpy(float)),
        NUMBERS.to_numpy(float).tolist(),
    ],
)
def test_plain_numbers_get_no_step_of_ours(X):
    y = NUMBERS["a"] > 0
    grammar = builtin_grammar(X, y, "classification")
    assert not any(isinstance(value, ColumnReader) for value in grammar.namespace.values())
    trees = grammar.build({"Family": "Trees", "TreeModel": "Tree"}).fit(X, y)
    assert trees.score(X, y) > 0.9
    assert trees[-1].n_features_in_ == 4


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_plain_numbers_are_found_by_name(output):
    with config_context(transform_output=output):
        model = linear(NUMBERS, NUMBERS["d"]).fit(NUMBERS, NUMBERS["d"])
        expected = model.predict_proba(NUMBERS)
        assert_allclose(model.predict_proba(NUMBERS.iloc[:, ::-1]), expected)
    assert list(model[:-1].get_feature_names_out()) == ["a", "b", "c", "d"]


def test_every_candidate_begins_with_the_one_reader_and_has_plain_names():
    X, y = messy_frame(80)
    for grammar in (
        builtin_grammar(X, y, "classification"),
        preprocessing_grammar(Ridge(), "auto", X, np.arange(80.0)),
    ):
        for params in [*grammar.starts, *map(grammar.sample, range(10))]:
            first, *others = grammar.build(params)
            assert first.__is_rowwise__()
            assert all(
                type(step).__module__.startswith(("sklearn.", "imblearn.")) for step in others
            )
    names = set(linear(X, y).fit(X, y)[:-1].get_feature_names_out())
    assert names >= {"age", "joined_month", "colour_red", "colour_(missing)", "notes__lovely"}


def test_many_columns_of_categories_reach_the_encoders_as_codes():
    X = pd.DataFrame(RNG.choice(["AA", "AB", None], size=(40, 101))).add_prefix("s")
    y = X["s0"] == "AA"
    model = linear(X, y).fit(X, y)
    assert set(model[0].transform(X).dtypes) == {np.dtype(float)}
    narrow = X.iloc[:, :100]
    encoded = linear(narrow, y)[:2].fit_transform(narrow)
    assert_allclose(model[:2].transform(X.assign(s1=X["s1"].str.lower()))[:, :300], encoded)


@pytest.mark.parametrize("encode", ["Ordinal", "OneHot", "ByTarget"])
def test_codes_of_many_levels_give_the_scores_of_cross_validate(encode):
    keys = RNG.choice([*(f"k{key:x}z" for key in range(1500)), *[None] * 50], 3000)
    X, y = pd.DataFrame({"key": keys, "shop": RNG.choice(["a", None], 3000)}), RNG.random(3000)
    grammar = preprocessing_grammar(Ridge(), "auto", X, y)
    grammar = grammar.replace(Steps="Prepared", Encode=grammar.rules[encode], Select="none")
    search = GrammarSearchCV(grammar, n_iter=1, cv=KFold(2), random_state=0).fit(X, y)
    reader = search.best_estimator_[0]
    assert list(map(str, reader.transform(X).dtypes)) == ["float64", "category"]
    assert len(str(reader.columns)) < 100
    expected = cross_val_score(search.best_estimator_, X, y, cv=KFold(2)).mean()
    assert search.best_score_ == pytest.approx(expected, abs=1e-12)


def test_other_forms_of_plain_numbers_are_read_for_a_pipeline_without_a_reader():
    names = list(NUMBERS)
    assert as_numbers(NUMBERS, names) is NUMBERS
    for X in (NUMBERS.to_dict("records"), NUMBERS.astype(str), NUMBERS.convert_dtypes()):
        assert_allclose(as_numbers(X, names), NUMBERS.astype(float))
    with pytest.raises(ValueError, match="'b': 'pending'"):
        as_numbers(NUMBERS.assign(b="pending"), names)


def sentences(filler, good, bad, space=" "):
    return [
        space.join(RNG.permutation([*RNG.choice(filler.split(), 4), good if row % 2 else bad]))
        for row in range(200)
    ]


@pytest.mark.parametrize(
    "column",
    [
        sentences("यह फोन बहुत आज घर समय दाम सामान मगर और है था", "ठीक", "बेकार"),
        sentences("இது மிக இன்று வீடு நேரம் விலை", "நல்ல", "மோசம்"),
        sentences("物 流 服 务 质 量 价 格", "好", "差", ""),
        sentences("this phone came today and was cheap", "😀", "😡"),
        sentences("🎉 🍕 🚗 🌧 🐱 🎈 🔥", "😀", "😡", ""),
        sentences("a b c d e f g h i j", "C++", "C#", "|"),
        [text.split() for text in sentences("a b c d e f g h i j", "x", "y")],
    ],
    ids=["Hindi", "Tamil", "short Chinese", "emoji in text", "emoji", "tags", "lists of tags"],
)
def test_the_signal_of_a_text_or_of_tags_is_kept(column):
    X, y = pd.DataFrame({"x": column, "noise": RNG.normal(size=200)}), np.arange(200) % 2
    assert linear(X, y).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.95
