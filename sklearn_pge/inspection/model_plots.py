"""The report's plots of a model on test data, most of them by scikit-learn's displays."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibrationDisplay
from sklearn.inspection import PartialDependenceDisplay
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay, confusion_matrix
from sklearn.utils import Bunch

from sklearn_pge.inspection.dependence import Curve
from sklearn_pge.inspection.display import (
    BLUE,
    COLOURS,
    label,
    legend,
    load_matplotlib,
    option_labels,
)

PANELS_ACROSS = 3
_CLASSES_IN_MATRIX = 20
_SCATTERED_ROWS = 1000


def draw_importances(table: pd.DataFrame, change: str, ax: Any) -> None:
    places = np.arange(len(table))
    ax.barh(places, table["importance"], xerr=table["std"], color=BLUE, error_kw={"lw": 0.8})
    ax.set_yticks(places, option_labels(table.index, 36))
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel=f"{label(change, 60)} when shuffled")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)


def draw_dependence(curves: list[Curve], outputs: dict[int, str], y_name: str, ax: Any) -> None:
    """A panel for each curve, on one scale, with a line for each of the `outputs`."""
    figure, shown = ax.figure, np.hstack([curve.means[list(outputs)] for curve in curves])
    ax.remove()
    margin = 0.08 * (np.ptp(shown) or 1)
    limits = {1: (shown.min() - margin, shown.max() + margin)}
    grid = figure.add_gridspec(-(-len(curves) // PANELS_ACROSS), PANELS_ACROSS)
    for place, curve in enumerate(curves):
        panel, is_named = figure.add_subplot(grid[place]), curve.grid.dtype.kind in "OU"
        x = np.arange(len(curve.grid)) if is_named else curve.grid
        style = {"marker": "o" if curve.deciles is None else "", "markersize": 5}
        style["linestyle"] = "" if curve.grid.dtype == object else "-"
        for output, colour in zip(outputs, COLOURS, strict=False):
            PartialDependenceDisplay(
                [Bunch(average=curve.means, grid_values=[x])],
                features=[(0,)],
                feature_names=[""],
                target_idx=output,
                deciles={0: curve.deciles},
            ).plot(ax=[panel], line_kw={"color": colour, **style}, pdp_lim=limits)
        panel.set_title(label(curve.name, 42), loc="left", size="medium", weight="bold")
        panel.set_ylabel("" if place % PANELS_ACROSS else y_name)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        _label_grid(panel, curve.grid)
    if len(outputs) > 1:
        names, layout = option_labels(outputs.values(), 24), {"ncols": 4, "frameon": False}
        figure.legend(panel.lines, names, loc="outside upper left", **layout)


def _label_grid(panel: Any, grid: np.ndarray) -> None:
    panel.tick_params(labelsize="small")
    if grid.dtype.kind in "OU":
        _name_ticks(panel, option_labels(grid, 18), room=38)
        panel.set_xlim(-0.5, len(grid) - 0.5)
    elif grid.dtype.kind == "M":
        dates = load_matplotlib("matplotlib.dates")
        panel.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        panel.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        panel.locator_params(axis="x", nbins=5, integer=not np.any(grid % 1))


def _name_ticks(ax: Any, names: list[str], room: int) -> None:
    is_crowded = max(map(len, names)) * len(names) > room
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(names)), names, **slant)


def draw_confusion(y: np.ndarray, predicted: np.ndarray, weights: Any, ax: Any) -> None:
    """Beyond a number of classes, the rarer ones count as one."""
    codes, classes = pd.factorize(np.concatenate([y, predicted]), sort=True)
    kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_CLASSES_IN_MATRIX])
    names = option_labels(classes[kept], 22) + ["(others)"] * (len(classes) > len(kept))
    codes = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
    counts = confusion_matrix(*np.split(codes, 2), labels=range(len(names)), sample_weight=weights)
    ConfusionMatrixDisplay(counts, display_labels=names).plot(
        ax=ax,
        cmap="Blues",
        colorbar=False,
        im_kw={"aspect": "auto"},
        values_format=",.0f" if counts.max() >= 100 else ".3g",
        text_kw={"size": min(11, 85 / len(names))},
    )
    _name_ticks(ax, names, room=40)


def draw_calibration(
    y: np.ndarray, probabilities: dict[Any, np.ndarray], weights: Any, ax: Any
) -> None:
    """A curve for each class against the rest. ``calibration_curve`` would take no weights."""
    weights = np.ones(len(y)) if weights is None else weights
    n_bins = int(np.clip(len(y) // 50, 3, 10))
    for (name, chances), colour in zip(probabilities.items(), COLOURS, strict=False):
        # Quantiles of the rows would spend nearly every bin of a rare class on zero.
        order = np.argsort(chances)
        mass = np.cumsum((weights * (0.05 + np.sqrt(chances)))[order])
        edges = chances[order][np.searchsorted(mass, np.arange(1, n_bins) / n_bins * mass[-1])]
        bins = np.searchsorted(edges, chances)
        total, true, predicted = (np.bincount(bins, weights * x) for x in (1, y == name, chances))
        shares = [sums[total > 0] / total[total > 0] for sums in (true, predicted)]
        CalibrationDisplay(*shares, chances).plot(ax=ax, color=colour, marker="o", ms=4)
    ax.set(xlabel="Mean predicted probability", ylabel="Observed frequency")
    ax.spines[["top", "right"]].set_visible(False)
    legend(ax, ax.lines, ["perfectly calibrated", *option_labels(probabilities, 24)], ncols=2)


def draw_errors(y: np.ndarray, predicted: np.ndarray, kind: str, ax: Any) -> None:
    rows = np.random.default_rng(0).permutation(len(y))[:_SCATTERED_ROWS]
    points = {"color": BLUE, "alpha": 0.4, "s": 14, "linewidths": 0}
    display = PredictionErrorDisplay(y_true=y[rows], y_pred=predicted[rows])
    display.plot(ax, kind=kind, scatter_kwargs=points)
    # The display's own ticks are at fifths of the range, which are not round numbers.
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(load_matplotlib("matplotlib.ticker").MaxNLocator(6))
    ax.spines[["top", "right"]].set_visible(False)
