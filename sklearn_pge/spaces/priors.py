"""The starting weights and first candidates for each shape of table.

benchmarks/learn_priors.py writes them to priors.json. A start is kept there as a recipe, which
fits any table: it gives a choice as the text of its label, and a number as its distance from the
mean of its range, since the ranges follow the data.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from sklearn_pge.grammar import Derivation, Grammar, Range, Site

FILE = Path(__file__).with_suffix(".json")
#: The decisions that say which model a pipeline has.
MODEL_RULES = ("Family", "TreeModel", "Booster", "NativeBooster", "Forest", "Model", "Network")
_SIZES = {"small": 1_500, "medium": 8_000}
FEW_CLASSES = 5

Recipe = dict[str, Any]


@cache
def load() -> dict[str, Any]:
    return json.loads(FILE.read_text(encoding="utf-8"))


def shape(task: str, n_rows: int) -> str:
    size = next((name for name, most in _SIZES.items() if n_rows <= most), "large")
    return f"{task}, {size}"


def follow(grammar: Grammar, recipe: Recipe) -> dict[str, Any] | None:
    """The start nearest to `recipe`, or None if the grammar lacks its model."""

    def choose(site: Site) -> Any:
        node, wanted = site.node, recipe.get(site.name)
        if isinstance(node, Range):
            shift = wanted if isinstance(wanted, float) else 0
            return node.from_unit(min(max(node.mean + shift, 0), 1))
        return next((o for o in site.options if str(node.labels[o]) == wanted), site.default())

    models = {recipe[name] for name in MODEL_RULES if name in recipe}
    if not models <= grammar.rules.keys():
        return None
    return stated(grammar.derive(choose))


def stated(derivation: Derivation) -> dict[str, Any]:
    """A start without what is the default anyway, so that it outlives a change to those rules."""
    params = derivation.params
    return {
        site.name: params[site.name]
        for site, value in derivation.decisions
        if site.name in MODEL_RULES or value != site.default()
    }


def starts(grammar: Grammar, recipes: list[Recipe], n_classes: int) -> list[dict[str, Any]]:
    """The starts of those `recipes` whose models the grammar has."""
    if n_classes > FEW_CLASSES:  # boosting fits a tree for each, which makes it the slowest
        recipes = sorted(recipes, key=lambda recipe: "Booster" in recipe)
    found = [follow(grammar, recipe) for recipe in recipes]
    for at, recipe in enumerate(recipes):
        # Numbers that suit one form of a model say little about the form that stands in for it.
        plain = {name: recipe[name] for name in recipe if name in ("Family", "TreeModel", "Model")}
        if not (found[at] or any(start and plain.items() <= start.items() for start in found)):
            found[at] = follow(grammar, plain)
    return [start for start in found if start]
