"""Rules for a linear model whose coefficients can be read against the columns."""

from sklearn_pge.spaces.draft import call
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.models import Models

_MOST_QUANTILE_CELLS = 300_000


def keep_readable(features: Features, models: Models) -> None:
    """Leave each number as one standardised feature, and each category as an indicator."""
    draft = features.draft
    draft.remove(["ByTarget"])
    for rule, option in {
        "Construct": "none",
        "Balance": "none",
        "Scale": "StandardScaler()",
    }.items():
        draft.add(rule, option)
    for rule, step in {"Select": "PCA(", "Impute": "KNNImputer("}.items():
        draft.add(rule, *(o for o in draft.rules.get(rule, ()) if not o.startswith(step)))
    if "Words" in draft.rules:
        draft.remove(["Letters"])
    if not models.target.classification:
        cells = features.table.n_rows * features.width(one_hot=True)
        draft.add("Regressor", *_regressors(models, is_small=cells <= _MOST_QUANTILE_CELLS))
        for rule in draft.rules.keys() & {"Linear", "SparseLinear"}:
            draft.add(rule, "Regressor")


def _regressors(models: Models, *, is_small: bool) -> list[str | bool]:
    """With y as it is, unless the metric is on its logarithm or refuses some predictions."""
    losses, objective = models.losses, models.target.objective
    if losses.is_deviance:
        alpha = "alpha=log(0.00001, 10, mean=0.002)"
        power = f"power={objective.power:g}"
        return [call("TweedieRegressor", power, 'link="log"', alpha, "max_iter=300")]
    alpha = "alpha=log(0.00001, 0.03, mean=0.0005)"
    quantile = call("QuantileRegressor", "quantile=Quantile", alpha, 'solver="highs-ipm"')
    ridge = "Ridge(alpha=log(0.003, 1000, mean=1))"
    if objective.aim in ("log", "relative") or objective.domain != "any":
        quantile, ridge = losses.unscaled(quantile), losses.unscaled(ridge)
    has_own_loss = losses.is_tail or (is_small and objective.aim in ("quantile", "relative"))
    return [not losses.is_tail and ridge, has_own_loss and quantile]
