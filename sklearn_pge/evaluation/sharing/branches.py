"""Take a FeatureUnion or ColumnTransformer apart, and put it together from fitted branches."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.pipeline import FeatureUnion
from sklearn.utils import _safe_indexing


class Replay:
    """Stands in for a fitted branch, so that scikit-learn itself joins the outputs."""

    def __init__(self, fitted: Any, output: Any, test_output: Any) -> None:
        self.fitted = fitted
        self.output = output
        self.test_output = test_output

    def __sklearn_clone__(self) -> Self:
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return _renamable(self.output)

    def transform(self, X: Any) -> Any:
        return _renamable(self.test_output)

    @property
    def get_feature_names_out(self) -> Any:
        return self.fitted.get_feature_names_out


def _renamable(output: Any) -> Any:
    """ColumnTransformer renames the columns of a frame in place, and the cache holds this one."""
    return copy.copy(output) if hasattr(output, "columns") else output


def separable(step: Any, X: Any) -> bool:
    if step.n_jobs not in (None, 1):  # replays must stay in this process
        return False
    return isinstance(step, FeatureUnion) or (hasattr(X, "shape") and type(step.remainder) is str)


def listed(step: Any, X: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, estimator and columns (None for all) of each branch that has something to fit."""
    for name, branch, *rest in getattr(step, _attribute(step)):
        columns = None if not rest else rest[0](X) if callable(rest[0]) else rest[0]
        if not isinstance(branch, str) and not _selects_nothing(columns):
            yield name, branch, columns


def select(X: Any, columns: Any) -> Any:
    if X is None:
        return None
    if sparse.issparse(X) and X.format not in ("csr", "csc"):
        X = X.tocsr()
    return _safe_indexing(X, columns, axis=1)


def are_plain_arrays(step: Any, outputs: Mapping[str, Replay]) -> bool:
    """Whether joining is just `stacked`, which saves most of the time of a small union."""
    return (
        isinstance(step, FeatureUnion)
        and not step.transformer_weights
        and len(outputs) == len(step.transformer_list) > 0
        and all(type(r.output) is np.ndarray and r.output.ndim == 2 for r in outputs.values())
    )


def stacked(outputs: Mapping[str, Replay]) -> tuple[np.ndarray, np.ndarray | None]:
    tests = [replay.test_output for replay in outputs.values()]
    X = np.hstack([replay.output for replay in outputs.values()])
    return X, None if tests[0] is None else np.hstack(tests)


def replaying(step: Any, outputs: Mapping[str, Replay]) -> Any:
    stand_in = copy.copy(step)
    setattr(stand_in, _attribute(step), _swapped(getattr(step, _attribute(step)), outputs))
    return stand_in


def put_fitted(joined: Any, unfitted: Any, outputs: Mapping[str, Replay]) -> None:
    """Make `joined` what fitting `unfitted` would have given."""
    fitted = {name: replay.fitted for name, replay in outputs.items()}
    if isinstance(joined, FeatureUnion):
        joined.transformer_list = _swapped(joined.transformer_list, fitted)
    else:
        joined.transformers = unfitted.transformers
        joined.transformers_ = _swapped(joined.transformers_, fitted)


def _attribute(step: Any) -> str:
    return "transformer_list" if isinstance(step, FeatureUnion) else "transformers"


def _swapped(entries: list[tuple[Any, ...]], new: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    return [(name, new.get(name, branch), *rest) for name, branch, *rest in entries]


def _selects_nothing(columns: Any) -> bool:
    if isinstance(columns, str) or not hasattr(columns, "__len__"):
        return False
    return all(isinstance(column, bool | np.bool_) and not column for column in columns)
