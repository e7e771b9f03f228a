"""Each option of AutoGrammar holds on the model that a search returns."""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge, TweedieRegressor
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV
from stored_calls import calls

from sklearn_pge import AutoGrammar, Grammar, GrammarSearchCV, builtin_grammar
from sklearn_pge.spaces import derived_features
from sklearn_pge.spaces.builtin import write_grammar
from sklearn_pge.spaces.constraints import Constraints
from sklearn_pge.spaces.target import Effort, Use

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
N = 320
TABLE = pd.DataFrame(
    {
        "shop": RNG.choice(list("abcd"), N),
        "income": RNG.uniform(0, 10, N),
        "debt": RNG.uniform(1, 10, N),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, N), "D"),
        "wait": pd.to_timedelta(RNG.integers(0, 900, N), "min"),
    }
)
# It goes up and down with each column, so only a constraint can make a model monotonic.
AMOUNT = (
    3 * np.sin(TABLE.income)
    + 0.3 * TABLE.income
    + np.cos(TABLE.day.dt.month)
    + np.sin(TABLE.wait.dt.seconds / 5000)
    + (TABLE.shop == "b")
    + RNG.normal(size=N)
    + 10
)
LABEL = pd.Series(np.where(AMOUNT.median() < AMOUNT, "yes", "no"))
TARGETS = {"classification": LABEL, "regression": AMOUNT}
TEXTS = [
    f"a {'good' if label == 'yes' else 'poor'} day no{i % 40}" for i, label in enumerate(LABEL)
]
CLASSES = {
    "linear": ("LogisticRegression",),
    "tree": ("DecisionTree",),
    "forest": ("RandomForest", "ExtraTrees"),
    "boosting": ("HistGradientBoosting",),
    "svm": ("SVC", "Nystroem"),
    "neighbours": ("KNeighbors",),
    "bayes": ("NB(", "DiscriminantAnalysis"),
    "mlp": ("MLP",),
}


def search_of(task="classification", n_iter=2, **options):
    return GrammarSearchCV(AutoGrammar(task, **options), n_iter=n_iter, cv=2, random_state=0)


@pytest.mark.parametrize("X", [TABLE, TEXTS], ids=["table", "text"])
@pytest.mark.parametrize("family", CLASSES)
def test_each_family_alone_has_starts_and_gives_the_winner(family, X):
    search = search_of(models=[family], n_iter=1).fit(X, LABEL)
    grammar = search.grammar_
    tried = [*map(grammar.derivation, grammar.starts), *map(grammar.sample, range(20))]
    assert grammar.starts
    for text in [str(search.best_estimator_.get_params()), *(d.text for d in tried)]:
        assert any(name in text for name in CLASSES[family])


def test_each_of_several_families_has_a_start():
    grammar = builtin_grammar(TABLE, LABEL, "classification", models=["bayes", "tree", "forest"])
    texts = " ".join(grammar.derivation(start).text for start in grammar.starts)
    found = {family for family, names in CLASSES.items() if any(name in texts for name in names)}
    assert found == {"bayes", "tree", "forest"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["neighbors"]}, "Did you mean 'neighbours'"),
        ({"models": "linear"}, "must be a list"),
        ({"models": []}, "must be a list"),
        ({"models": ["bayes"]}, "'bayes' needs classes"),
        ({"columns": {"incme": "number"}}, "columns names 'incme'.*'income'"),
        ({"columns": {"income": "numeric"}}, "must be one of"),
        ({"monotonic": {"shop": 1}}, "'shop' is read as category"),
        ({"monotonic": {"income": 2}}, "must be 1, -1 or 0"),
        ({"monotonic": {"income": 1}, "models": ["mlp"]}, "can be held monotonic"),
        ({"warm_start": GrammarSearchCV()}, "must be a fitted"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        search_of("regression", **options).fit(TABLE, AMOUNT)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match=r"sklearn-pge\[lightgbm\]"):
        search_of(models=["linear", "lightgbm"]).fit(TABLE, LABEL)


@pytest.mark.parametrize(
    ("task", "scoring", "model"),
    [
        ("classification", None, LogisticRegression),
        ("regression", None, Ridge),
        ("regression", "neg_mean_poisson_deviance", TweedieRegressor),
        ("regression", make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False), None),
    ],
)
def test_a_linear_model_has_a_coefficient_for_each_column(task, scoring, model):
    X = TABLE[["shop", "income", "debt"]]
    search = search_of(task, n_iter=8, models=["linear"]).set_params(scoring=scoring)
    search.fit(X, TARGETS[task])
    for params in search.cv_results_["params"]:
        pipeline = search.grammar_.build(params).fit(X, TARGETS[task])
        names = pipeline[:-1].get_feature_names_out()
        assert type(pipeline[-1]) is (model or QuantileRegressor)
        assert pipeline[-1].coef_.size == len(names)
        assert set(names) <= {"income", "debt", "shop_a", "shop_b", "shop_c", "shop_d"}


@pytest.mark.parametrize("as_array", [False, True])
def test_columns_overrules_the_reading_of_numbers(as_array):
    X = pd.DataFrame({"zip": RNG.integers(0, 12, N), "noise": RNG.normal(size=N)})
    y = X.zip % 2
    X, key = (X.to_numpy(), 0) if as_array else (X, "zip")
    assert search_of(models=["linear"]).fit(X, y).score(X, y) < 0.8
    assert search_of(models=["linear"], columns={key: "category"}).fit(X, y).score(X, y) == 1


@pytest.mark.filterwarnings("error")
def test_columns_decides_whether_rows_are_in_date_order():
    days = pd.date_range("2020-01-01", periods=N // 4).repeat(4)
    X = pd.DataFrame({"day": days.strftime("%Y%m%d").astype(int), "debt": TABLE.debt})
    with pytest.warns(UserWarning, match="order of the dates in 'day'"):
        search_of(columns={"day": "date"}).set_params(cv=None, n_iter=1).fit(X, LABEL)
    search = search_of(columns={"day": "category"}).set_params(cv=None, n_iter=1)
    search.fit(X.assign(day=days.strftime("%Y-%m-%d")), LABEL)


SIGNS = {"income": 1, "day": -1, "wait": 1}


def steps_along(model, X, name):
    """How the prediction changes as each of some rows goes through the values of a column."""
    values = X[name].dropna().sort_values().iloc[::8].to_numpy()
    rows = X.iloc[np.repeat(range(12), len(values))].assign(**{name: np.tile(values, 12)})
    is_classifier = hasattr(model, "predict_proba")
    predicted = model.predict_proba(rows)[:, 1] if is_classifier else model.predict(rows)
    return np.diff(predicted.reshape(12, -1))


def is_monotonic(model, X, signs=SIGNS):
    return all((sign * steps_along(model, X, name)).min() > -1e-6 for name, sign in signs.items())


@pytest.mark.parametrize("library", [None, "lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(
    ("task", "scoring", "extra"),
    [
        ("classification", "f1_macro", {"key": [f"k{i % 30}" for i in range(N)]}),
        ("regression", "neg_mean_absolute_error", {"income": TABLE.income.mask(TABLE.debt < 6)}),
        ("regression", "neg_mean_poisson_deviance", {"note": TEXTS}),
    ],
)
def test_every_candidate_is_monotonic(task, scoring, extra, library):
    models = library and [pytest.importorskip(library).__name__]
    X, y = TABLE.assign(**extra), TARGETS[task]
    columns = {"note": "text"} if "note" in X else None
    options = {"models": models, "monotonic": SIGNS, "columns": columns, "scoring": scoring}
    grammar = builtin_grammar(X, y, task, **options).with_seed(0)
    for seed in range(2 if library else 6):
        assert is_monotonic(grammar.build(grammar.sample(seed)).fit(X, y), X)


def test_no_derived_feature_has_a_monotonic_column():
    X = pd.DataFrame(RNG.uniform(1, 5, (1000, 4)), columns=list("abcd"))
    y = np.sin(3 * X.a / X.b) + np.sin(3 * X.c / X.d)
    grammar = write_grammar(
        X, y, "regression", Use(effort=Effort()), Constraints(monotonic={"a": 1})
    )
    model = grammar.with_seed(0).build({}).fit(X[list("dcba")], y)
    assert derived_features(model)
    assert not any("a" in name.split() for name in derived_features(model))
    assert is_monotonic(model, X, {"a": 1})


@pytest.mark.parametrize("task", TARGETS)
def test_an_ensemble_is_monotonic(task):
    y = TARGETS[task]
    search = search_of(task, n_iter=5, monotonic=SIGNS).set_params(ensemble_size=3).fit(TABLE, y)
    assert set(search.cv_results_["status"]) <= {"ok", "dropped"}
    assert is_monotonic(search.best_estimator_, TABLE)
    assert steps_along(search, TABLE, "income").max() > 0
    assert not is_monotonic(search_of(task, models=["boosting"]).fit(TABLE, y), TABLE)


def test_monotonic_takes_the_columns_of_an_array_by_position():
    X = TABLE[["debt", "income"]].to_numpy()
    search = search_of("regression", monotonic={1: 1}).fit(X, AMOUNT)
    steps = np.diff(search.predict(np.c_[np.full(50, 5), np.linspace(0, 10, 50)]))
    assert steps.min() >= 0 < steps.max()
    with pytest.raises(ValueError, match="regression or two classes"):
        search_of(monotonic={1: 1}).fit(X, TABLE.shop)
    with pytest.raises(ValueError, match="sparse matrix"):
        search_of(monotonic={1: 1}).fit(sparse.csr_array(X), LABEL)


JANUARY = pd.DataFrame({"a": RNG.normal(size=N), "promo": 0.0})
FEBRUARY = JANUARY.assign(promo=RNG.integers(0, 2, N).astype(float), new=RNG.normal(size=N))
BOUGHT = 0.3 * FEBRUARY.a + 2 * FEBRUARY.promo + FEBRUARY.new > 1


@pytest.fixture(scope="module")
def january():
    return search_of(n_iter=9, models=["bayes", "tree"]).fit(JANUARY, JANUARY.a**2 > 0.5)


def test_a_warm_start_begins_with_the_earlier_winner_and_reads_new_columns(january):
    search = pickle.loads(pickle.dumps(clone(search_of(warm_start=january, n_iter=5))))
    search.fit(FEBRUARY, BOUGHT)
    first = search.grammar_.build(search.cv_results_["params"][0])
    assert repr(first[-1]) == repr(january.best_estimator_[-1])
    assert search.best_score_ > 0.9


def test_a_warm_start_has_the_learned_weights(january):
    def share_of_trees(grammar):
        return np.mean([grammar.sample(seed).params["Family"] == "Trees" for seed in range(200)])

    earlier = pickle.loads(pickle.dumps(january))
    earlier.learned_grammar_ = earlier.grammar_.replace(Family="Trees @ 99 | Scaled @ 1")
    warm = builtin_grammar(FEBRUARY, BOUGHT, "classification", warm_start=earlier)
    assert share_of_trees(warm) > 0.8
    assert share_of_trees(builtin_grammar(FEBRUARY, BOUGHT, "classification")) < 0.6


def test_a_warm_start_yields_to_the_constraints_and_the_task(january):
    search = search_of(warm_start=january, models=["linear"]).fit(FEBRUARY, BOUGHT)
    assert type(search.best_estimator_[-1]) is LogisticRegression
    with pytest.raises(ValueError, match="built-in grammar for regression"):
        search_of("regression", warm_start=january).fit(FEBRUARY, FEBRUARY.a)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_released_search_is_a_warm_start():
    stored = Path(__file__).parents[1] / "stored/0.4.0/regression/search.pickle.gz"
    earlier = pickle.loads(gzip.decompress(stored.read_bytes()))["search"]
    _, X, y = calls()["regression"]
    grammar = builtin_grammar(X, y, "regression", warm_start=earlier)
    winner = earlier.grammar_.derivation(earlier.best_params_).params
    first = grammar.derivation(grammar.starts[0]).params
    assert all(first[rule] == winner[rule] for rule in winner.keys() & {"Model", "TreeModel"})
    assert first["Family"] == winner["Family"]


def test_a_grammar_says_that_it_was_written_for_other_columns(january):
    grammar = pickle.loads(pickle.dumps(january.learned_grammar_.with_starts([{}])))
    search = GrammarSearchCV(grammar, n_iter=1)
    with pytest.warns(UserWarning, match=r"\['new'\] are new.*\['promo'\] were constant"):
        search.fit(FEBRUARY, BOUGHT)


@pytest.mark.filterwarnings("error")
def test_a_grammar_is_silent_on_its_own_columns(january):
    GrammarSearchCV(january.grammar_, n_iter=1).fit(JANUARY[["promo", "a"]], JANUARY.a > 0)


def test_the_options_nest_in_an_outer_search(january):
    grid = {
        "grammar__models": [["tree"], ["linear"]],
        "grammar__warm_start": [FrozenEstimator(january)],
    }
    outer = GridSearchCV(search_of(n_iter=1), grid, cv=2, error_score="raise")
    assert outer.fit(FEBRUARY, BOUGHT).best_params_["grammar__models"] == ["linear"]


def test_only_options_that_are_set_tell_checkpoints_apart(january, tmp_path):
    def count_journals(search):
        search.set_params(checkpoint=tmp_path, n_iter=1).fit(FEBRUARY, BOUGHT)
        return len(list(tmp_path.glob("*.journal")))

    assert count_journals(search_of().set_params(grammar="classification")) == 1
    assert count_journals(search_of(columns={})) == 1
    options = {"models": ["tree"], "columns": {"a": "drop"}, "monotonic": {"a": 1}}
    for count, (name, value) in enumerate((options | {"warm_start": january}).items(), 2):
        search = search_of(**{name: value})
        assert count_journals(search) == count_journals(pickle.loads(pickle.dumps(search))) == count


def test_replace_keeps_a_start_that_names_the_only_option_left():
    grammar = Grammar(
        """
        Pipeline := Scale Model
        Scale    := none | StandardScaler()
        Model    := GaussianNB() | SVC(kernel="rbf" | "linear", C=log(1, 9))
        """,
        starts=[
            {"Scale": "StandardScaler", "Model": "SVC", "SVC__kernel": "linear", "SVC__C": 2.0},
            {"Model": "GaussianNB"},
        ],
    )
    linear = grammar.replace(Scale="StandardScaler()", Model='SVC(kernel="linear", C=log(1, 9))')
    assert linear.starts == ({"SVC__C": 2.0},)
    assert grammar.replace(Model='SVC(kernel="rbf", C=log(1, 9))').starts == ()
    assert grammar.replace(Scale="none").starts == ({"Model": "GaussianNB"},)
