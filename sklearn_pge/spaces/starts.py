"""What the built-in grammar for a table tries first."""

from typing import Any

from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.nearest import named_decisions, nearest_derivation
from sklearn_pge.spaces import priors
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.models import LARGE, Models
from sklearn_pge.spaces.roles import Roles

Start = dict[str, Any]
# scikit-learn's defaults are quick, and better than ours where y has no noise.
_PLAIN_BOOSTING = {
    "learning_rate": 0.1,
    "max_iter": 100,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "max_features": 1.0,
    "l2_regularization": 0.0,
}
# A long regression can gain for hundreds of rounds, too slowly for early stopping to notice.
_LONG_BOOSTING = {
    "loss": "'poisson'",
    "learning_rate": 0.06,
    "max_iter": 450,
    "max_leaf_nodes": 50,
    "max_features": 0.6,
    "early_stopping": "False",
}
# The median and other quantiles have no second derivative, and need many small trees.
_QUANTILE_BOOSTING = _LONG_BOOSTING | {
    "early_stopping": "True",
    "max_iter": 1000,
    "max_leaf_nodes": 15,
}
_SMALL_FOREST = {"ExtraTreesClassifier__n_estimators": 45}


def table_starts(
    grammar: Grammar, features: Features, models: Models, roles: Roles, recipes: list[priors.Recipe]
) -> list[Start]:
    target, rows = features.target, features.table.n_rows
    starts = priors.starts(grammar, recipes, target.n_classes)
    # A short budget does better to see every family than to bag one that it has seen.
    starts.sort(key=lambda start: start.get("Booster") == "BaggedBoosting")
    # With a tree for each class, boosting is too slow to come early.
    is_slow = target.n_classes > priors.FEW_CLASSES
    place = sum(start.get("TreeModel") != "Boosting" for start in starts) if is_slow else 0
    plain = _PLAIN_BOOSTING | {"early_stopping": repr(rows > 10_000)}
    starts.insert(place, _boosting(grammar, models, plain, extras="none"))
    if target.objective.aim != "mean":
        starts.insert(1, _boosting(grammar, models, _QUANTILE_BOOSTING))
    if "Stacked" in grammar.rules and features.has_phrases:
        starts.insert(1, {"Family": "Stacked"})
    if not target.classification and 8_000 < rows <= LARGE:
        starts.append(_boosting(grammar, models, _LONG_BOOSTING))
    # Calibration undoes class weights, and an early fold of ordered rows may be too small for it.
    if target.n_classes > 2 and not target.objective.class_costs and target.rows != "ordered":
        starts = [_calibrated(grammar, start) for start in starts]
    return [
        *_first_starts(features, models, roles),
        *(natively(grammar, start) for start in starts),
    ]


def _boosting(
    grammar: Grammar, models: Models, values: dict[str, Any], extras: str = "WithDerived"
) -> Start:
    decisions = {f"HistGradientBoosting{models.suffix}__{name}": v for name, v in values.items()}
    rules = {"Family": "Trees", "TreeColumns": "WithoutWords", "TreeModel": "Boosting"}
    rules |= {"Booster": "Boosted", "TreeExtras": extras}
    decisions |= {rule: repr(label) for rule, label in rules.items()}
    return priors.stated(nearest_derivation(grammar, decisions))


def natively(grammar: Grammar, start: Start) -> Start:
    """Boosting on ordinal codes alone is better off splitting them as categories."""
    derivation = grammar.derivation(start)
    params = derivation.params
    plain = {"TreeEncode": "Ordinal", "Rotate": "none", "TreeColumns": "WithoutWords"}
    is_plain = all(params.get(rule, label) == label for rule, label in plain.items())
    if "Categorical" not in grammar.rules or params.get("TreeModel") != "Boosting" or not is_plain:
        return start
    booster = "BaggedNative" if params.get("Booster") == "BaggedBoosting" else "NativeBoosted"
    changes = {"Family": repr("Categorical"), "NativeBooster": repr(booster)}
    return priors.stated(nearest_derivation(grammar, named_decisions(derivation) | changes))


def _calibrated(grammar: Grammar, start: Start) -> Start:
    """On more than two classes, deep trees with calibrated votes can beat boosting."""
    if start.get("TreeModel") != "Forest" or "CalibratedForest" not in grammar.rules:
        return start
    # A forest would split on a key's mean target first, and learn little else.
    rules = {"Family": "Trees", "TreeModel": "CalibratedForest", "TreeExtras": "none"}
    decisions = {rule: repr(label) for rule, label in rules.items()}
    return priors.stated(nearest_derivation(grammar, decisions | _SMALL_FOREST))


def _first_starts(features: Features, models: Models, roles: Roles) -> list[Start]:
    """What comes before the learned starts: models so quick that a short budget ends with one."""
    draft, rows = features.draft, features.table.n_rows
    starts: list[Start] = [{"Family": "Scaled", "Model": "Linear"}]
    # No table that the starts were learned on has so few rows for its features.
    if rows < 2 * features.width(one_hot=True):
        starts.append(starts[0] | {"LogisticRegression__C": 0.03, "Ridge__alpha": 100.0})
    if rows > LARGE:
        boosting = f"HistGradientBoosting{models.suffix}"
        forest = f"RandomForest{models.suffix}"
        quick_forest = {f"{forest}__n_estimators": 5, f"{forest}__min_samples_leaf": 15}
        quick_boosting = {f"{boosting}__max_iter": 25, f"{boosting}__learning_rate": 0.3}
        starts[:0] = [
            {"Family": "Trees", "TreeModel": "Forest", "Forest": "RandomForest", **quick_forest},
            {"Family": "Trees", "TreeModel": "Boosting", **quick_boosting},
        ]
    if "Sparse" in draft.rules:
        starts.append({"Family": "Sparse"} | roles.chosen_tokens())
    return starts
