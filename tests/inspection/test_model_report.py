import copy
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from report_page import Page
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import confusion_matrix, mean_absolute_error

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV
from sklearn_pge.inspection import model_plots, write_report


def fitted(text, X, y, **options):
    return GrammarSearchCV(Grammar(text), cv=2, random_state=0, **options).fit(X, y)


def test_it_opens_with_the_model(tabular, tmp_path):
    search, X, y = tabular
    figures = pyplot.get_fignums()
    page = Page(write_report(search, tmp_path / "report.html", X, y))
    assert page.links[:2] == ["#test-score", "#which-columns-matter"]
    assert f"model's accuracy{search.score(X, y):#.4g}" in page.text
    assert f"dummy's accuracy{np.mean(y == 'blame'):#.4g}" in page.text
    assert "dateleftwritten as: %d/%m/%Y" in page.text
    assert "not usedid, keyan identifier" in page.text
    assert "refitted_" not in page.text
    assert all(words in page.drawn for words in ("notes", "True label", "Observed frequency"))
    assert pyplot.get_fignums() == figures


def test_an_error_is_shown_as_one_beside_the_best_constants(tmp_path):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    search = fitted("Model := Ridge()", X, y, scoring="neg_mean_absolute_error")
    weights = (y < 200) * 1.0
    page = Page(write_report(search, tmp_path / "report.html", X, y, sample_weight=weights))
    model = mean_absolute_error(y, search.predict(X), sample_weight=weights)
    dummy = (y[y < 200] - y[y < 200].median()).abs().mean()
    assert f"model's mean absolute error{model:#.4g}" in page.text
    assert f"dummy's mean absolute error{dummy:#.4g}" in page.text
    assert all(words in page.drawn for words in ("Residuals", "mean prediction", "rise in mean"))


@pytest.mark.filterwarnings("error")
def test_names_of_columns_and_classes_stay_text(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X, y = X.rename(columns={X.columns[2]: "$a^$ <u>"}), y.map({0: "_a", 1: "$\\b$", 2: "<u>"})
    page = Page(write_report(fitted("Model := GaussianNB()", X, y), tmp_path / "a.html", X, y))
    assert "u" not in page.tags
    assert page.drawn.count("$a^$ <u>") == 2
    assert page.drawn.count("$\\b$") == page.drawn.count("_a") == 4


def test_it_lists_the_formulas_found(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 9, (600, 3)), columns=["<u>rooms", "people", "noise"])
    y = X["<u>rooms"] / X["people"] + rng.normal(0, 0.05, 600)
    search = DataPipelineSearchCV(Ridge(), n_iter=6, cv=2, random_state=0).fit(X, y)
    page = Page(write_report(search, tmp_path / "report.html", X, y))
    assert "derived from your columns.<u>rooms / people" in page.text
    assert "verbose_feature_names_out='" not in page.text.partition("As Python")[0]
    assert "u" not in page.tags


@pytest.mark.parametrize(
    ("model", "target", "expected"),
    [
        ("RidgeClassifier()", lambda y: y, "gives no probabilities"),
        ("DecisionTreeClassifier()", lambda y: np.eye(3, dtype=int)[y], "dummy's accuracy"),
        ("KMeans(n_clusters=3)", lambda y: None, "model's score"),
    ],
)
def test_other_kinds_of_model(model, target, expected, tmp_path):
    X, y = load_iris(return_X_y=True)
    search = fitted(f"Model := {model}", X[::2], target(y[::2]))
    page = Page(write_report(search, tmp_path / "report.html", X, target(y)))
    assert expected in page.text
    assert "x2" in page.drawn


def test_documents_get_their_score(knowledge, tmp_path):
    search, X, y = knowledge
    page = Page(write_report(search, tmp_path / "report.html", X, y))
    assert f"{search.score(X, y):#.4g}test rows8" in page.text


def test_it_says_when_there_was_no_refit(preprocessing, tmp_path):
    search = copy.copy(preprocessing[0])
    search.refitted_ = False
    assert "refitted_ is False" in Page(write_report(search, tmp_path / "report.html")).text


def test_y_without_X_is_refused(preprocessing, tmp_path):
    with pytest.raises(ValueError, match="pass X as well"):
        write_report(preprocessing[0], tmp_path / "report.html", y=preprocessing[2])


def test_the_confusion_matrix_joins_rare_classes():
    y = np.repeat(np.arange(30), np.arange(30, 0, -1))
    predicted, ax = np.roll(y, 2), Figure().subplots()
    model_plots.draw_confusion(y, predicted, None, ax)
    expected = confusion_matrix(y.clip(max=20), predicted.clip(max=20))
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)


def test_a_weight_counts_as_copies_in_calibration():
    rng, ax = np.random.default_rng(0), Figure().subplots()
    chances, weights = rng.choice([0.2, 0.5, 0.8], 600), rng.integers(0, 4, 600)
    y = rng.random(600) < chances**2
    model_plots.draw_calibration(y, {True: chances}, weights, ax)
    true, predicted = calibration_curve(y.repeat(weights), chances.repeat(weights), n_bins=3)
    np.testing.assert_allclose(ax.lines[1].get_data(), [predicted, true])


@pytest.mark.filterwarnings("ignore")
def test_the_manuals_shap_values_add_up_to_the_predictions(tabular):
    pytest.importorskip("shap")
    page = (Path(__file__).parents[2] / "docs" / "explaining.md").read_text()
    search, X, _ = tabular
    scope = {"search": search, "X_test": X, "np": np, "pd": pd}
    exec(re.search("```py\n(import shap.*?)```", page, re.DOTALL)[1], scope)
    values = scope["explanation"]
    totals = values.base_values + values.values.sum(axis=1)
    np.testing.assert_allclose(totals, search.predict_proba(X[: len(totals)])[:, 1], atol=1e-6)
