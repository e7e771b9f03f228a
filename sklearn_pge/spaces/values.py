"""Write the values of one parameter, a list or a distribution, in the grammar's notation."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sklearn_pge.grammar.building import plain
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.spaces.draft import Names

_QUANTILES = (np.arange(1000) + 0.5) / 1000
_MOST_LEVELS = 50  # of numbers that are written out, where they could be a range


def is_listed(values: Any) -> bool:
    return isinstance(values, Sequence | np.ndarray) and not isinstance(values, str | bytes)


def write_values(values: Any, label: str, names: Names) -> str:
    """The alternatives or the range. A value that has no notation goes into `names`."""
    if hasattr(values, "rvs") or hasattr(values, "icdf"):
        return _range_of(values) or _by_frequency(_draws(values), label, names)
    if not is_listed(values) or len(values) == 0:
        raise TypeError(
            f"The values of {label} must be a list with at least one value, or a distribution "
            f"with an rvs method; got {values!r}."
        )
    if isinstance(values, range) and values.step == 1 and len(values) > _MOST_LEVELS:
        return f"i({values[0]}, {values[-1]})"
    if len(values) > len(_QUANTILES):
        places = (_QUANTILES * len(values)).astype(int).tolist()
        if _are_numbers(thinned := [plain(values[place]) for place in places]):
            return _by_frequency(thinned, label, names)
    return " | ".join(dict.fromkeys(_write(value, label, names) for value in values))


def _write(value: Any, label: str, names: Names) -> str:
    if _is_literal(value := plain(value)):
        return repr(value)
    own_name = type(value).__name__ if is_estimator(value) else getattr(value, "__name__", label)
    known = (name for name, other in names.namespace.items() if other is value)
    return next(known, None) or names.put(own_name, value)


def _is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_literal, value))
    if type(value) in (int, float):
        return math.isfinite(value) and abs(value) <= 1e300
    return value is None or type(value) in (bool, str)


def _are_numbers(values: list[Any]) -> bool:
    return set(map(type, values)) in ({int}, {float})


def _range_of(distribution: Any) -> str | None:
    """The range that is the same distribution, if there is one."""
    family = getattr(getattr(distribution, "dist", None), "name", None)
    if family not in ("uniform", "randint", "loguniform", "reciprocal"):
        return None
    low, high = map(float, distribution.support())
    if not low <= high:
        raise ValueError(f"The distribution {family}{distribution.args} has no values.")
    if family == "randint":
        return f"i({int(low)}, {int(high)})"
    # A shifted one is no longer uniform in the logarithm.
    if family != "uniform" and not (
        low > 0 and math.isclose(distribution.median(), math.sqrt(low * high))
    ):
        return None
    # Strategies try the ends of a range. scipy never draws them, and many parameters refuse 0 or 1.
    margin = float(f"{(high - low) / 10_000:.1g}")
    low, high = low + margin * (low in (0, 1)), high - margin * (high in (0, 1))
    return f"{'f' if family == 'uniform' else 'log'}({low!r}, {high!r})"


def _draws(distribution: Any) -> list[Any]:
    """Evenly spaced quantiles, or else random draws."""
    if inverse := getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None):
        values = np.asarray(inverse(_QUANTILES))
        is_whole = hasattr(distribution, "pmf") and (values % 1 == 0).all()
        return values.astype(int if is_whole else values.dtype).tolist()
    state = np.random.RandomState(0)
    return [plain(distribution.rvs(random_state=state)) for _ in _QUANTILES]


def _by_frequency(draws: list[Any], label: str, names: Names) -> str:
    if _are_numbers(draws):
        draws = sorted(draws)
        if len(set(draws)) > _MOST_LEVELS:
            # A table, because a distribution's pickle holds the global random state.
            table = partial(np.quantile, np.array(draws), method="nearest")
            return f"{names.put(label, table)}(q=f(0, 1))"
    counts = Counter(_write(draw, label, names) for draw in draws)
    return " | ".join(f"{text} @ {count}" for text, count in counts.items())
