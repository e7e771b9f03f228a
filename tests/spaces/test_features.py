"""Data as users bring it, through both search classes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from raw_tables import messy_frame, texts
from scipy import sparse
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import PolynomialFeatures

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV

FRAME, LABELS = messy_frame(90)
SENTENCES = texts(90)[0]
PLAIN = FRAME[["size [m²]", 'the "count"', "age", "member", "colour"]]


@pytest.fixture(params=["GrammarSearchCV", "DataPipelineSearchCV"])
def fit(request):
    """Run a short search, and return its best pipeline."""

    def fit(X, y=LABELS, n_iter=2):
        options = {"n_iter": n_iter, "cv": 2, "random_state": 0}
        if request.param == "GrammarSearchCV":
            search = GrammarSearchCV(**options)
        else:
            search = DataPipelineSearchCV(LogisticRegression(solver="liblinear"), **options)
        assert set(search.fit(X, y).cv_results_["status"]) <= {"ok", "dropped"}
        return search.best_estimator_

    return fit


SIGNAL = np.c_[LABELS == "praise", np.random.default_rng(0).random((90, 2))]
CONTAINERS = {
    "pandas": FRAME,
    "polars": pl.from_pandas(FRAME),
    "integer names": FRAME.set_axis(range(20, 6, -1), axis=1),
    "mixed names": FRAME.rename(columns={"age": 3}),
    "mixed rows": FRAME.to_numpy().tolist(),
    "dicts": FRAME.to_dict("records"),
    "array": SIGNAL,
    "array with infinities": np.where(SIGNAL > 0.9, [1, np.inf, -np.inf], SIGNAL),
    "rows": SIGNAL.tolist(),
    "sparse": sparse.coo_array(SIGNAL),
    "texts": SENTENCES,
    "series of texts": pd.Series(SENTENCES),
    "polars texts": pl.Series(SENTENCES),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_pipeline_alone_takes_the_raw_input(fit, container):
    X = CONTAINERS[container]
    assert fit(X, n_iter=1).score(X, LABELS) > 0.85


def test_sparse_stays_sparse(fit):
    X = sparse.hstack([SIGNAL, sparse.random(90, 200_000, density=1e-4, random_state=0)])
    for step in fit(X).steps[:-1]:
        X = step[1].transform(X)
    assert sparse.issparse(X)


@pytest.mark.parametrize(
    "variant",
    [
        PLAIN.convert_dtypes(),
        PLAIN.convert_dtypes(dtype_backend="pyarrow"),
        PLAIN.astype({"colour": "category"}),
        PLAIN.astype(object),
        PLAIN.astype({"size [m²]": str, "age": str}),
        PLAIN.join(FRAME[["id", "constant", "empty", "key"]]),
        pl.from_pandas(PLAIN),
    ],
    ids=["nullable", "arrow", "category", "object", "numbers as text", "useless columns", "polars"],
)
def test_other_dtypes_predict_as_the_plain_ones(fit, variant):
    assert_allclose(fit(variant).predict_proba(variant), fit(PLAIN).predict_proba(PLAIN), atol=1e-6)


def test_a_date_held_as_text_is_used_as_a_date(fit):
    days = pd.Series(pd.date_range("2020-01-01", periods=400))
    X, late = pd.DataFrame({"day": days.dt.strftime("%d/%m/%Y")}), days > "2020-08-15"
    assert fit(X[::2], late[::2]).score(X[1::2], late[1::2]) > 0.9


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_unseen_categories_and_new_missing_values_are_predicted(fit, missing):
    model = fit(FRAME)
    rows = pd.concat([FRAME[:1].assign(colour="mauve"), FRAME[:1].map(lambda _: missing)])
    for X in (rows, rows[1:], FRAME[:1].map(lambda _: missing), rows.iloc[:, ::-1]):
        assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize(("name", "column"), [("pandas", "age"), ("integer names", 16)])
def test_an_absent_column_is_named(fit, name, column):
    X = CONTAINERS[name]
    with pytest.raises(ValueError, match=f"missing.*{column}"):
        fit(X).predict(X.drop(columns=column))


def test_ambiguous_dates_give_one_warning(fit):
    X = PLAIN.assign(due=["01/02/2020", "03/04/2020", "05/06/2020"] * 30)
    with pytest.warns(UserWarning, match="'due' .* ambiguous") as caught:
        fit(X)
    assert sum("ambiguous" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_built_in_candidates_all_take_weights(task):
    y = LABELS if task == "classification" else FRAME["age"].fillna(40)
    search = GrammarSearchCV(task, strategy="random", n_iter=10, cv=2, racing=False, random_state=0)
    search.fit(PLAIN, y, sample_weight=np.arange(90) % 4)
    assert set(search.cv_results_["status"]) == {"ok"}


def test_products_of_5000_columns_are_refused_and_the_search_goes_on():
    X, y = np.random.default_rng(0).random((1000, 5000)), np.arange(1000) % 2
    space = {"construct": [None, PolynomialFeatures(3)]}
    with pytest.warns(FitFailedWarning, match="PolynomialFeatures"):
        search = DataPipelineSearchCV(GaussianNB(), space, cv=2).fit(X, y)
    assert list(search.cv_results_["status"]) == ["ok", "invalid"]
