"""The default folds validate the way the model will be used."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV, builtin_grammar
from sklearn_pge.rows import find_dependence

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
DAYS = pd.Series(pd.date_range("2021-01-01", periods=150).repeat(2))
SALES = pd.DataFrame({"day": DAYS, "price": RNG.random(300)})
NUMBERS, ORIGINALS = RNG.normal(size=(150, 5)), RNG.integers(0, 150, 450)
LABELS = RNG.integers(0, 2, 150)


@pytest.mark.parametrize(
    "X",
    [
        SALES,
        SALES.assign(day=DAYS.dt.strftime("%d/%m/%Y")),
        SALES.assign(day=DAYS.dt.tz_localize("Asia/Tokyo").where(SALES.index != 7)),
        SALES.set_index("day"),
        pl.from_pandas(SALES),
    ],
    ids=["dates", "text", "zone and a missing one", "index", "polars"],
)
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_rows_in_date_order_are_validated_on_later_ones(X, step):
    # With y as the number of the day, a model of the largest y shows the last day that it saw.
    grammar = Grammar('M := DummyRegressor(strategy="quantile", quantile=1.0)')
    search = GrammarSearchCV(grammar, scoring=make_scorer(lambda y, seen: (y - seen).min()))
    with pytest.warns(UserWarning, match="order of the dates") as caught:
        search.fit(X[::step], (np.arange(300) // 2)[::step])
    assert len(caught) == 1
    assert (search.n_splits_, search.best_score_) == (5, 1)


@pytest.mark.parametrize(
    "X",
    [
        SALES.sample(frac=1, random_state=0),
        SALES.assign(day=np.tile(DAYS[::6].to_numpy(), 6)),
        SALES.assign(day=[f"A{row:03}" for row in range(300)]),
        SALES.assign(day=DAYS[0]),
        pd.DataFrame(RNG.integers(0, 3, (300, 4))),
    ],
    ids=["shuffled", "series after series", "codes", "one day", "alike by chance"],
)
def test_other_rows_are_shuffled(X):
    assert find_dependence(X, RNG.integers(0, 2, 300)) == (None, None, None)


def test_the_users_own_folds_stand():
    search = GrammarSearchCV("regression", n_iter=1, cv=KFold(3, shuffle=True))
    with warnings.catch_warnings(action="error"):
        assert search.fit(SALES, np.arange(300.0)).n_splits_ == 3


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_copied_rows_share_a_fold(form):
    search = DataPipelineSearchCV(KNeighborsClassifier(1), n_iter=1, random_state=0)
    with pytest.warns(UserWarning, match="rows are copies"):
        assert search.fit(form(NUMBERS[ORIGINALS]), LABELS[ORIGINALS]).best_score_ < 0.65


def test_an_oversampled_rare_class_and_copied_texts_are_found():
    rows = np.r_[0:150, np.tile(np.arange(5), 30)]
    assert len(set(find_dependence(NUMBERS[rows], rows < 5).copies)) == 150
    texts = [f"the text of the message with the number {row}" for row in ORIGINALS]
    assert len(set(find_dependence(texts, LABELS[ORIGINALS]).copies)) == len(set(ORIGINALS))


def test_a_misaligned_index_is_pointed_out():
    X, y = pd.DataFrame(NUMBERS), pd.Series(LABELS)
    search = GrammarSearchCV(Grammar("M := GaussianNB()"), random_state=0)
    with warnings.catch_warnings(action="error"):
        by_position = search.fit(X.sort_values(0), y.to_numpy()).best_score_
        search.fit(X.set_axis(X.index + 1000), y)
    with pytest.warns(UserWarning, match="paired by position"):
        assert search.fit(X.sort_values(0), y).best_score_ == by_position


def test_the_inner_folds_of_built_in_steps_keep_groups_together():
    groups = np.arange(600) % 60
    X = pd.DataFrame({"shop": [f"shop {g}" for g in groups], "size": RNG.random(600)})
    y = (RNG.random(60) < 0.5)[groups]
    grammar = builtin_grammar(X, y, "classification", groups=groups)
    assert "early_stopping=True" not in grammar.text
    assert "shuffle" not in grammar.text
    starts = [{"Family": "Scaled", "Encode": "ByTarget", "Model": m} for m in ("Linear", "SVM")]
    search = GrammarSearchCV(grammar.with_starts(starts), n_iter=2, error_score="raise")
    search.set_params(scoring="neg_log_loss", random_state=0).fit(X, y, groups=groups)
    # Shuffled inner folds would teach both to trust an encoding that new shops do not have.
    assert search.cv_results_["split0_test_score"].min() > -1
    assert search.predict_proba(X.assign(shop="new"))[:, 1] == pytest.approx(y.mean(), abs=0.25)


def test_no_inner_split_shuffles_rows_in_date_order_or_parts_copies():
    ordered = pd.concat([SALES.assign(shop=["a", "b"] * 150)] * 2).sort_values("day")
    text = builtin_grammar(ordered, np.arange(600) % 2, "classification").text
    assert "TargetEncoder(cv=KFold(5))" in text
    assert "early_stopping=True" not in text
    copied = builtin_grammar(NUMBERS[ORIGINALS], LABELS[ORIGINALS], "classification")
    assert "KFold" not in copied.text


def test_blocks_of_dates_are_merged_until_each_has_every_class():
    y = np.where(np.isin(np.arange(300), [5, 40, 90, 160, 200, 290]), 2, np.arange(300) % 2)
    search = GrammarSearchCV(scoring="roc_auc_ovr", n_iter=1, random_state=0)
    with pytest.warns(UserWarning, match="validated on later rows"):
        assert search.fit(SALES, y).n_splits_ == 3
    with pytest.warns(UserWarning, match="only early or only late"):
        assert search.fit(SALES, np.arange(300) // 100).best_score_ > 0.95


def test_an_identifier_does_not_hide_copies():
    X = pd.DataFrame(NUMBERS[ORIGINALS]).assign(id=range(450), key=[f"k{n}" for n in range(450)])
    assert len(set(find_dependence(X, LABELS[ORIGINALS]).copies)) == len(set(ORIGINALS))


def test_what_pandas_cannot_compare_is_taken_for_independent():
    assert find_dependence(NUMBERS.astype(">f8"), LABELS) == (None, None, None)
