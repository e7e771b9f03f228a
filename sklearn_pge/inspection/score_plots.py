"""Plots of how the candidates did: over time, by status, as a density, and against speed."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_pge.inspection.display import (
    AS_TEXT,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    YELLOW,
    Display,
    label,
    legend,
)
from sklearn_pge.inspection.learning import learner_of
from sklearn_pge.inspection.results import (
    baseline_of,
    estimated_scores,
    finished_scores,
    metric_name,
    results_of,
)
from sklearn_pge.inspection.tables import front_rows

_GENERATIONS = 20
_STATUS_COLOURS = {
    "ok": BLUE,
    "dropped": SKY,
    "invalid": YELLOW,
    "failed": RED,
    "timeout": ORANGE,
    "memory": PINK,
    "crashed": "black",
    "slow": "grey",
}
_BASELINE: dict[str, Any] = {"color": RED, "linestyle": "--", "linewidth": 1.2, "label": "baseline"}
# Beyond this many, points are drawn as one image, which keeps a vector file small.
_VECTOR_POINTS = 500


@dataclass(eq=False, repr=False, kw_only=True)
class ProgressDisplay(Display):
    """Plot the optimisation history: each score, the best so far, and the baseline.

    It also shows the mean and standard deviation of each generation, a batch of candidates.

    Make one with `from_estimator`.

    Parameters
    ----------
    trials : DataFrame
        A row for each candidate: its ``x``, ``score``, ``generation`` and whether it ``finished``.
    baseline : float or None
    x_name, score_name : str

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    best_line_, mean_line_ : matplotlib Line2D

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import ProgressDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=8)
    >>> ProgressDisplay.from_estimator(search.fit(*load_iris(return_X_y=True))).ax_.get_xlabel()
    'seconds'
    """

    trials: pd.DataFrame
    baseline: float | None
    x_name: str
    score_name: str

    @classmethod
    def from_estimator(
        cls, search: Any, *, x: str = "time", generation_size: int | None = None, ax: Any = None
    ) -> Self:
        """Plot a fitted search.

        Parameters
        ----------
        search : fitted GrammarSearchCV or DataPipelineSearchCV
        x : {"time", "candidate"}, default="time"
        generation_size : int, default=None
            Candidates in a generation. None is the strategy's population size, or the multiple
            of it that gives at most 20 generations.
        ax : matplotlib Axes, default=None
        """
        if x not in ("time", "candidate"):
            raise ValueError(f"x must be 'time' or 'candidate'; got {x!r}.")
        results = results_of(search)
        rows = np.arange(len(results["status"]))
        trials = {
            "x": results["elapsed"] if x == "time" else rows + 1,
            "score": estimated_scores(search)[0],
            "generation": rows // _generation_size(search, generation_size),
            "finished": results["status"] == "ok",
        }
        return cls(
            trials=pd.DataFrame(trials),
            baseline=baseline_of(search),
            x_name="seconds" if x == "time" else x,
            score_name=metric_name(search),
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        trials = self.trials
        scored = trials.dropna()
        for name, face, points in [
            ("finished", GREY, scored[scored.finished]),
            ("dropped (estimate)", "none", scored[~scored.finished]),
        ]:
            if len(points):
                _scatter(ax, points.x, points.score, facecolors=face, label=name)
        best = trials.score.where(trials.finished).cummax().ffill()
        (self.best_line_,) = ax.step(
            trials.x, best, where="post", color=BLUE, linewidth=2, label="best so far", zorder=3
        )
        generations = scored.groupby("generation")
        x, mean, sd = generations.x.mean(), generations.score.mean(), generations.score.std(ddof=0)
        (self.mean_line_,) = ax.plot(x, mean, color=ORANGE, label="generation mean ± sd")
        low, high = (mean - sd).clip(scored.score.min()), (mean + sd).clip(None, scored.score.max())
        ax.fill_between(x, low, high, color=ORANGE, alpha=0.18, linewidth=0, zorder=0)
        if self.baseline is not None:
            ax.axhline(self.baseline, **_BASELINE)
        ax.set_xlabel(self.x_name)
        ax.set_ylabel(label(self.score_name), **AS_TEXT)
        legend(ax, ncols=3)


@dataclass(eq=False, repr=False, kw_only=True)
class StatusDisplay(Display):
    """Bar plot of how many candidates finished, were dropped or failed, as the search went on.

    Make one with `from_estimator`.

    Parameters
    ----------
    counts : DataFrame
        A row for each generation, and a column for each status that occurred.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import StatusDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=9, racing=False)
    >>> StatusDisplay.from_estimator(search.fit(*load_iris(return_X_y=True))).counts["ok"].tolist()
    [8, 1]
    """

    counts: pd.DataFrame

    @classmethod
    def from_estimator(
        cls, search: Any, *, generation_size: int | None = None, ax: Any = None
    ) -> Self:
        """Plot a fitted search. The parameters are those of `ProgressDisplay.from_estimator`."""
        statuses = results_of(search)["status"]
        generations = np.arange(len(statuses)) // _generation_size(search, generation_size) + 1
        counts = pd.crosstab(generations, statuses, rownames=["generation"], colnames=["status"])
        return cls(counts=counts[[s for s in _STATUS_COLOURS if s in counts]]).plot(ax)

    def _draw(self, ax: Any) -> None:
        bottoms = self.counts.cumsum(axis=1) - self.counts
        for status, counts in self.counts.items():
            colour = _STATUS_COLOURS[str(status)]
            ax.bar(counts.index, counts, bottom=bottoms[status], color=colour, label=status)
        ax.set(xlabel="generation", ylabel="candidates")
        ax.locator_params(integer=True, min_n_ticks=1)
        legend(ax, ncols=4)


@dataclass(eq=False, repr=False, kw_only=True)
class ScoreDensityDisplay(Display):
    """Histogram of the candidates' scores, with the baseline and the best marked.

    Make one with `from_estimator`.

    Parameters
    ----------
    scores : dict of str to ndarray
        The scores of each search to show, by name.
    best : float
    baseline : float or None
    score_name : str

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import ScoreDensityDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=8)
    >>> ScoreDensityDisplay.from_estimator(search.fit(*load_iris(return_X_y=True))).ax_.get_ylabel()
    'density'
    """

    scores: dict[str, np.ndarray]
    best: float
    baseline: float | None
    score_name: str

    @classmethod
    def from_estimator(cls, search: Any, *, space: Any = None, ax: Any = None) -> Self:
        """Plot a fitted search. Candidates that racing dropped count with their estimates.

        Parameters
        ----------
        search : fitted GrammarSearchCV or DataPipelineSearchCV
        space : fitted search or array-like of float, default=None
            The scores of the whole space, or of a random search, to show behind for comparison.
        ax : matplotlib Axes, default=None
        """
        scores = {"candidates": estimated_scores(search)[0]}
        if space is not None:
            given = estimated_scores(space)[0] if hasattr(space, "fit") else space
            scores["space"] = np.asarray(given, dtype=float)
        return cls(
            scores={name: values[np.isfinite(values)] for name, values in scores.items()},
            best=float(np.nanmax(finished_scores(search))),
            baseline=baseline_of(search),
            score_name=metric_name(search),
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        everything = np.concatenate(list(self.scores.values()))
        n_bins = min(2 * math.isqrt(len(everything)) + 5, 50)
        # Scores that differ only by rounding leave no room for bins between them.
        margin = 1e-6 * (np.abs(everything).max() or 1)
        bins = np.linspace(everything.min() - margin, everything.max() + margin, n_bins + 1)
        for (name, scores), colour in zip(self.scores.items(), (BLUE, GREY), strict=False):
            ax.hist(scores, bins, density=True, color=colour, alpha=0.6, label=name)
        if self.baseline is not None:
            ax.axvline(self.baseline, **_BASELINE)
        ax.axvline(self.best, color=GREEN, label="best")
        ax.set_xlabel(label(self.score_name), **AS_TEXT)
        ax.set_ylabel("density")
        legend(ax, ncols=4)


@dataclass(eq=False, repr=False, kw_only=True)
class ParetoFrontDisplay(Display):
    """Plot score against prediction time, and label the candidates of `pareto_front` by row.

    Make one with `from_estimator`.

    Parameters
    ----------
    scores, times : ndarray of shape (n_candidates,)
    front : ndarray of int
        The rows on the front, the fastest first.
    score_name : str

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    line_ : matplotlib Line2D

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import ParetoFrontDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=8)
    >>> ParetoFrontDisplay.from_estimator(search.fit(*load_iris(return_X_y=True))).ax_.get_xscale()
    'log'
    """

    scores: np.ndarray
    times: np.ndarray
    front: np.ndarray
    score_name: str

    @classmethod
    def from_estimator(cls, search: Any, *, ax: Any = None) -> Self:
        """Plot the finished candidates of a fitted search, on `ax` or in a new figure."""
        return cls(
            scores=np.maximum(finished_scores(search), estimated_scores(search)[0]),
            times=results_of(search)["mean_score_time"],
            front=front_rows(search),
            score_name=metric_name(search),
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        milliseconds, front = 1000 * self.times, self.front
        _scatter(ax, milliseconds, self.scores, facecolors=GREY, label="finished")
        (self.line_,) = ax.step(
            milliseconds[front], self.scores[front], "o-", where="post", color=BLUE, label="front"
        )
        for row in front:
            place = milliseconds[row], self.scores[row]
            ax.annotate(
                row, place, (-4, 4), textcoords="offset points", ha="right", color=BLUE, size=8
            )
        ax.set(xscale="log", xlabel="milliseconds to predict and score a fold")
        ax.margins(0.08)
        ax.xaxis.set_major_formatter("{x:g}")
        low, high = ax.get_xlim()
        ax.xaxis.set_minor_formatter("{x:g}" if high < 12 * low else "")
        ax.set_ylabel(label(self.score_name), **AS_TEXT)
        legend(ax, ncols=3)


def _generation_size(search: Any, given: int | None) -> int:
    if given is not None:
        return check_scalar(given, "generation_size", Integral, min_val=1)
    population = learner_of(search).population
    return population * math.ceil(len(results_of(search)["status"]) / population / _GENERATIONS)


def _scatter(ax: Any, x: Any, y: Any, **style: Any) -> None:
    many = len(x) > _VECTOR_POINTS
    size = 4 if many else 14
    ax.scatter(x, y, s=size, edgecolors=GREY, linewidths=0.7, alpha=0.7, rasterized=many, **style)
