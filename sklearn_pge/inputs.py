"""Check what `fit` is given, so that a mistake is named before any trial."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.spaces import as_input

_MANY_VALUES = 20


def checked_data(X: Any, y: Any, task: str | None, *, guessed: bool) -> tuple[Any, Any]:
    """X ready to be split by rows, and y of a plain dtype for a classifier or regressor."""
    X, given = as_input(X), y
    if count_rows(X) == 0:
        raise ValueError("X has no rows: found 0 sample(s).")
    if task is not None:
        y = _as_array(y)
    if y is not None and count_rows(y) != count_rows(X):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {count_rows(y)}."
        )
    if task == "classifier":
        _check_labels(y, guessed=guessed)
    elif task == "regressor" and y.dtype.kind not in "fiu":
        try:
            y = check_array(y, dtype=float, ensure_2d=False, input_name="y")
        except ValueError as error:
            raise ValueError(f"Regression needs numbers as y: {error}") from None
    if task is not None and isinstance(given, pd.Series):  # scorers and steps may use its index
        y = pd.Series(y, index=given.index, name=given.name, dtype=y.dtype)
    return X, y


def checked_metadata(metadata: dict[str, Any], n_rows: int) -> dict[str, Any]:
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if "sample_weight" in metadata:
        weights = check_array(
            metadata["sample_weight"], ensure_2d=False, dtype=float, input_name="sample_weight"
        )
        if weights.ndim != 1 or not weights.any():
            raise ValueError("sample_weight must be one number for each row, and not all zero.")
        metadata["sample_weight"] = weights
    if "groups" in metadata:
        metadata["groups"] = np.asarray(metadata["groups"])
        if pd.isna(metadata["groups"]).any():
            raise ValueError("groups has missing values: each row needs a group.")
    for name in ("sample_weight", "groups"):
        if name in metadata and len(metadata[name]) != n_rows:
            raise ValueError(f"{name} has {len(metadata[name])} values for {n_rows} rows.")
    return metadata


def number_classes(y: Any, task: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The classes of a classifier with one output, and the number of each row's class."""
    if task != "classifier" or y.ndim > 1:
        return None, None
    numbers, classes = pd.factorize(np.asarray(y), sort=True)
    classes = classes.astype(y.dtype)
    if len(alone := classes[np.bincount(numbers) == 1]):
        warnings.warn(
            f"Only one row has the class {_listed(alone)}, so no score says how well that "
            "class is predicted.",
            stacklevel=4,
        )
    return classes, numbers


def _as_array(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("The search requires y to be passed, but the target y is None.")
    # As objects, or numpy would spell a NaN among strings as the class "nan".
    array = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if array.ndim == 0:
        raise ValueError(f"y must be dense, with one value for each row; got {type(y).__name__}.")
    if array.ndim == 2 and array.shape[1] == 1:
        if not hasattr(y, "columns"):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected; it is read as one.",
                DataConversionWarning,
                stacklevel=5,
            )
        array = array.ravel()
    if n_missing := pd.isna(array).sum():
        raise ValueError(f"y contains NaN or other missing values ({n_missing}). Drop those rows.")
    if array.dtype == object:
        array = (
            pd.Series(array.ravel(), dtype=object).infer_objects().to_numpy().reshape(array.shape)
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    if array.dtype.kind == "f" and np.isinf(array).any():
        raise ValueError("y contains infinity. Drop those rows.")
    return array


def _check_labels(y: np.ndarray, *, guessed: bool) -> None:
    if y.dtype == object and pd.api.types.infer_dtype(y.ravel()).startswith("mixed"):
        kinds = sorted({type(label).__name__ for label in y.ravel()})
        if len(kinds) == 1:
            raise ValueError(
                f"Unknown label type: y holds {kinds[0]} objects. Pass a Grammar whose models "
                "take them, such as nlp.knowledge_grammar for Documents."
            )
        raise ValueError(f"Unknown label type: y mixes {kinds}. Convert its labels to one type.")
    counts = pd.Series(y.ravel()).value_counts()
    if guessed and _looks_measured(counts):
        raise ValueError(
            f"y looks like continuous measurements, not classes: it has {len(counts)} different "
            f'numbers in {len(y)} rows. Use GrammarSearchCV("regression"), or say '
            '"classification" if they are classes.'
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that there are many classes, which the user has affirmed
        check_classification_targets(y)
    if len(counts) < 2:
        raise ValueError(
            f"y has only one class, {_listed(counts.index)}: there is nothing to tell apart."
        )


def _looks_measured(counts: pd.Series) -> bool:
    values = np.asarray(pd.to_numeric(counts.index, errors="coerce"), dtype=float)
    if np.isnan(values).any():
        return False
    if (values % 1).any() and counts.index.dtype.kind == "f":
        return True
    # Classes recur, whereas measurements have tails of values that hardly do.
    n_rare = (counts <= 2).sum()
    return bool(n_rare > max(5, len(counts) / 2) or (len(counts) > _MANY_VALUES and n_rare >= 3))


def _listed(labels: Sequence[Any] | np.ndarray) -> str:
    shown = ", ".join(map(repr, np.asarray(labels)[:10].tolist()))
    return shown + (f" and {len(labels) - 10} more" if len(labels) > 10 else "")
