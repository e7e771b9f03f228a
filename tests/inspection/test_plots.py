import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from planted import planted_preprocessing, planted_search
from sklearn.datasets import load_iris

from sklearn_pge import PGE, Grammar, GrammarSearchCV
from sklearn_pge.inspection import (
    DecisionImportanceDisplay,
    HeatmapDisplay,
    LearnedGrammarDisplay,
    ParetoFrontDisplay,
    ProgressDisplay,
    ScoreDensityDisplay,
    StatusDisplay,
    pareto_front,
)

DISPLAYS = [
    DecisionImportanceDisplay,
    HeatmapDisplay,
    LearnedGrammarDisplay,
    ParetoFrontDisplay,
    ProgressDisplay,
    ScoreDensityDisplay,
    StatusDisplay,
]


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    pyplot.close("all")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("kind", DISPLAYS)
def test_every_plot_of_every_search_draws_twice(kind, search):
    ax = Figure().subplots()
    display = kind.from_estimator(search, ax=ax)
    assert display.ax_ is ax
    assert not pyplot.get_fignums()
    assert display.plot().figure_ is pyplot.gcf()
    assert any(axes.has_data() for axes in display.figure_.axes)


def test_progress():
    search = planted_preprocessing([-1, 3, 2, 5, 1])
    display = ProgressDisplay.from_estimator(search, x="candidate", generation_size=2)
    assert list(display.best_line_.get_ydata()) == [0, 0, 3, 3, 5, 5]
    assert display.mean_line_.get_xydata().tolist() == [[1.5, -0.5], [3.5, 2.5], [5.5, 3]]
    (baseline,) = (line for line in display.ax_.lines if line.get_label() == "baseline")
    assert list(baseline.get_ydata()) == [0, 0]
    by_time = ProgressDisplay.from_estimator(search).best_line_.get_xdata()
    assert list(by_time) == list(search.cv_results_["elapsed"])


def test_statuses():
    search = planted_search("Model := M(a=0 | 1, b=i(1, 3))", lambda a, b: 1 / a)
    display = StatusDisplay.from_estimator(search, generation_size=4)
    assert display.counts.to_dict("list") == {"ok": [1, 2], "failed": [3, 0]}
    assert [bar.get_y() + bar.get_height() for bar in display.ax_.patches] == [1, 2, 4, 2]


def test_density():
    display = ScoreDensityDisplay.from_estimator(planted_preprocessing([1, 2]), space=[0, 1, 4])
    for bars in display.ax_.containers:
        assert sum(bar.get_width() * bar.get_height() for bar in bars) == pytest.approx(1)
    marks = {line.get_label(): line.get_xdata()[0] for line in display.ax_.lines}
    assert (marks, len(display.ax_.containers)) == ({"baseline": 0, "best": 2}, 2)


def test_front(search):
    line = ParetoFrontDisplay.from_estimator(search).line_
    assert list(line.get_ydata()) == list(pareto_front(search)["score"])


def test_heat_map():
    text = "Model := M(a=1 | 2 | 0, b=i(1, 12), c=0 | 100) | M(d=1 | 2)"
    search = planted_search(text, lambda a=1, b=0, c=0, d=0: b / a + c)
    scores = HeatmapDisplay.from_estimator(search, "M__b", "param_M__a", n_bins=2).scores
    assert (list(scores.index), list(scores.columns)) == (["1", "2", "0"], ["1 to 6", "7 to 12"])
    np.testing.assert_array_equal(scores, [[106, 112], [103, 106], [np.nan, np.nan]])
    for x, y, message in [
        ("M__a", "M__d", "made both"),
        ("M__a", "M_b", "M__b"),
        ("M__a", None, "two different"),
    ]:
        with pytest.raises(ValueError, match=message):
            HeatmapDisplay.from_estimator(search, x, y)


@pytest.mark.parametrize("strategy", ["pge", PGE.as_published(population=6, selection=2)])
def test_probabilities_move_from_the_grammar_to_the_learned_grammar(strategy):
    text = "Model := M(a=0 @ 2 | 1 | 2, b=log(0.1, 10))"
    search = planted_search(text, lambda a, b: b / a, strategy=strategy, n_iter=31)
    choice, numbers = LearnedGrammarDisplay.from_estimator(search).paths
    learned = [site.node for site, _ in search.learned_grammar_.sample(0).decisions]
    assert list(choice.distributions[0]) == [0.5, 0.25, 0.25]
    assert choice.distributions[-1] == pytest.approx(learned[0].weights, abs=1e-3)
    assert numbers.distributions[-1] == pytest.approx([learned[1].mean, learned[1].sd], abs=1e-3)
    assert choice.candidates[-1] == 31
    (named,) = LearnedGrammarDisplay.from_estimator(search, decisions=["M__b"]).axes_
    assert named.get_title("left") == "M__b"


@pytest.mark.parametrize("kind", DISPLAYS)
def test_what_users_wrote_is_not_mathtext(kind):
    price = r"$\nope{$"
    scoring = {price: lambda model, X, y: model.score(X, y)}
    text = f"Model := M(a={price!r} | '_a', b={price!r} | '_b')"
    search = planted_search(text, lambda a, b: len(a + b), scoring=scoring, refit=price)
    figure = kind.from_estimator(search).figure_
    figure.canvas.draw()
    written = "".join(text.get_text() for text in figure.findobj(Text))
    assert price in written or kind is StatusDisplay
    # matplotlib takes a leading underscore to mean that a label is not for the legend.
    assert "_a:" in written or kind is not LearnedGrammarDisplay


def test_long_options_stay_apart():
    long = "a long option, of which the start and the end are the same {} as those of the other one"
    text = f"Model := M(a={long.format('here')!r} | {long.format('too')!r})"
    ax = DecisionImportanceDisplay.from_estimator(planted_search(text, lambda a: len(a))).ax_
    _, here, too = (tick.get_text() for tick in ax.get_yticklabels())
    assert ("here" in here, "too" in too) == (True, True)


def test_matplotlib_is_imported_only_on_use():
    script = """
import sys
import sklearn_pge
assert "sklearn_pge.inspection" not in sys.modules
import sklearn_pge.inspection
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_missing_matplotlib_names_the_extra(monkeypatch, preprocessing):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\.\[plots\]"):
        StatusDisplay.from_estimator(preprocessing[0])


@pytest.mark.parametrize(
    ("grammar", "scoring", "name"),
    [
        ("classification", None, "accuracy"),
        ("regression", None, "R²"),
        (Grammar("Model := Ridge() | PoissonRegressor()"), None, "score"),
        ("classification", "f1_macro", "f1_macro"),
    ],
)
def test_the_axis_names_the_metric(grammar, scoring, name):
    search = GrammarSearchCV(grammar, n_iter=1, scoring=scoring, cv=2, random_state=0)
    search.fit(*load_iris(return_X_y=True))
    assert ProgressDisplay.from_estimator(search).ax_.get_ylabel() == name
