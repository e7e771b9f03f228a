"""The same pipeline of a built-in grammar, averaged over more seeds or more trees.

That lowers the variance and nothing else, so it is the surest way to turn time into a better score.
"""

from typing import Any

from sklearn_pge.grammar import Choice, Derivation, Grammar, Range
from sklearn_pge.grammar.nearest import named_decisions, nearest_derivation

_BAGGED = {
    "Boosted": "BaggedBoosting",
    "NativeBoosted": "BaggedNative",
    "FullBatch": "BaggedFullBatch",
    "Brief": "BaggedBrief",
}
_AVERAGING = ("Bagging", "RandomForest", "ExtraTrees")
_SETTINGS = ("learning_rate", "max_features")
_GROWTHS = (8, 6, 4, 3, 2)
# Averaging takes out the noise of a higher rate, and early stopping then saves a third of the time.
_QUICKER = 1.5


def larger_averages(grammar: Grammar, derivation: Derivation) -> dict[Derivation, float]:
    """Each with how many times longer it takes to fit, the largest first."""
    if not grammar.columns:  # which only the built-in ones have
        return {}
    decisions, time_a_model = named_decisions(derivation), 1.0
    bagged = {repr(single): repr(bag) for single, bag in _BAGGED.items() if bag in grammar.rules}
    changes: dict[str, Any] = {
        name: bagged[label] for name, label in decisions.items() if label in bagged
    }
    for name, label in decisions.items():
        if changes and name.endswith("__early_stopping"):
            rate, features = (name.replace("early_stopping", key) for key in _SETTINGS)
            if label == "True" and isinstance(decisions.get(rate), float):
                changes[rate], time_a_model = _QUICKER * decisions[rate], _QUICKER**-0.7
            elif decisions.get(features) == 1:  # with no hold-out either, all seeds would agree
                changes[features] = 0.5
    averaged = nearest_derivation(grammar, decisions | changes)
    for site, value in averaged.decisions:
        if site.name in changes and isinstance(site.node, Choice) and not site.node.weights[value]:
            break
        is_size = site.name.startswith(_AVERAGING) and site.name.endswith("__n_estimators")
        if is_size and isinstance(site.node, Range):
            now, settled = decisions.get(site.name, 1), named_decisions(averaged)
            sizes = (min(growth * now, site.node.high) for growth in _GROWTHS)
            return {
                nearest_derivation(grammar, settled | {site.name: size}): time_a_model * size / now
                for size in sizes
                if size >= 1.5 * now
            }
    return {}
