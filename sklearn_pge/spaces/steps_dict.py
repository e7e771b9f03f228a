"""Write a dict of steps, in scikit-learn's own style, as a Grammar."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.spaces.draft import Names
from sklearn_pge.spaces.values import write_values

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
            arguments = [
                f"{key}={write_values(v, f'{name}_{key}', names)}" for key, v in grid.items()
            ]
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
