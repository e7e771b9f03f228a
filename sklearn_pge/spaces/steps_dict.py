"""Write a dict of steps, in scikit-learn's own style, as a Grammar."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.spaces.draft import Names

_QUANTILES = (np.arange(1000) + 0.5) / 1000

Alternative = tuple[Any, dict[str, Any]]


def grammar_of_steps(space: Mapping[str, Any]) -> Grammar:
    """Return a Grammar with one rule for each step, in the order of the dict."""
    steps = _read_steps(space)
    names = Names()
    rules = [names.new(step) for step in steps]
    classes = Counter(type(e).__name__ for options in steps.values() for e, _ in options)
    seen: Counter[str] = Counter()
    lines = []
    for rule, alternatives in zip(rules, steps.values(), strict=True):
        options = []
        for estimator, grid in alternatives:
            if estimator is None:
                options.append("none")
                continue
            label = type(estimator).__name__
            seen[label] += 1
            name = names.put(label if classes[label] == 1 else f"{label}_{seen[label]}", estimator)
            arguments = [f"{key}={_values(v, f'{name}_{key}', names)}" for key, v in grid.items()]
            options.append(f"{name}({', '.join(arguments)})" if arguments else name)
        lines.append(f"{rule} := {' | '.join(dict.fromkeys(options))}")
    start = f"{names.new('Steps')} := {' '.join(rules)}"
    return Grammar("\n".join([start, *lines]), namespace=names.namespace)


def _read_steps(space: Mapping[str, Any]) -> dict[str, list[Alternative]]:
    if not all(isinstance(key, str) for key in space):
        raise TypeError("The keys of `space` must be strings: names of steps, or step__parameter.")
    steps = {key: _alternatives(key, given) for key, given in space.items() if "__" not in key}
    for key, values in space.items():
        step, _, parameter = key.partition("__")
        if key in steps:
            continue
        if step not in steps:
            raise ValueError(
                f"`space` has {key!r} but no step {step!r}.{nearest(step, steps)} The parameters "
                "of the final estimator are not searched; GrammarSearchCV does that."
            )
        known = [(e.get_params(), grid) for e, grid in steps[step] if e is not None]
        if not any(parameter in parameters for parameters, _ in known):
            hint = nearest(parameter, [name for parameters, _ in known for name in parameters])
            raise ValueError(f"No alternative of {step!r} has a parameter {parameter!r}.{hint}")
        for parameters, grid in known:
            if parameter in parameters:
                grid.setdefault(parameter, values)
    if not steps:
        raise ValueError("`space` has no steps.")
    return steps


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)


def _alternatives(step: str, given: Any) -> list[Alternative]:
    listed = list(given) if isinstance(given, list | tuple) and not _is_pair(given) else [given]
    if not listed:
        raise ValueError(f"The step {step!r} has no alternatives. None skips a step.")
    alternatives: list[Alternative] = []
    for item in listed:
        estimator, grid = item if _is_pair(item) else (item, {})
        if estimator is None or (isinstance(estimator, str) and estimator == "passthrough"):
            alternatives.append((None, {}))
            continue
        if not is_estimator(estimator):
            raise TypeError(
                f"An alternative of {step!r} must be an estimator instance, None, or a pair of an "
                f"estimator and a dict of its parameters; got {estimator!r}."
            )
        known = estimator.get_params()
        for parameter in grid:
            if parameter not in known:
                raise ValueError(
                    f"{type(estimator).__name__}, in the step {step!r}, has no parameter "
                    f"{parameter!r}.{nearest(str(parameter), known)}"
                )
        alternatives.append((estimator, dict(grid)))
    return alternatives


def _values(values: Any, label: str, names: Names) -> str:
    if hasattr(values, "rvs") or hasattr(values, "icdf"):
        return _distribution(values, label, names)
    if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
        raise TypeError(
            f"The values of {label} must be a list with at least one value, or a scipy "
            f"distribution; got {values!r}."
        )
    return " | ".join(dict.fromkeys(_value(value, label, names) for value in values))


def _value(value: Any, label: str, names: Names) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if _is_literal(value):
        return repr(value)
    own_name = type(value).__name__ if is_estimator(value) else getattr(value, "__name__", label)
    return names.put(own_name, value)


def _is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_literal, value))
    if type(value) in (int, float):
        return math.isfinite(value) and abs(value) <= 1e300
    return value is None or type(value) in (bool, str)


def _distribution(distribution: Any, label: str, names: Names) -> str:
    """Write a range where one is the same distribution, and otherwise go by its quantiles."""
    family = getattr(getattr(distribution, "dist", None), "name", None)
    if family in ("uniform", "randint", "loguniform", "reciprocal"):
        low, high = map(float, distribution.support())
        if family == "uniform":
            return f"f({low!r}, {high!r})"
        if family == "randint":
            return f"i({int(low)}, {int(high)})"
        # A shifted one is no longer uniform in the logarithm.
        if low > 0 and math.isclose(distribution.median(), math.sqrt(low * high)):
            return f"log({low!r}, {high!r})"
    if inverse := getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None):
        values = inverse(_QUANTILES)
        if hasattr(distribution, "pmf") and (values % 1 == 0).all():
            values = values.astype(int)
    else:
        state = np.random.RandomState(0)
        values = np.array([distribution.rvs(random_state=state) for _ in _QUANTILES])
    levels, counts = np.unique(values, return_counts=True, axis=0)
    if len(levels) <= 50 or values.ndim > 1 or values.dtype.kind not in "iuf":
        shares = zip(levels.tolist(), counts.tolist(), strict=True)
        return " | ".join(f"{_value(level, label, names)} @ {count}" for level, count in shares)
    # A table, because a distribution's pickle holds the global random state.
    return f"{names.put(label, partial(np.quantile, values, method='nearest'))}(q=f(0, 1))"
