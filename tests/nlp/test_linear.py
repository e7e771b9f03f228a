import locale

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from sklearn_pge.nlp import ConditionalRandomField, SoftmaxRegression


def rows(count=240):
    rng = np.random.default_rng(0)
    X = (rng.random((count, 12)) < 0.3).astype(float)
    y = (X @ rng.normal(size=(12, 3)) + rng.gumbel(size=(count, 3))).argmax(axis=1)
    return sparse.csr_array(X), y, np.tile([1, 4, 7], count // 12)


def test_softmax_regression_is_a_scikit_learn_classifier():
    check_estimator(SoftmaxRegression(), on_skip=None)


def test_without_dropout_it_comes_to_logistic_regression():
    X, y, _ = rows()
    ours = SoftmaxRegression(C=0.5, dropout=0, epochs=60).fit(X, y)
    theirs = LogisticRegression(C=0.5).fit(X, y)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.02)


def test_without_dropout_the_two_solvers_of_the_crf_agree():
    X, y, lengths = rows()
    ours, theirs = (
        ConditionalRandomField(solver=solver, dropout=0, max_iter=60).fit(X, y, lengths)
        for solver in ("adagrad", "lbfgs")
    )
    assert np.allclose(ours.predict_proba(X, lengths), theirs.predict_proba(X, lengths), atol=0.02)


def test_the_crf_under_a_locale_with_decimal_commas():
    X, y, lengths = rows()
    expected = ConditionalRandomField(c1=0.1, c2=0.5).fit(X, y, lengths).predict_proba(X, lengths)
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("needs the locale de_DE.UTF-8")
    try:
        crf = ConditionalRandomField(c1=0.1, c2=0.5).fit(X, y, lengths)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert np.array_equal(crf.predict_proba(X, lengths), expected)


def test_a_margin_widens_the_lead_of_the_right_class():
    X, y = np.eye(2).repeat(20, axis=0), np.repeat([0, 1], 20)
    plain, wide = (SoftmaxRegression(margin=m).fit(X, y).predict_proba(X)[0, 0] for m in (0, 2))
    assert 0.5 < plain < wide
