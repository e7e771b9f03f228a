"""Write an estimator and its `param_distributions`, as scikit-learn takes them, as a grammar."""

import math
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.grammar.names import is_estimator, takes_parameter
from sklearn_pge.grammar.parameters import EstimatorGrammar, ParameterGrammar
from sklearn_pge.spaces.draft import Names, call
from sklearn_pge.spaces.values import is_listed, write_values

Grid = Mapping[str, Any]


def grids_of(param_distributions: Any) -> list[Grid]:
    """The dicts in `param_distributions`. Whatever else it holds is refused in `fit`."""
    given = param_distributions if is_listed(param_distributions) else [param_distributions]
    return [grid for grid in given if isinstance(grid, Mapping)]


def listed_values(param_distributions: Any) -> list[Any]:
    lists = (values for grid in grids_of(param_distributions) for values in grid.values())
    return [value for values in lists if isinstance(values, list | tuple) for value in values]


def count_combinations(param_distributions: Any) -> float:
    """Infinite where there is a distribution."""
    return sum(
        math.prod(len(values) if is_listed(values) else math.inf for values in grid.values())
        for grid in grids_of(param_distributions)
    )


def estimator_grammar(estimator: Any, param_distributions: Any) -> EstimatorGrammar:
    """The grammar whose candidates are `estimator` with the parameters set."""
    names = Names()
    calls = _calls(estimator, _checked(estimator, param_distributions), names)
    text = _rules(names.new("Search"), dict.fromkeys(calls, ""), names)
    return EstimatorGrammar(text, namespace=names.namespace)


def with_tuned_model(grammar: Grammar, estimator: Any, param_distributions: Any) -> Grammar:
    """`grammar`, whose pipelines end in `estimator`, with that estimator's parameters searched too.

    The starts keep the estimator as it was given, though its values may be outside the space.
    """
    grids = _checked(estimator, param_distributions)
    if shared := {key for grid in grids for key in grid} & set(grammar.rules):
        raise ValueError(
            f"{min(shared)!r} is both a step of `space` and a key of param_distributions, so "
            "best_params_ could not tell them apart. Rename the step."
        )
    rule = next(name for name, value in grammar.namespace.items() if value is estimator)
    others = {name: value for name, value in grammar.namespace.items() if name != rule}
    known = estimator.get_params()
    given = {key: known[key] for key in grids[0] if key in known}
    names = Names({*grammar.rules, *grammar.namespace})
    *calls, untuned = _calls(estimator, [*grids, {k: [v] for k, v in given.items()}], names)

    def written(weights: dict[str, str]) -> Grammar:
        return ParameterGrammar(
            f"{grammar}\n{_rules(rule, weights, Names(names.taken))}",
            namespace=others | names.namespace,
            max_depth=grammar.max_depth,
            starts=[start | given for start in grammar.starts],
            random_state=grammar.random_state,
        )

    try:
        return written(dict.fromkeys(calls, ""))
    except ValueError:  # the space lacks the estimator's own values
        return written(dict.fromkeys(calls, " @ 1") | {untuned: " @ 0.05"})


def _checked(estimator: Any, param_distributions: Any) -> list[Grid]:
    if not is_estimator(estimator) or not hasattr(estimator, "fit"):
        raise TypeError(f"param_distributions needs an estimator instance; got {estimator!r}.")
    grids = grids_of(param_distributions)
    if not grids or (is_listed(param_distributions) and len(grids) < len(param_distributions)):
        raise TypeError(
            "param_distributions must be a dict from parameter names to lists or distributions, "
            f"or a list of such dicts; got {param_distributions!r}."
        )
    clone(estimator)  # raises if its constructor breaks scikit-learn's rules
    for grid in grids:
        for key in grid:
            if not isinstance(key, str) or not takes_parameter(estimator, key, grid):
                raise ValueError(
                    f"Invalid parameter {key!r} for {type(estimator).__name__} in "
                    f"param_distributions.{nearest(str(key), estimator.get_params())}"
                )
    return grids


def _calls(estimator: Any, grids: list[Grid], names: Names) -> list[str]:
    """With sorted keys, so that a grid is listed in the order of GridSearchCV."""
    name = names.put(type(estimator).__name__, estimator)
    return [
        call(name, *(f"{key!r}={write_values(grid[key], key, names)}" for key in sorted(grid)))
        for grid in grids
    ]


def _rules(head: str, weights: Mapping[str, str], names: Names) -> str:
    if len(weights) == 1:
        return f"{head} := {next(iter(weights))}"
    rules = {text: names.new(f"Grid_{number}") for number, text in enumerate(weights, 1)}
    choice = " | ".join(rules[text] + weight for text, weight in weights.items())
    return "\n".join(
        [f"{head} := {choice}", *(f"{rule} := {text}" for text, rule in rules.items())]
    )
