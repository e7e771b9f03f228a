import numpy as np
import pandas as pd
import polars as pl
import pytest
from raw_tables import texts
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error

from sklearn_pge import ColumnReader, Grammar, GrammarSearchCV
from sklearn_pge.inspection import column_importance
from sklearn_pge.inspection.dependence import curves_of
from sklearn_pge.inspection.held_out import HeldOut

pytestmark = pytest.mark.filterwarnings("ignore:Left out as identifiers")

SLOPES = np.array([1.0, 3.0, 0.0, 2.0])
READ = """
    Model := Reader() ColumnTransformer(
        [("hot", OneHotEncoder(), make_column_selector(dtype_include="category"))],
        remainder="passthrough") LinearRegression()
"""


def fitted(text, X, y, **options):
    grammar = Grammar(text, namespace={"Reader": ColumnReader, "Counting": Counting})
    return GrammarSearchCV(grammar, cv=2, random_state=0, **options).fit(X, y)


def linear(rows=400):
    X = np.random.default_rng(0).normal(size=(rows, 4))
    return X, X @ SLOPES


class Counting(LinearRegression):
    calls = ()

    def predict(self, X):
        self.calls += (len(X),)
        return super().predict(X)


@pytest.fixture(scope="module")
def shop():
    """y is 2 for each dollar, 30 more in the north, and 5 more for each day since Monday."""
    rng = np.random.default_rng(0)
    price, region = rng.integers(1, 90, 500), rng.choice(["north", "south", None], 500)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 500), unit="D")
    columns = {"id": [f"k-{row:x}" for row in range(500)], "day": days.strftime("%d/%m/%Y")}
    X = pd.DataFrame(columns | {"price": [f"${p}" for p in price], "region": region})
    y = 2 * price + 30 * (region == "north") + 5 * days.day_of_week.to_numpy()
    return fitted(READ, X, y), X, y


@pytest.mark.parametrize(
    ("container", "names"),
    [
        (np.asarray, ["x1", "x3", "x0", "x2"]),
        (np.ndarray.tolist, ["x1", "x3", "x0", "x2"]),
        (sparse.coo_array, ["x1", "x3", "x0", "x2"]),
        (lambda X: pd.DataFrame(X, index=[7] * len(X), columns=[9, 8, 7, 6]), [8, 6, 9, 7]),
        (lambda X: pl.DataFrame(X, schema=list("abcd")), list("bdac")),
    ],
)
def test_a_shuffle_costs_twice_the_variance_that_a_column_explains(container, names):
    X, y = linear()
    search = fitted("Model := LinearRegression()", container(X), y)
    found = column_importance(search, container(X), y, n_repeats=10)
    assert list(found.index) == names
    expected = np.sort(2 * SLOPES**2 * X.var(axis=0) / y.var())[::-1]
    np.testing.assert_allclose(found["importance"], expected, rtol=0.05, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "neg_log_loss", "ensemble_size": 2},
        {"scoring": {"a": "accuracy", "b": "roc_auc_ovr"}, "refit": "b"},
    ],
)
def test_it_agrees_with_scikit_learn_on_the_searchs_own_metric(options):
    X, y = load_iris(return_X_y=True, as_frame=True)
    weights = np.where(y == 0, 10.0, 1.0)
    search = fitted("Model := GaussianNB() | LinearDiscriminantAnalysis()", X, y, **options)
    found = column_importance(search, X, y, sample_weight=weights, n_repeats=40).loc[X.columns]
    truth = permutation_importance(
        search, X, y, sample_weight=weights, n_repeats=40, random_state=0
    )
    assert (abs(found["importance"] - truth.importances_mean) <= truth.importances_std + 1e-9).all()
    np.testing.assert_allclose(found["std"], truth.importances_std, rtol=0.6, atol=1e-9)


def test_a_callable_scorer_gets_the_pipeline_and_the_rows_own_labels():
    def scorer(model, X, y):
        assert model.steps and X.index.equals(y.index)
        return -mean_absolute_error(y, model.predict(X))

    X, y = linear()
    X, y = pd.DataFrame(X, index=range(400, 0, -1)), pd.Series(y, index=range(400, 0, -1))
    own, named = (
        column_importance(fitted("Model := Ridge()", X, y, scoring=scoring), X, y, max_samples=99)
        for scoring in (scorer, "neg_mean_absolute_error")
    )
    pd.testing.assert_frame_equal(own, named)


@pytest.mark.parametrize("missing", ["raises", "is zero"])
def test_a_step_may_look_values_up_by_the_index(missing):
    X, y = linear()
    X = pd.DataFrame(X, index=range(1000, 1400))

    def join(rows):
        found = X[1].loc[rows.index] if missing == "raises" else X[1].reindex(rows.index).fillna(0)
        return np.column_stack([rows[0] * found, rows[2]])

    grammar = Grammar("Model := FunctionTransformer(join) Ridge()", namespace={"join": join})
    search = GrammarSearchCV(grammar, cv=2).fit(X, y := X[0] * X[1])
    assert column_importance(search, X, y).loc[0, "importance"] == pytest.approx(2, abs=0.2)


def test_raw_columns_count_once_in_any_container(shop):
    search, X, y = shop
    before, found = X.copy(), column_importance(search, X, y)
    assert list(found.index) == ["price", "region", "day", "id"]
    assert found.loc["id"].tolist() == [0, 0]
    pd.testing.assert_frame_equal(X, before)
    dicts = [{k: v for k, v in row.items() if pd.notna(v)} for row in X.to_dict("records")]
    for same in (dicts, pl.DataFrame(dicts)):
        pd.testing.assert_frame_equal(column_importance(search, same, list(y)), found)


def test_texts_are_one_column():
    X, y = texts(80)
    X = [text or "" for text in X]
    found = column_importance(fitted("Model := CountVectorizer() LinearSVC()", X, y), X, y)
    assert list(found.index) == ["text"]
    assert found["importance"].item() == pytest.approx(2 * 0.35 * 0.65, abs=0.1)


def test_a_seed_fixes_it(shop):
    first, other = (column_importance(*shop, random_state=seed) for seed in (1, 2))
    assert first.equals(column_importance(*shop, random_state=1, n_jobs=2))
    assert not first.equals(other)


def test_large_data_takes_one_bounded_prediction_for_each_column():
    X, y = linear(200_000)
    search = fitted("Model := Counting()", X[:50], y[:50])
    found = column_importance(search, X, y + np.random.default_rng(1).normal(size=len(y)))
    assert search.best_estimator_[-1].calls == (50, 100, *[25_000] * 5)
    # Each sample is compared with itself, so its luck does not count as importance.
    assert found.loc["x2"].tolist() == pytest.approx([0, 0], abs=1e-9)


def test_every_sample_holds_a_rare_class():
    X, y = linear(2000)
    y = y > np.sort(y)[-5]
    search = fitted("Model := LinearDiscriminantAnalysis()", X, y, scoring="roc_auc")
    assert column_importance(search, X, y, max_samples=50)["importance"].max() > 0.05


def test_mistakes_are_named(shop):
    search, X, y = shop
    with pytest.raises(NotFittedError):
        column_importance(clone(search), X, y)
    with pytest.raises(ValueError, match="refit=True"):
        column_importance(fitted("Model := Ridge()", *linear(), refit=False), *linear())
    with pytest.raises(ValueError, match="Pass y"):
        column_importance(search, X)
    with pytest.raises(ValueError, match="500 and 499"):
        column_importance(search, X, y[1:])
    with pytest.raises(ValueError, match="missing the columns"):
        column_importance(search, X.drop(columns="price"), y)
    with pytest.raises(ValueError, match="n_repeats"):
        column_importance(search, X, y, n_repeats=0)
    with pytest.raises(TypeError, match="No scorer takes 'repeats'"):
        column_importance(search, X, y, repeats=3)


def test_partial_dependence_recovers_the_effects_of_raw_columns(shop):
    test = HeldOut(*shop, {})
    identifier, (weekday, _), (price,), (region,) = (curves_of(test, at) for at in range(4))
    assert not identifier
    np.testing.assert_allclose(np.diff(price.means[0]) / np.diff(price.grid), 2, atol=1e-3)
    means = dict(zip(region.grid, region.means[0], strict=True))
    assert means["north"] - means["south"] == pytest.approx(30, abs=1e-2)
    assert means["(missing)"] == pytest.approx(means["south"], abs=1e-2)
    assert (weekday.name, weekday.grid[0]) == ("day: weekday", "Mon")
    np.testing.assert_allclose(np.diff(weekday.means[0]), 5, atol=1e-2)
