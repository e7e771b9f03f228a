"""The families of models that a user can name, and the rules that stand for them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sklearn_pge.grammar import Grammar, Range, Site
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.spaces import priors
from sklearn_pge.spaces.draft import Draft
from sklearn_pge.spaces.libraries import CLASSES, estimator_class


class Family(NamedTuple):
    rules: tuple[str, ...]
    #: What the data must be like for the grammar to have it.
    needs: str = "enough rows and columns"


_NO_TAIL = "a metric other than a high or low quantile"
FAMILIES = {
    "linear": Family(("Linear", "SparseLinear")),
    "tree": Family(("Tree",), f"at most 5 million cells, and {_NO_TAIL}"),
    "forest": Family(("Forest", "CalibratedForest"), _NO_TAIL),
    "boosting": Family(("Boosting", "NativeBoosting")),
    "svm": Family(("SVM", "KernelLinear", "SparseSVM"), "independent rows, and 6 of each class"),
    "neighbours": Family(("Neighbours",), f"20 to 25,000 rows, no sample_weight, and {_NO_TAIL}"),
    "bayes": Family(("Bayes", "SparseBayes"), "classes, and no negative value in a sparse X"),
    "mlp": Family(("MLP",)),
    "lightgbm": Family(("LightGBM", "NativeLightGBM")),
    "xgboost": Family(("XGBoost", "NativeXGBoost")),
    "catboost": Family(
        ("CatBoost",),
        "enough rows and columns, and it gets no sample_weight inside the wrapper that several "
        "classes, a threshold or a transformed target take",
    ),
}


def checked_families(models: Any) -> tuple[str, ...] | None:
    """Return the names in a fixed order, once each library among them is known to be there."""
    if models is None:
        return None
    names = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f'models must be a list of names, such as ["linear"]; got {models!r}.')
    for name in names:
        if name not in FAMILIES:
            hint = nearest(name.lower(), FAMILIES)
            raise ValueError(f"models has {name!r}, which is none of {[*FAMILIES]}.{hint}")
        if name in CLASSES:
            estimator_class(name, "Regressor")
    return tuple(name for name in FAMILIES if name in names)


def rules_of(families: Iterable[str]) -> set[str]:
    return {rule for name in families for rule in FAMILIES[name].rules}


def keep_only(draft: Draft, wanted: Collection[str]) -> None:
    """Remove the other families. Say which of the `wanted` this data leaves no room for."""
    absent = [name for name in wanted if "Pipeline" not in draft.leading_to(FAMILIES[name].rules)]
    reasons = [f"{name!r} needs {FAMILIES[name].needs}" for name in absent]
    if len(absent) == len(wanted):
        raise ValueError(f"None of the models suits this data: {'; '.join(reasons)}.")
    draft.comments += [f"Not tried: {reason}" for reason in reasons]
    draft.remove(rules_of(FAMILIES.keys() - wanted))


def start_with(grammar: Grammar, draft: Draft, rule: str) -> dict[str, Any]:
    """The grammar's usual pipeline among those that have this rule."""
    way = draft.leading_to([rule])

    def choose(site: Site) -> Any:
        if isinstance(node := site.node, Range):
            return site.default()
        return next((o for o in site.options if node.labels[o] in way), site.default())

    return priors.stated(grammar.derive(choose))
