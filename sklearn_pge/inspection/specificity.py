"""Whether one configuration serves every algorithm: section 5 of Quemy (DOLAP 2019)."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_pge.grammar import Choice, Derivation, Range
from sklearn_pge.inspection.results import best_rows, results_of


def nmad(optima: Any, *, reference: Any = None, bounds: Any = None) -> pd.DataFrame | float:
    """Measure whether the same preprocessing is best for several models.

    NMAD is the normalised mean absolute deviation of Quemy (DOLAP 2019, definition 5.1): the
    distance from one configuration to each model's nearest best one, averaged over models and
    parameters. 0 means that it is best for all models. Higher, up to 1, means only for some.

    Two pipelines are compared on the decisions that either makes. Numbers differ by their share
    of the range (in logarithms for ``log``) or of the span of the listed values. Other options
    differ by 0 or 1, and a decision that only one of the two makes by 1.

    Parameters
    ----------
    optima : dict or list
        For each algorithm, a fitted search, whose optima are the candidates that tie for its best
        score, or the optima themselves: a list of points or of `Derivation`.
    reference : point, Derivation or dict, default=None
        The one configuration to measure, for searches as an entry of ``cv_results_["params"]``.
        None measures every optimum.
    bounds : array-like of shape (n_axes, 2), default=None
        For points: the lowest and highest value of each axis in the space. None is 0 and 1.

    Returns
    -------
    DataFrame or float
        A float for a `reference`. Else a row for each distinct optimum, the lowest NMAD
        first, with the columns ``point`` (a tuple, or params), ``nmad`` and ``optimal_for``.

    Examples
    --------
    >>> from sklearn_pge.inspection import nmad
    >>> optima = {"tree": [(5, 100)], "forest": [(3, 50), (5, 100)], "svm": [(4, 100)]}
    >>> nmad(optima, bounds=[(1, 5), (0, 100)]).round(3)
          point   nmad     optimal_for
    0  (5, 100)  0.042  [tree, forest]
    1  (4, 100)  0.083           [svm]
    2   (3, 50)  0.292        [forest]
    """
    if hasattr(optima, "fit"):
        raise TypeError("nmad compares algorithms: pass a list or dict of several searches.")
    given = dict(optima) if isinstance(optima, Mapping) else dict(enumerate(optima))
    groups = {name: _optima(entry) for name, entry in given.items()}
    if not groups or not all(groups.values()):
        raise ValueError("nmad needs at least one optimum for each algorithm.")
    if isinstance(reference, Mapping):
        reference = _derivation(reference, [s for s in given.values() if hasattr(s, "grammar_")])
    references = [] if reference is None else _optima([reference])
    points = [point for group in groups.values() for point in group]
    distances = _metric(points + references, bounds)
    firsts = np.cumsum([0, *map(len, groups.values())])[:-1]

    def deviation(point: Any) -> float:
        return float(np.minimum.reduceat(distances(point)[: len(points)], firsts).mean())

    if references:
        return deviation(references[0])
    owners: dict[Any, dict[Any, None]] = {}
    for name, group in groups.items():
        for point in group:
            owners.setdefault(point, {})[name] = None
    table = pd.DataFrame(
        {
            "point": [getattr(point, "params", point) for point in owners],
            "nmad": [deviation(point) for point in owners],
            "optimal_for": [list(names) for names in owners.values()],
        }
    )
    return table.sort_values("nmad", kind="stable", ignore_index=True)


def _optima(entry: Any) -> list[Any]:
    if hasattr(entry, "fit"):
        params = results_of(entry)["params"]
        return [entry.grammar_.derivation(params[row]) for row in best_rows(entry)]
    if not np.iterable(entry) or not all(isinstance(p, Derivation) or np.ndim(p) for p in entry):
        raise TypeError(
            "Each algorithm needs a fitted search or a list of its optima, such as [(5, 100)]; "
            f"got {entry!r}."
        )
    return [p if isinstance(p, Derivation) else tuple(np.asarray(p).tolist()) for p in entry]


def _derivation(params: Mapping[str, Any], searches: list[Any]) -> Derivation:
    error = ValueError("A dict as `reference` needs searches, whose grammars can read it.")
    for search in searches:
        try:
            return search.grammar_.derivation(params)
        except ValueError as refusal:
            error = refusal
    raise error


def _metric(points: list[Any], bounds: Any) -> Callable[[Any], np.ndarray]:
    """A function that gives one point's distance to all of them, since hundreds may tie."""
    derived = [isinstance(point, Derivation) for point in points]
    if any(derived):
        if not all(derived) or bounds is not None:
            raise ValueError("Searches and derivations mix with neither points nor `bounds`.")
        return _between_derivations(points)
    n_axes = len(points[0])
    limits = np.asarray([(0, 1)] * n_axes if bounds is None else bounds, dtype=float)
    if limits.shape != (n_axes, 2) or any(len(point) != n_axes for point in points):
        raise ValueError("All points need the same axes, and `bounds` a (low, high) for each.")
    low, high = limits.T
    for point in points:
        if not np.all((low <= point) & (point <= high)):
            raise ValueError(
                f"{point} is outside {limits.tolist()}. Pass the lowest and highest value of each "
                "axis as `bounds`."
            )
    array, spans = np.array(points, dtype=float), np.where(high > low, high - low, 1)
    return lambda point: _between_points(point, array, spans)


def _between_points(one: Any, others: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.mean(np.abs(others - one) / spans, axis=1)


def _between_derivations(points: list[Derivation]) -> Callable[[Derivation], np.ndarray]:
    made: dict[str, dict[Choice | Range, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    for row, point in enumerate(points):
        for site, value in point.decisions:
            made[site.name][site.node][row] = value
    n_decisions = np.array([len(point.decisions) for point in points])

    @lru_cache(maxsize=256)
    def differences_at(name: str, node: Choice | Range, value: Any) -> np.ndarray:
        """One decision's difference to each point, and NaN for those that do not make it."""
        differences = np.full(len(points), np.nan)
        own = node.labels[value] if isinstance(node, Choice) else value
        for other, by_row in made[name].items():
            rows, values = list(by_row), list(by_row.values())
            if isinstance(other, Choice):
                differences[rows] = _differences(own, other.labels, (node, other))[values]
            else:
                differences[rows] = _differences(own, values, (node, other))
        return differences

    def distances(point: Derivation) -> np.ndarray:
        each = [differences_at(site.name, site.node, value) for site, value in point.decisions]
        differences = np.reshape(each, (len(each), len(points)))
        n_shared = np.isfinite(differences).sum(axis=0)
        n_axes = len(differences) + n_decisions - n_shared
        return (np.nansum(differences, axis=0) + (n_axes - n_shared)) / np.maximum(n_axes, 1)

    return distances


def _differences(one: Any, others: Sequence[Any], nodes: Sequence[Choice | Range]) -> np.ndarray:
    """From one value to each of the others, on the axis that the nodes span together."""
    ends = (node.labels if isinstance(node, Choice) else (node.low, node.high) for node in nodes)
    axis = [value if isinstance(value, tuple) else (value,) for each in ends for value in each]
    is_numeric = all(isinstance(x, Real) and not isinstance(x, bool) for xs in axis for x in xs)
    if not is_numeric or len(set(map(len, axis))) > 1 or len(set(axis)) == 1:
        # By their text, since 1 and 1.0 mean different things to an estimator.
        return np.array([repr(one) != repr(other) for other in others], dtype=float)
    scale = np.log if all(getattr(node, "logarithmic", False) for node in nodes) else np.asarray
    spans = np.ptp(scale(np.array(axis, dtype=float)), axis=0)
    # Of a tuple such as (1, n), only the parts that vary are axes.
    varies = spans > 0
    numbers = scale(np.array([one, *others], dtype=float)).reshape(-1, len(spans))[:, varies]
    return _between_points(numbers[0], numbers[1:], spans[varies])
