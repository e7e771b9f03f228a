"""The training loss that suits a scorer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri, xlogy

from sklearn_pge.metric.probe import Probe, best_threshold

_LEVELS = (np.arange(400) + 0.5) / 400
_SEPARATION = 1.5  # the spread of a typical model's log odds
_MOST_PROBED_CLASSES = 30


@dataclass(frozen=True)
class Objective:
    """What to train for. By default the mean, or for classification the most probable class."""

    #: "mean" includes the deviances; "log" is the mean of log(1 + y); "relative" is the
    #: absolute error as a share of y.
    aim: Literal["mean", "quantile", "log", "relative"] = "mean"
    quantile: float = 0.5
    #: Whether the scorer is that quantile's pinball loss, and does not only resemble it.
    is_exact: bool = True
    #: The Tweedie power: 0 for squared error, 1 for Poisson and 2 for gamma deviance.
    power: float = 0.0
    #: The predictions that the scorer accepts.
    domain: Literal["any", "not negative", "positive"] = "any"
    #: For a metric on the labels of two classes: the decision threshold for a typical model.
    threshold: float | None = None
    #: For one on more classes: the cost of misclassifying a row of each, unless all are equal.
    class_costs: tuple[float, ...] | None = None

    def losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """For regression: a loss for each row, with the same optimum as the scorer."""
        errors = y - predicted
        if self.aim == "quantile":
            return np.maximum(self.quantile * errors, (self.quantile - 1) * errors)
        if self.aim == "relative":
            return np.abs(errors) / np.maximum(np.abs(y), 1e-9)
        if self.aim == "log":
            return (np.log1p(np.maximum(y, 0)) - np.log1p(np.maximum(predicted, 0))) ** 2
        if (p := self.power) < 1:
            return errors**2
        mean = np.maximum(predicted, 1e-9)
        if p == 1:
            return xlogy(y, y / mean) - errors
        if p == 2:
            return y / mean - np.log(y / mean) - 1
        return (
            y ** (2 - p) / (1 - p) / (2 - p)
            - y * mean ** (1 - p) / (1 - p)
            + mean ** (2 - p) / (2 - p)
        )


def find_objective(probe: Probe, y: Any) -> Objective:
    """Identify the scorer's loss. It uses only y's order of magnitude, or its class frequencies."""
    if list(probe.scoring.scorers.values()) == [None] or np.ndim(y) != 1:
        return Objective()
    if probe.classes is None:
        return _for_regression(probe, np.asarray(y, float))
    counts = np.bincount(np.searchsorted(probe.classes, np.asarray(y)))
    return _for_labels(probe, counts / counts.sum())


def _for_regression(probe: Probe, real: np.ndarray) -> Objective:
    """Identify the loss by the constant prediction that scores best on a skewed y."""
    scale = 10 ** np.ceil(np.log10(max(np.abs(real).mean(), 10)))
    y = -scale * np.log(1 - _LEVELS)

    def score(constant: float) -> float:
        return probe.score(y, np.full(len(y), constant))

    def is_best(constant: float) -> bool:
        return score(constant) >= max(score(0.97 * constant), score(1.03 * constant))

    if not np.isfinite(perfect := probe.score(y, y)):
        return Objective()
    below, at_zero = (probe.score(y, np.r_[first, y[1:]]) for first in (-2.0, 0.0))
    domain: Any = "any" if np.isfinite(below) else "not negative"
    domain = domain if np.isfinite(at_zero) else "positive"
    under, over, twice = (perfect - probe.score(y, factor * y) for factor in (0.99, 1.01, 1.02))
    slope = round(float(under / (under + over)), 3) if under + over > 0 else 0.5
    is_even = abs(slope - 0.5) < 0.015
    # The Tweedie power: how fast the cost of a small error falls as y grows.
    rows = np.arange(len(y))
    small, large = (perfect - probe.score(y, y + 1e-3 * scale * (rows == k)) for k in (100, 300))
    power = float(np.log(small / large) / np.log(y[300] / y[100])) if small > 0 < large else 0.0
    if is_even and is_best(y.mean()):
        is_deviance = domain == "positive" and power > 0.9
        return Objective(power=min(max(round(power, 1), 1), 3) if is_deviance else 0, domain=domain)
    if is_even and power > 0.3 and is_best(np.expm1(np.log1p(y).mean())):
        return Objective("log", domain="not negative" if domain == "any" else domain)
    scores = np.nan_to_num([score(constant) for constant in y[4::8]], nan=-np.inf)
    level = float(_LEVELS[4::8][scores.argmax()])
    if is_even and (power > 0.7 or abs(level - 0.5) < 0.03 or small <= 0):
        return Objective("relative" if power > 0.7 else "quantile", domain=domain)
    if is_even and level > 0.6:  # it penalises large errors even more than squared error does
        return Objective(domain=domain)
    is_exact = bool(abs(slope - level) < 0.03 and np.isclose(twice, 2 * over))
    return Objective("quantile", slope if is_exact else round(level, 2), is_exact, domain=domain)


def _for_labels(probe: Probe, shares: np.ndarray) -> Objective:
    classes = probe.classes
    assert classes is not None
    if len(classes) > _MOST_PROBED_CLASSES:
        shown = np.repeat(
            np.arange(len(classes)), np.ceil(5 * shares / shares.min()).astype(int).clip(max=50)
        )
    else:
        shown = np.repeat(np.arange(len(classes)), np.ceil(2000 * shares).astype(int) + 4)
    # A typical model, which gets every fifth row wrong.
    predicted = np.where(np.arange(len(shown)) % 5 == 4, (shown + 1) % len(classes), shown)
    if not np.isfinite(usual := probe.score(classes[shown], classes[predicted])):
        return Objective()  # it needs probabilities
    if len(classes) == 2:
        if usual == np.mean(shown == predicted):
            return Objective()  # accuracy
        odds = _SEPARATION * ndtri(_LEVELS)
        shift = brentq(lambda shift: expit(odds + shift).mean() - shares[1], -40, 40)
        threshold = best_threshold(probe, expit(odds + shift))
        return Objective(threshold=float(f"{min(threshold, 0.99):.2g}"))
    costs, rng = [], np.random.default_rng(0)
    for label in range(len(classes)):
        row, drops = np.flatnonzero((shown == label) & (predicted == label))[0], []
        others = rng.permutation(np.delete(np.arange(len(classes)), label))
        for other in others[: max(_MOST_PROBED_CLASSES // len(classes), 1)]:
            changed = np.where(np.arange(len(shown)) == row, other, predicted)
            drops.append(usual - probe.score(classes[shown], classes[changed]))
        costs.append(np.mean(drops))
    if not np.mean(costs) > 0 or max(costs) < 1.3 * min(costs):
        return Objective()
    weights = np.maximum(costs, max(costs) / 1000)
    return Objective(class_costs=tuple(float(f"{w:.2g}") for w in weights / (weights @ shares)))
