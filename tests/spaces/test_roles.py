"""Each column's own decisions: its date parts and cycles, its encoding, and how a text is read."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV, builtin_grammar, inspection
from sklearn_pge.grammar import Grammar
from sklearn_pge.spaces import derived_features, preprocessing_grammar
from sklearn_pge.spaces.deriving import derive
from sklearn_pge.spaces.table import describe
from sklearn_pge.spaces.target import Effort, Use, describe_target
from sklearn_pge.strategies.mutation import mutate

ROLES = ("Keep_", "Cycle_", "Read_", "Native_", "OneHot_")
TRADES = ["nurse", "welder", "teacher", "driver", "lawyer", "baker", "farmer", "clerk"]


def orders(n_rows=600, seed=0):
    """Each `item` is two made-up words, of which only some letters recur."""
    rng = np.random.default_rng(seed)
    syllables = rng.choice([c + v for c in "bdkmst" for v in "aeiou"], (n_rows, 6))
    jobs = zip(rng.choice(TRADES, n_rows), rng.integers(10, 70, n_rows), strict=True)
    return pd.DataFrame(
        {
            "price": rng.normal(size=n_rows),
            "when": pd.Timestamp("2022") + pd.to_timedelta(rng.integers(0, 17_000, n_rows), "h"),
            "shop": rng.choice(list("abcde"), n_rows),
            "size": rng.choice(["small", "medium", "large"], n_rows),
            "item": [f"{''.join(row[:3])} {''.join(row[3:])}" for row in syllables],
            "job": [f"{trade} at firm{firm}" for trade, firm in jobs],
        }
    )


X = orders()
NOISE = np.random.default_rng(1).normal(0, 0.3, len(X))
GRAMMAR = builtin_grammar(X, NOISE, "regression").with_seed(0)


def names(grammar, params, X=X):
    return list(grammar.build(params).fit(X, NOISE)[:-1].get_feature_names_out())


def test_one_part_of_a_date_can_be_left_out():
    kept = names(GRAMMAR, {"Family": "Categorical"})
    fewer = names(GRAMMAR, {"Family": "Categorical", "Keep_when_weekday": "Omitted"})
    assert set(kept) - set(fewer) == {"when_weekday"}
    assert "Keep_when_epoch" not in GRAMMAR.rules


def test_a_part_that_never_varies_is_no_decision():
    rules = builtin_grammar(X.assign(when=X["when"].dt.floor("D")), NOISE, "regression").rules
    assert "Keep_when_day" in rules
    assert not {"Keep_when_hour", "Cycle_when_hour"} & rules.keys()


@pytest.mark.parametrize(
    ("decisions", "native"),
    [
        ({}, ["shop", "size"]),
        ({"Native_shop": "Omitted", "OneHot_shop": "OneHot_of_shop"}, ["size"]),
        ({"Native_size": "Omitted", "Keep_when_year": "Omitted"}, ["shop"]),
    ],
)
def test_each_category_is_native_or_one_hot_by_itself(decisions, native):
    pipeline = GRAMMAR.build({"Family": "Categorical"} | decisions).fit(X, NOISE)
    features = pipeline[:-1].get_feature_names_out()
    assert features[pipeline[-1].is_categorical_].tolist() == native
    assert ("shop_a" in features) == ("OneHot_shop" in decisions)


@pytest.mark.parametrize(
    ("role", "feature"),
    [
        ("Words_of_job", "job__nurse"),
        ("Letters_of_job", "job__nur"),
        ("Category_of_job", "job_infrequent_sklearn"),
    ],
)
def test_each_short_text_is_read_in_its_own_way(role, feature):
    repeated = X.assign(job=np.resize(X["job"][:250], len(X)))
    grammar = builtin_grammar(repeated, NOISE, "regression", columns={"job": "text"})
    params = {"Family": "Trees", "Read_job": role, "Read_item": "Omitted"}
    features = names(grammar, params, repeated)
    assert feature in features
    assert not any(name.startswith("item") for name in features)


def test_a_cycle_joins_the_end_of_a_day_to_its_start():
    params = {"Family": "Scaled", "Model": "Linear", "Cycle_when_hour": "Cycle_of_when_hour"}
    steps = GRAMMAR.build(params).fit(X, NOISE)[:-1]
    times = pd.to_datetime(["2022-05-05 23:00", "2022-05-05 00:00", "2022-05-05 12:00", None])
    is_cycle = ["when_hour_sp" in name for name in steps.get_feature_names_out()]
    late, early, noon, missing = steps.transform(X[:4].assign(when=times))[:, is_cycle]
    assert late @ early > 0
    assert noon @ early == 0
    assert not missing.any()


def test_a_fixed_linear_model_follows_the_rush_hours():
    hours = X["when"].dt.hour
    y = 2 * np.cos(hours * np.pi / 4) + NOISE
    search = DataPipelineSearchCV(Ridge(), n_iter=5, random_state=0).fit(X[["when", "price"]], y)
    assert search.best_params_["Cycle_when_hour"] == "Cycle_of_when_hour"
    assert search.baseline_score_ < 0.2 < 0.9 < search.best_score_


SIGNALS = {
    "noise": (NOISE, {}),
    "other columns": (X["price"] + NOISE, {}),
    "letters": (X["item"].str.count("ka|mo") + NOISE, {"item": "Letters"}),
    "words": (X["job"].str.contains("nurse|baker") + NOISE, {"job": "Words"}),
}


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("signal", SIGNALS)
def test_screening_tells_whether_words_or_letters_matter(signal, task):
    y, tokens = SIGNALS[signal]
    y = y > 0.5 if task == "classification" else y
    table = describe(X, columns={"job": "text"})
    assert derive(X, y, table, describe_target(y, task, Use()), Effort()).tokens == tokens


@pytest.mark.parametrize(
    "search",
    [
        GrammarSearchCV("regression"),
        DataPipelineSearchCV(Ridge()),
        DataPipelineSearchCV(HistGradientBoostingRegressor(max_iter=30)),
    ],
)
def test_a_search_starts_from_the_letters_that_matter(search):
    y = SIGNALS["letters"][0]
    search = clone(search).set_params(n_iter=6, cv=2, random_state=0).fit(X, y)
    unscreened = cross_val_score(GRAMMAR.build({"Family": "Trees"}), X, y, cv=2).mean()
    assert unscreened < 0.1 < 0.4 < search.best_score_
    sparse = [start for start in search.grammar_.starts if start.get("Family") == "Sparse"]
    assert all(start["Tokens"] == "Letters" for start in sparse)


def test_trees_can_rotate_whichever_parts_are_left_out():
    narrow = X[["when", "price"]]
    grammar = builtin_grammar(narrow, NOISE, "regression")
    omitted = {name: "Omitted" for name in grammar.rules if name.startswith("Keep_")}
    assert len(names(grammar, {"Family": "Trees", "Rotate": "Axes"} | omitted, narrow)) == 4


def test_the_parts_that_the_user_picks_stay_and_have_cycles():
    columns = {"when": {"kind": "date", "parts": ["hour", "weekday"]}}
    rules = builtin_grammar(X, NOISE, "regression", columns=columns).rules
    assert [name for name in rules if name.startswith(("Keep_", "Cycle_when"))] == [
        "Cycle_when_hour",
        "Cycle_when_weekday",
    ]


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_text_is_a_key_whatever_the_output(output):
    predictions = []
    for setting in (output, "default"):
        with config_context(transform_output=setting):
            grammar = builtin_grammar(X, NOISE, "regression", columns={"job": "text"})
            pipeline = grammar.with_seed(0).build({"Family": "Categorical"}).fit(X, NOISE)
            predictions.append(pipeline.predict(X))
    assert derived_features(pipeline) == ["mean target by job"]
    np.testing.assert_allclose(*predictions)


def test_every_weighing_of_words_works_with_pandas_output():
    with config_context(transform_output="pandas"):
        grammar = preprocessing_grammar(Ridge(), "auto", X[["item", "price"]], NOISE)
        site = next(s for s, _ in grammar.derivation({}).decisions if s.name == "Weigh")
        for label in site.node.labels:
            assert grammar.build({"Weigh": label}).fit(X, NOISE).predict(X).shape == (len(X),)


@pytest.mark.parametrize("options", [{"monotonic": {"price": 1}}, {"models": ["linear"]}])
def test_features_stay_in_their_places_under_constraints(options):
    rules = builtin_grammar(X, NOISE, "regression", **options).rules
    assert not [name for name in rules if name.startswith(ROLES)]


ODD = X[:120].rename(columns={"when": "日付", "shop": 'a "b" | c', "size": "a b c", "job": "品"})
ODD = ODD.mask(np.random.default_rng(2).random(ODD.shape) < 0.05)
ODD_GRAMMAR = builtin_grammar(ODD, NOISE[:120], "regression")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(["Trees", "Categorical", "Scaled"]), st.booleans(), st.data())
def test_any_roles_go_together_under_any_names(family, is_polars, data):
    start = ODD_GRAMMAR.derivation({"Family": family}).params

    def choose(site):
        is_role = site.name.startswith(ROLES)
        return data.draw(st.sampled_from(site.options)) if is_role else site.read(start)

    frame = pl.from_pandas(ODD) if is_polars else ODD
    pipeline = ODD_GRAMMAR.build(ODD_GRAMMAR.derive(choose)).fit(frame, NOISE[:120])
    assert np.isfinite(pipeline.predict(frame)).all()


def test_the_leaderboard_tells_roles_apart():
    changes = [{}, {"Native_shop": "Omitted"}, {"Keep_when_day": "Omitted"}]
    grammar = GRAMMAR.with_starts({"Family": "Categorical"} | change for change in changes)
    search = GrammarSearchCV(grammar, n_iter=3, cv=2, racing=False).fit(X, NOISE)
    lines = inspection.leaderboard(search)["pipeline"]
    assert lines.nunique() == 3
    assert not lines.str.contains("; none").any()


def test_strong_defaults_do_not_take_all_mutations():
    switches = ", ".join(["1 @ 19 | 2"] * 20)
    grammar = Grammar(f"Model := MLPRegressor(alpha=f(0, 1), hidden_layer_sizes=[{switches}])")
    parent, rng = grammar.derivation({}), np.random.default_rng(0)
    children = [mutate(grammar, parent, rng, lambda site: site.draw(rng)) for _ in range(300)]
    changed = [child.params["MLPRegressor__alpha"] != 0.5 for child in children]
    assert np.mean(changed) > 0.5  # 0.1 if all decisions were alike
