"""What an estimator needs in order to accept the data, and nothing more."""

from dataclasses import dataclass
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.utils import get_tags

from sklearn_pge.spaces.features import MEAN_IMPUTER, Features, sequence, to_dense
from sklearn_pge.spaces.steps import Size, embedding_size
from sklearn_pge.spaces.table import Layout, Table

#: The largest dense matrix, in cells, that is made of a sparse one.
_DENSE_CELLS = 100_000_000


@dataclass(frozen=True)
class Accepts:
    """The input that a step takes."""

    missing: bool = False
    sparse: bool = False
    negative: bool = True
    #: Whether a column may hold nothing but missing values.
    empty: bool = True
    #: Whether it is made of trees, which find curves and interactions by themselves.
    splits: bool = False

    @classmethod
    def of(cls, estimator: Any) -> "Accepts":
        """Read the estimator's tags."""
        tags = get_tags(estimator).input_tags
        boosts = isinstance(
            estimator, HistGradientBoostingClassifier | HistGradientBoostingRegressor
        )
        splits = any(name.endswith(("depth", "num_leaves")) for name in estimator.get_params())
        return cls(tags.allow_nan, tags.sparse, not tags.positive_only, not boosts, splits)

    def takes_missing_of(self, table: Table) -> bool:
        """Whether the table's missing values can be left as they are."""
        return self.missing and (self.empty or table.emptiest < 0.9)


def baseline_steps(features: Features, accepts: Accepts) -> str:
    """Return the fewest steps after which X is input that `accepts` describes."""
    table = features.table
    if table.layout is Layout.SPARSE:
        opening = features.sparse_matrix(impute=table.missing)
        return sequence(opening, densify(features, accepts)) or "none"
    if table.only_text:
        counter = features.counter(word_limit(features, accepts))
        return sequence(features.lone_text(), counter, densify(features, accepts))
    sparse = bool(features.texts) and accepts.sparse
    # Columns that are read anyway also get an imputer, for values missing at prediction.
    impute = (table.missing or not table.numeric) and (
        sparse or not accepts.takes_missing_of(table)
    )
    shift = table.negative and not accepts.negative
    numbers = sequence(MEAN_IMPUTER if impute else "", "MinMaxScaler(clip=True)" if shift else "")
    if table.numeric and not table.dropped("identifier"):
        return numbers or "none"
    text = features.counter(word_limit(features, accepts))
    return features.columns(numbers=numbers, categories="OneHot", text=text, sparse=sparse)


def word_limit(features: Features, accepts: Accepts) -> str:
    """Return the argument, if any, that keeps a vocabulary small enough to be made dense."""
    return "" if accepts.sparse else f"max_features={features.max_words * 5}"


def densify(features: Features, accepts: Accepts) -> str:
    """Return the step, if any, that makes a sparse matrix dense, reducing one that is too large."""
    if accepts.sparse:
        return ""
    size = Size(features.table.n_rows, features.table.n_columns)
    if size.cells > _DENSE_CELLS and embedding_size(size) >= 2:
        return f"TruncatedSVD(n_components={embedding_size(size)})"
    return to_dense(features.draft)
