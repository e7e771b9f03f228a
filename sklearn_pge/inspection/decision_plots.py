"""Plots of the decisions: their effects, alone and in pairs, and their learned probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_pge.grammar import Choice, Range
from sklearn_pge.inspection.decisions import find_record, records_of
from sklearn_pge.inspection.display import (
    AS_TEXT,
    BLUE,
    COLOURS,
    GREY,
    RED,
    SKY,
    Display,
    label,
    legend,
    option_labels,
)
from sklearn_pge.inspection.importance import DecisionImportance, decision_importance
from sklearn_pge.inspection.learning import Path, paths_of
from sklearn_pge.inspection.results import estimated_scores, metric_name

_OPTIONS_SHOWN = 8
_LABELLED_CELLS = 100


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionImportanceDisplay(Display):
    """Bar plot of `decision_importance`: each option's effect, ± two standard errors.

    Make one with `from_estimator`.

    Parameters
    ----------
    importance : DecisionImportance
    n_decisions : int, default=6
        How many decisions to show. Each shows at most its four best and four worst options.
    score_name : str, default="score"

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import DecisionImportanceDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=8)
    >>> display = DecisionImportanceDisplay.from_estimator(search.fit(*load_iris(return_X_y=True)))
    >>> display.importance.importances.index[0]
    'SVC__C'
    """

    importance: DecisionImportance
    n_decisions: int = 6
    score_name: str = "score"

    def __post_init__(self) -> None:
        check_scalar(self.n_decisions, "n_decisions", Integral, min_val=1)
        self.figsize = 6.4, 1.3 + 0.2 * sum(len(table) + 1 for _, table in self._shown())

    @classmethod
    def from_estimator(cls, search: Any, *, n_decisions: int = 6, ax: Any = None) -> Self:
        """Plot the `n_decisions` most important decisions, on `ax` or in a new figure."""
        importance, name = decision_importance(search), metric_name(search)
        return cls(importance=importance, n_decisions=n_decisions, score_name=name).plot(ax)

    def _shown(self) -> list[tuple[str, pd.DataFrame]]:
        tables = list(self.importance.effects.dropna().groupby("decision", sort=False))
        half = _OPTIONS_SHOWN // 2
        return [
            (str(name), table.drop(table.index[half:-half]))
            for name, table in tables[: self.n_decisions]
        ]

    def _draw(self, ax: Any) -> None:
        labels: list[str] = []
        headings = []
        for name, table in self._shown():
            headings.append(len(labels))
            places = len(labels) + 1 + np.arange(len(table))
            colours = np.where(table.effect >= 0, BLUE, RED)
            errors = {"xerr": 2 * table.std_error, "error_kw": {"elinewidth": 0.8}}
            ax.barh(places, table.effect, color=colours, alpha=0.8, **errors)
            options = zip(option_labels(table.option, 36), table.n_tried, strict=True)
            labels += [label(name, 48), *(f"{option} ({n})" for option, n in options)]
        ax.set_yticks(range(len(labels)), labels, fontsize="small", **AS_TEXT)
        ticks = ax.get_yticklabels()
        for place in headings:
            ticks[place].set_fontweight("bold")
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_ylim(len(labels), -1)
        ax.locator_params(axis="x", nbins=5)
        ax.set_xlabel(f"effect on {label(self.score_name)}", **AS_TEXT)
        fit = f"R² {self.importance.r2:.2f}, cross-validated {self.importance.cv_r2:.2f}"
        ax.set_title("no score differs" if math.isnan(self.importance.r2) else fit, size="small")


@dataclass(eq=False, repr=False, kw_only=True)
class HeatmapDisplay(Display):
    """Heat map of the best score by two steps or hyperparameters. Untried pairs are blank.

    Make one with `from_estimator`.

    Parameters
    ----------
    scores : DataFrame
        Its index and columns are the options, and are named after the decisions.
    score_name : str, default="score"

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    im_ : matplotlib AxesImage

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import HeatmapDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=0.1 | 1 | 10, gamma=0.1 | 1)"))
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> HeatmapDisplay.from_estimator(search, "SVC__C", "SVC__gamma").scores.shape
    (2, 3)
    """

    scores: pd.DataFrame
    score_name: str = "score"

    figsize = 6.4, 4.6

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        x: str | None = None,
        y: str | None = None,
        *,
        n_bins: int = 6,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted search. Candidates that racing dropped count with their estimates.

        Parameters
        ----------
        search : fitted GrammarSearchCV or DataPipelineSearchCV
        x, y : str, default=None
            Two decisions, named as in `decision_importance`. By default, two important ones
            that often occur in the same pipeline.
        n_bins : int, default=6
            The maximum number of quantile bins for a numeric range.
        ax : matplotlib Axes, default=None
        """
        check_scalar(n_bins, "n_bins", Integral, min_val=2)
        if x is None and y is None:
            y, x = telling_pair(search, decision_importance(search)) or (None, None)
            if x is None:
                raise ValueError("This search did not vary two decisions together.")
        if x is None or y is None or x == y:
            raise ValueError("Name two different decisions as x and y, or neither.")
        records = records_of(search)
        across, down = find_record(records, x), find_record(records, y)
        rows, *places = np.intersect1d(down.rows, across.rows, return_indices=True)
        if not rows.size:
            raise ValueError(f"No candidate made both of the decisions {x!r} and {y!r}.")
        cells, axes = [], []
        for record, place in zip((down, across), places, strict=True):
            labels, codes = record.levels(n_bins)
            used, codes = np.unique(codes[place], return_inverse=True)
            cells.append(codes)
            axes.append(pd.Index([labels[code] for code in used], name=record.name))
        best = np.full([len(axis) for axis in axes], np.nan)
        np.fmax.at(best, tuple(cells), estimated_scores(search)[0][rows])
        return cls(scores=pd.DataFrame(best, *axes), score_name=metric_name(search)).plot(ax)

    def _draw(self, ax: Any) -> None:
        scores = self.scores
        self.im_ = ax.imshow(scores, aspect="auto", origin="lower", interpolation="none")
        bar = ax.figure.colorbar(self.im_, ax=ax)
        bar.set_label(f"best {label(self.score_name)}", **AS_TEXT)
        style = {"fontsize": "small", **AS_TEXT}
        across = option_labels(scores.columns, 26)
        is_crowded = max(map(len, across)) * len(across) > 45
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ax.set_xticks(range(len(across)), across, **style, **slant)
        ax.set_yticks(range(len(scores)), option_labels(scores.index, 26), **style)
        ax.set_xlabel(label(scores.columns.name, 50), **AS_TEXT)
        ax.set_ylabel(label(scores.index.name, 50), **AS_TEXT)
        for (row, column), score in np.ndenumerate(
            scores if scores.size <= _LABELLED_CELLS else []
        ):
            if not math.isnan(score):
                colour = "black" if self.im_.norm(score) > 0.55 else "white"
                ax.text(column, row, f"{score:#.3g}", ha="center", va="center", c=colour, size=8)


def telling_pair(search: Any, importance: DecisionImportance) -> tuple[str, str] | None:
    """Two important decisions that many candidates made together, and in different ways."""
    records, weights, worth = records_of(search), importance.importances, {}
    for one, other in combinations(weights.index[:20], 2):
        rows, *places = np.intersect1d(records[one].rows, records[other].rows, return_indices=True)
        values = records[one].values[places[0]], records[other].values[places[1]]
        if all(len(set(chosen)) > 1 for chosen in values):
            worth[one, other] = weights[one] * weights[other] * len(rows)
    return max(worth, key=worth.__getitem__, default=None)


@dataclass(eq=False, repr=False, kw_only=True)
class LearnedGrammarDisplay(Display):
    """Plot how the search learned to favour some options, with a panel for each decision.

    A choice shows the probability of each option, and a range the interval that is sampled.
    For a search with another strategy it shows what PGE learns from the same candidates.

    Make one with `from_estimator`.

    Parameters
    ----------
    paths : list
        For each decision its ``record.name``, and its ``distributions`` after each count of
        ``candidates``.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The Axes only bounds the panels.
    axes_ : list of matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import LearnedGrammarDisplay
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.1, 10)) | GaussianNB()"), n_iter=8)
    >>> display = LearnedGrammarDisplay.from_estimator(search.fit(*load_iris(return_X_y=True)))
    >>> [panel.get_title("left") for panel in display.axes_]
    ['Model', 'SVC__C']
    """

    paths: list[Path]

    def __post_init__(self) -> None:
        self.figsize = 5.5 * min(len(self.paths), 2), 0.4 + 1.8 * math.ceil(len(self.paths) / 2)

    @classmethod
    def from_estimator(
        cls, search: Any, *, decisions: int | Sequence[str] = 6, ax: Any = None
    ) -> Self:
        """Plot a fitted search.

        Parameters
        ----------
        search : fitted GrammarSearchCV or DataPipelineSearchCV
        decisions : int or list of str, default=6
            Their names, as in `decision_importance`, or how many to pick among those that
            changed most and occur most often.
        ax : matplotlib Axes, default=None
            The space to divide among the panels.
        """
        return cls(paths=chosen_paths(search, decisions)).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.set_axis_off()
        n_columns = min(len(self.paths), 2)
        grid = ax.get_subplotspec().subgridspec(math.ceil(len(self.paths) / 2), n_columns)
        self.axes_ = [ax.figure.add_subplot(grid[place]) for place in range(len(self.paths))]
        for panel, path in zip(self.axes_, self.paths, strict=True):
            node = path.record.node
            panel.yaxis.tick_right()
            panel.tick_params(labelsize="small")
            panel.locator_params(axis="x", integer=True, nbins=5)
            panel.set(ylim=(0, 1), xlim=(0, max(path.candidates[-1], 1)))
            panel.set_title(label(path.record.name, 46), loc="left", size="medium", **AS_TEXT)
            if isinstance(node, Choice):
                _draw_choice(panel, path, node)
            else:
                _draw_range(panel, path, node)
        for panel in self.axes_[-n_columns:]:
            panel.set_xlabel("candidates")


def chosen_paths(search: Any, decisions: int | Sequence[str]) -> list[Path]:
    paths = paths_of(search)
    if not paths:
        raise ValueError("The grammar of this search has no decisions.")
    if not isinstance(decisions, int | np.integer):
        names = [decisions] if isinstance(decisions, str) else decisions
        check_scalar(len(names), "The number of decisions", Integral, min_val=1)
        records = {name: path.record for name, path in paths.items()}
        return [paths[find_record(records, name).name] for name in names]
    check_scalar(decisions, "decisions", Integral, min_val=1)
    by_node: dict[Choice | Range, Path] = {}
    for path in sorted(paths.values(), key=lambda path: -path.movement * len(path.record.rows)):
        by_node.setdefault(path.record.node, path)
    return sorted(list(by_node.values())[:decisions], key=lambda path: path.record.node.line)


def _draw_choice(panel: Any, path: Path, node: Choice) -> None:
    shares, names = path.distributions, option_labels(node.labels, 28)
    widest = np.argsort(-shares.max(axis=0), kind="stable")[: len(COLOURS)]
    colours = dict(zip(np.sort(widest), COLOURS, strict=False))
    fills = [colours.get(option, GREY) for option in range(len(names))]
    bands = panel.stackplot(path.candidates, shares.T, colors=fills, alpha=0.8, linewidth=0)
    shown = sorted(widest, reverse=True)
    labels = [f"{names[i]}: {shares[0, i]:.0%} → {shares[-1, i]:.0%}" for i in shown]
    layout = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "handlelength": 0.8}
    legend(panel, [bands[i] for i in shown], labels, labelspacing=0.2, **layout)
    panel.set_yticks([])


def _draw_range(panel: Any, path: Path, node: Range) -> None:
    mean, sd = path.distributions.T
    reach = math.sqrt(3) * sd
    panel.fill_between(path.candidates, mean - reach, mean + reach, color=SKY, alpha=0.5, lw=0)
    panel.plot(path.candidates, mean, color=BLUE)
    values = sorted({node.from_unit(unit) for unit in np.linspace(0, 1, int(min(node.size, 5)))})
    panel.set_yticks([node.to_unit(v) for v in values], [f"{value:.4g}" for value in values])
