"""Whether one configuration serves every algorithm: section 5 of Quemy (DOLAP 2019)."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_pge.grammar import Decision, Derivation, Range
from sklearn_pge.inspection.results import best_rows, results_of


def nmad(optima: Any, *, reference: Any = None, bounds: Any = None) -> pd.DataFrame | float:
    """The normalised mean absolute deviation of optimal configurations (definition 5.1).

    With each axis scaled to [0, 1], it is the distance from a reference to each algorithm's
    nearest optimum, averaged over algorithms and axes. At 0 the reference is optimal for all;
    the higher it is, the more the reference is particular to some.

    For derivations the axes are the decisions that either of two pipelines makes. Numbers differ
    by their share of the range (in logarithms for ``log``) or of the span of the alternatives.
    Other alternatives differ by 0 or 1, and a decision that only one of the two makes by 1.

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
        A float for a `reference`. Else a row for each distinct optimum, the most universal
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
    distance = _metric(points + references, bounds)

    def deviation(point: Any) -> float:
        return float(np.mean([min(distance(point, p) for p in ps) for ps in groups.values()]))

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


def _metric(points: list[Any], bounds: Any) -> Callable[[Any, Any], float]:
    derived = [isinstance(point, Derivation) for point in points]
    if any(derived):
        if not all(derived) or bounds is not None:
            raise ValueError("Searches and derivations mix with neither points nor `bounds`.")
        return _between_derivations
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
    return partial(_between_points, spans=np.where(high > low, high - low, 1))


def _between_points(one: Any, other: Any, spans: np.ndarray) -> float:
    return float(np.mean(np.abs(np.subtract(one, other)) / spans))


def _between_derivations(one: Derivation, other: Derivation) -> float:
    ours, theirs = ({d.site.name: d for d in each.decisions} for each in (one, other))
    gaps = [_gap(ours[name], theirs[name]) for name in ours if name in theirs]
    n_axes = len(ours | theirs)
    return (sum(gaps) + n_axes - len(gaps)) / max(n_axes, 1)


def _gap(one: Decision, other: Decision) -> float:
    (a, a_axis), (b, b_axis) = _on_axis(one), _on_axis(other)
    if repr(a) == repr(b):
        return 0.0
    axis = [value if isinstance(value, tuple) else (value,) for value in (a, b, *a_axis, *b_axis)]
    is_numeric = all(isinstance(x, Real) and not isinstance(x, bool) for xs in axis for x in xs)
    if not is_numeric or len(set(map(len, axis))) > 1:
        return 1.0
    numbers = np.array(axis, dtype=float)
    if all(getattr(decision.site.node, "logarithmic", False) for decision in (one, other)):
        numbers = np.log(numbers)
    # Of a tuple such as (1, n), only the parts that vary are axes.
    varies = np.ptp(numbers, axis=0) > 0
    if not varies.any():
        return 1.0  # 1 and 1.0, which mean different things to an estimator
    numbers = numbers[:, varies]
    return _between_points(numbers[0], numbers[1], np.ptp(numbers, axis=0))


def _on_axis(decision: Decision) -> tuple[Any, tuple[Any, ...]]:
    """The value of a decision, and values that span its axis."""
    node = decision.site.node
    if isinstance(node, Range):
        return decision.value, (node.low, node.high)
    return node.labels[decision.value], node.labels
