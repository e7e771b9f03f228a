"""Rules that work on a matrix of features: weighing, selection, reduction and rebalancing."""

from typing import NamedTuple

from sklearn import get_config

from sklearn_pge.spaces.draft import Draft, call, clip
from sklearn_pge.spaces.target import Target

#: The features, and beside them linear splines with their knots at quantiles.
BENDS = call(
    "make_union",
    '"passthrough"',
    "QuantileTransformer(n_quantiles=50) SplineTransformer(n_knots=5, degree=1)",
)


class Size(NamedTuple):
    """The rows of X and about how many features a step receives."""

    rows: int
    width: int

    @property
    def cells(self) -> int:
        return self.rows * self.width


def select_best(target: Target, k: str) -> str:
    """Write a univariate selector. A `k` above the number of features keeps them all."""
    return call("SelectKBest", not target.classification and "f_regression", f"k={k}")


def add_select(draft: Draft, size: Size, target: Target, *, keep_sign: bool = False) -> None:
    """Add the rule Select, for dense features. With `keep_sign`, none becomes negative."""
    rows, width = size
    worth_it = width >= 3 and rows >= 20
    k = f"ilog({clip(width / 4, 1, 20)}, {max(width - 1, 1)})"
    quick = size.cells * min(size) <= 1e10
    can_rank = target.supervised_steps and 4 <= width <= 2000 and rows >= 100
    draft.add("Important", can_rank and _select_important(size, target))
    draft.add(
        "Select",
        f"none @ {2 if width > rows else 6}",
        worth_it and target.supervised_steps and f"{select_best(target, k)} @ 1",
        worth_it and quick and not keep_sign and "PCA(n_components=f(0.8, 0.999)) @ 1",
        can_rank and "Important @ 2",
    )


def _select_important(size: Size, target: Target) -> str:
    """Write a selector that also sees curves and interactions, as a univariate one does not."""
    forest = call(
        f"ExtraTrees{'Classifier' if target.classification else 'Regressor'}",
        "n_estimators=20",
        "min_samples_leaf=8",
        f"max_features={min(0.5, 50 / size.width):.2g}",
        size.rows > 8000 and f"bootstrap=True, max_samples={8000 / size.rows:.2g}",
    )
    return call("SelectFromModel", forest, 'threshold="0.3*mean" @ 2 | "0.1*mean" | "mean"')


def add_sparse_select(draft: Draft, size: Size, target: Target, *, embed: bool) -> None:
    """Add the rule Select, for sparse features, and Embed, which makes a few dense ones of them."""
    components = embedding_size(size)
    draft.add("Embed", components >= 2 and f"TruncatedSVD(n_components={components}, n_iter=2)")
    selector = call(
        "SelectPercentile",
        not target.classification and "f_regression",
        "percentile=5 | 20 | 50",
    )
    draft.add(
        "Select",
        "none @ 4",
        size.width >= 100 and size.rows >= 20 and target.supervised_steps and f"{selector} @ 1",
        embed and "Embed" in draft.rules and "Embed @ 1",
    )


def embedding_size(size: Size) -> int:
    """Return a number of components that any training fold of a sparse matrix can give."""
    return min(size.rows // 8, size.width // 4, clip(2e7 / size.rows, 16, 100))


def add_weigh(draft: Draft, *, counts: bool, words: bool) -> None:
    """Add the rule Weigh, which scales a sparse matrix. `counts` are never negative."""
    # Of these, only TfidfTransformer ignores a `transform_output` that cannot hold its words.
    may_wrap = not words or get_config()["transform_output"] == "default"
    draft.add(
        "Weigh",
        not words and "MaxAbsScaler() @ 4",
        counts and f"TfidfTransformer(sublinear_tf={words}) @ {4 if words else 1}",
        words and may_wrap and "Binarizer() TfidfTransformer() @ 2",
        may_wrap and "Normalizer() @ 1",
        "none @ 1",
    )


def add_balance(draft: Draft, size: Size, target: Target, *, interpolate: bool = True) -> None:
    """Add the rule Balance. Samplers cannot carry weights, and are of no use to even classes."""
    uneven = target.classification and not target.weighted and target.imbalance >= 1.5
    uneven = uneven and target.objective.threshold is None  # which keeps the probabilities fair
    grow = uneven and target.oversampled <= 3 and size.rows * target.oversampled <= 200_000
    smote = f"SMOTE(k_neighbors={clip(target.rarest - 1, 1, 5)})"
    draft.add(
        "Balance",
        "none @ 10",
        grow and "RandomOverSampler() @ 1",
        grow and interpolate and target.rarest >= 3 and size.rows <= 50_000 and f"{smote} @ 1",
        uneven and target.rarest >= 25 and "RandomUnderSampler() @ 1",
    )
