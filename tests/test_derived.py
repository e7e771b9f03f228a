import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV, builtin_grammar, inspection
from sklearn_pge.derived import Count, Formula, Key
from sklearn_pge.derived.residuals import Residuals
from sklearn_pge.spaces import derived_features
from sklearn_pge.spaces.deriving import derive
from sklearn_pge.spaces.table import describe
from sklearn_pge.spaces.target import Effort, Use, describe_target


def planted(kind, n_rows=1500, n_idle=30, names="abc"):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_idle))).add_prefix("idle")
    a, b, c = rng.normal(size=(3, n_rows)) if kind == "signed" else rng.uniform(1, 9, (3, n_rows))
    signal = a / b if kind == "ratio" else a * b * c
    if kind == "key":
        a = rng.integers(0, n_rows // 15, n_rows)
        signal = rng.normal(size=n_rows)[a]
    X = X.assign(**dict(zip(names, (a, b, c), strict=True)))
    return X, signal / signal.std() + rng.normal(0, 0.2, n_rows)


def screened(X, y, task="regression", use=None, **effort):
    target = describe_target(y, task, use or Use())
    found = derive(X, y, describe(X), target, Effort(**effort))
    return [str(derived.feature) for derived in found.derived]


@st.composite
def formulas(draw, names=("a", "b", "c", "d")):
    if len(names) == 1:
        return names[0]
    cut, operator = draw(st.integers(1, len(names) - 1)), draw(st.sampled_from("+-*/"))
    operands = draw(formulas(names[:cut])), draw(formulas(names[cut:]))
    return Formula(operator, *operands, operator != "/" and draw(st.booleans()))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(formulas())
def test_steps_compute_what_the_name_says(formula):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (20, 4)), columns=list("abcd"))
    X = X.assign(b=X["b"].round().astype(int), d=X["d"].mask(X.index == 3))
    table = {name: X[name].to_numpy(float) for name in X}
    if formula.values(table) is not None:
        named = eval(str(formula), {"z": lambda v: (v - np.nanmean(v)) / np.nanstd(v)}, table)
        steps = formula.steps(table).fit(X)
        assert np.allclose(steps.transform(X).ravel(), named, equal_nan=True)
        assert np.allclose(formula.values(table), named, equal_nan=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_divisor_of_zero_gives_a_finite_value_and_a_missing_one_none(frame, output):
    columns = {"a": [6.0, 3.0, np.nan, 0.0], "b": [2, 0, 4, 0]}
    steps = Formula("/", "a", "b").steps({k: np.array(v, float) for k, v in columns.items()})
    with config_context(transform_output=output):
        found = np.ravel(steps.fit_transform(frame(columns)))
    assert np.allclose(found, [3, 6, np.nan, 0], equal_nan=True)


def test_keys_tell_pairs_apart_and_counts_order_levels():
    X = pd.DataFrame({"a": list("xxyyyy"), "b": [1, 2, 1, 1, np.nan, np.nan]})
    codes = Key(("a", "b")).steps().fit_transform(X).ravel()
    assert pd.factorize(codes)[0].tolist() == [0, 1, 2, 2, 3, 3]
    titles = pd.DataFrame({"t": ["Toy Story", "TOY STORY", "Heat"]})
    lower = Key(("t",), is_text=True).steps().fit_transform(titles)
    assert lower.ravel().tolist() == ["toy story", "toy story", "heat"]
    levels = pd.DataFrame({"a": list("xxxxxyyyzzw")})
    rarity = Count("a").steps().fit(levels).transform(pd.DataFrame({"a": list("xyzwq")})).ravel()
    assert rarity[0] < rarity[1] < rarity[2] < rarity[3] == rarity[4]


def test_a_gain_is_that_of_least_squares():
    rng = np.random.default_rng(0)
    g, raw = rng.normal(size=(2, 400, 1))
    values = np.repeat([0.0, 1, 2, 3], 100)  # a line in each of two bins fits four levels
    design = np.column_stack([*(values == level for level in range(4)), raw])
    fitted = design @ np.linalg.lstsq(design, g)[0]
    residuals = Residuals(g, np.ones_like(g), raw)
    assert residuals.gain(values) == pytest.approx((fitted**2).sum(), rel=0.01)
    residuals.remove(values)
    assert np.allclose(residuals.gradients, g - fitted, atol=0.001)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("ratio", "a / b"),
        ("product", "a * b * c"),
        ("signed", "a * b * c"),
        ("key", "mean target by a"),
    ],
)
def test_a_planted_feature_is_found_among_idle_columns(kind, name):
    assert screened(*planted(kind))[0] == name


@pytest.mark.parametrize("seed", range(3))
def test_a_product_is_found_though_its_parts_gain_nothing(seed):
    X, y = planted("product", 3000)
    assert screened(X, y + np.random.default_rng(seed).normal(0, 0.25, len(y)))[0] == "a * b * c"


def test_dates_give_their_difference():
    rng = np.random.default_rng(0)
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, 1000), "D")
    days = rng.integers(0, 60, 1000)
    X = pd.DataFrame({"opened": opened, "closed": opened + pd.to_timedelta(days, "D")})
    assert "closed_epoch - opened_epoch" in screened(X, days > 30, "classification")


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_nothing(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.lognormal(size=(600, 20)), rng.integers(0, 60, (600, 6))])
    assert screened(X, rng.standard_t(3, 600)) == []
    assert screened(X, rng.integers(0, 2 + seed, 600), "classification") == []


def test_a_search_of_pure_noise_scores_at_chance():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(400, 40))).add_prefix("x")
    X = X.assign(key=rng.integers(0, 80, 400), shop=rng.choice(list("abcdefgh"), 400))
    search = GrammarSearchCV("regression", n_iter=6, cv=3, random_state=0)
    assert search.fit(X, rng.normal(size=400)).best_score_ < 0.02
    assert "Derived" not in search.grammar_.rules


def test_a_ratio_a_product_and_a_key_are_found_in_one_table():
    X, y = planted("key", 3000, names=["key", "a", "b"])
    X[["c", "d", "e"]] = np.random.default_rng(0).uniform(1, 9, (3000, 3))
    for signal in (X["a"] / X["b"], X["c"] * X["d"] * X["e"]):
        y = y + signal / signal.std()
    assert {"mean target by key", "a / b", "c * d * e"} <= set(screened(X, y))


def test_rows_without_weight_are_not_screened():
    X, y = planted("ratio", n_idle=2)
    weights = (np.arange(len(y)) < 500) * 1.0
    y[:500] = np.random.default_rng(0).normal(size=500)
    assert screened(X, y, use=Use(weighted=True), weights=weights) == []
    assert screened(X, y, use=Use(weighted=True), weights=1 - weights) == ["a / b"]


def test_a_key_that_only_names_the_group_is_not_found():
    X, y = planted("key", n_idle=2)
    assert screened(X, y, use=Use(rows="grouped"), groups=X["a"]) == []


def awkward_tables():
    X, y = planted("ratio", 600, 2)
    rows = np.arange(600)
    yield X.assign(huge=1e300 * X["c"] / 9, flag=X["c"] > 5, empty=np.nan), 1e200 * y, {}
    yield X.assign(rare=X["c"].where(rows < 3), same=1), y.astype(object), {}
    yield pl.from_pandas(X.astype("float32")), y.tolist(), {}
    yield X.to_numpy().tolist(), y[:, None], {}
    yield X.to_dict("records"), y, {"groups": [f"g{n % 30}" for n in rows]}
    yield X, y, {"times": np.where(rows % 50, rows, np.nan)}


@pytest.mark.parametrize(("X", "y", "effort"), list(awkward_tables()))
def test_screening_takes_awkward_tables(X, y, effort):
    target = describe_target(y, "regression", Use())
    first, *_ = derive(X, y, describe(X), target, Effort(**effort)).derived
    assert str(first.feature) in ("a / b", "x2 / x3")


def test_screening_gives_way_where_half_the_rows_cannot_be_held_out():
    X, y = planted("ratio", 600, 2)
    assert screened(X, y, groups=np.maximum(np.arange(600) - 585, 0)) == []
    assert screened(X, np.minimum(np.arange(600), 1), "classification") == []


def test_a_formula_takes_booleans_and_integers():
    X = pd.DataFrame({"a": [True, False, True], "b": [2, 3, 4], "c": [0.5, 1, 2]})
    table = {name: X[name].to_numpy(float) for name in X}
    for signs in ("*/", "/*", "+-", "-+"):
        formula = Formula(signs[1], Formula(signs[0], "b", "a"), "c")
        found = formula.steps(table).fit_transform(X[["b", "a", "c"]])
        assert np.allclose(found.ravel().astype(float), formula.values(table))


def test_builtin_grammar_learns_nothing_from_y():
    X, y = planted("ratio", n_idle=2)
    assert "Derived" not in builtin_grammar(X, y, "regression").rules


def test_the_winner_names_its_formula_and_loads_without_the_package(tmp_path):
    names = ["rooms {0} + exit(1)", 'pe`ople\n"', "c"]
    X, y = planted("ratio", 500, 2, names)
    cv = KFold(3, shuffle=True, random_state=0)
    search = GrammarSearchCV("regression", n_iter=6, cv=cv, random_state=0).fit(X, y)
    model, formula = search.best_estimator_, f"{names[0]} / {names[1]}"
    assert derived_features(model) == [formula]
    assert formula in model[0].get_feature_names_out()
    assert "rooms {0}" in inspection.leaderboard(search)["pipeline"].iloc[0]
    scores = cross_val_score(search.grammar_.build(search.best_params_), X, y, cv=cv)
    assert scores.mean() == pytest.approx(search.best_score_, abs=1e-12)
    exec(inspection.to_python(search), written := {})
    assert np.array_equal(written["pipeline"].fit(X, y).predict(X), model.predict(X))
    (tmp_path / "model").write_bytes(pickle.dumps((model, X)))
    script = "import pickle, sys; sys.modules['sklearn_pge'] = None\n"
    script += "model, X = pickle.load(open('model', 'rb')); model.predict(X.iloc[:, ::-1])"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_fixed_svm_is_rid_of_idle_columns_that_a_linear_test_cannot_tell_apart():
    X, _ = planted("signed", 280)
    y = X["a"].abs() + np.cos(2 * X["b"])
    search = DataPipelineSearchCV(SVR(), n_iter=5, random_state=0).fit(X, y)
    row = [params.get("Select") for params in search.cv_results_["params"]].index("Important")
    steps = search.grammar_.build(search.cv_results_["params"][row]).fit(X, y)[:-1]
    assert {"a", "b"} <= set(steps.get_feature_names_out()) and steps.transform(X).shape[1] < 16
    assert search.cv_results_["estimate"][row] > search.baseline_score_ + 0.3


def test_a_fixed_linear_model_gets_keys_and_formulas():
    X, y = planted("key", n_idle=1)
    y = y + X["b"] / X["c"]
    search = DataPipelineSearchCV(Ridge(), n_iter=6, random_state=0).fit(X.to_numpy(), y)
    assert {"mean target by x1", "x2 / x3"} <= set(derived_features(search.best_estimator_))
    assert search.best_score_ > 0.9 > 0.6 > search.baseline_score_


def test_trees_get_the_score_of_a_text_model():
    rng = np.random.default_rng(0)
    words = rng.integers(0, 300, (3000, 8))
    X = pd.DataFrame({"review": [" ".join(f"word{n}" for n in row) for row in words]})
    X["price"] = rng.uniform(-1, 1, 3000)
    y = (words < 150).sum(axis=1) * (2 + X["price"]) + 6 * X["price"] ** 2
    grammar = builtin_grammar(X, y, "regression").with_seed(0)
    models = {name: grammar.build({"Family": name}) for name in ("Stacked", "Sparse", "Trees")}
    errors = {k: 1 - m.fit(X[:2400], y[:2400]).score(X[2400:], y[2400:]) for k, m in models.items()}
    assert errors["Stacked"] < 0.8 * min(errors["Sparse"], errors["Trees"])


def test_the_baseline_stays_unless_a_gain_is_clear():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 8)), rng.integers(0, 2, 120)
    search = DataPipelineSearchCV(LogisticRegression(), n_iter=25, random_state=0).fit(X, y)
    assert np.nanmax(search.cv_results_["mean_test_score"]) > search.baseline_score_
    assert search.best_index_ == inspection.leaderboard(search).index[0] == 0
    assert repr(search.best_estimator_) == repr(make_pipeline(LogisticRegression(random_state=0)))


@pytest.mark.parametrize("formula", ["(a - b) / c", "(a - b) * (c - d)", "a * b / (c + d)"])
def test_a_scaled_sum_is_found_though_its_parts_give_no_hint(formula):
    rng = np.random.default_rng(0)
    names = [*"abcd", *(f"idle{number}" for number in range(10))]
    X = pd.DataFrame(rng.uniform(1, 10, (2000, 14)), columns=names)
    signal = X.eval(formula)
    found = screened(X, signal / signal.std() + rng.normal(0, 0.3, 2000))
    assert abs(X.eval(found[0]).corr(signal, method="spearman")) > 0.999
