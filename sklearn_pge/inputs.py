"""Check what `fit` is given, so that a mistake is named before any trial."""

import secrets
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets, is_multilabel

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.metadata import requests_of
from sklearn_pge.evaluation.problem import Data, Problem
from sklearn_pge.grammar import Grammar
from sklearn_pge.spaces import as_input

_MANY_VALUES = 20
_POSITIVE = {
    "n_iter": Integral,
    "time_budget": Real,
    "trial_timeout": Real,
    "max_latency": Real,
    "memory_limit": Real,
    "ensemble_size": Integral,
}


def check_parameters(given: Mapping[str, Any]) -> None:
    for name, kind in _POSITIVE.items():
        if given[name] is not None and not check_scalar(given[name], name, kind) > 0:
            raise ValueError(f"{name} must be above 0; got {given[name]!r}.")
    check_scalar(given["cache_size"], "cache_size", Real, min_val=0)
    if given["racing"] != "auto" and not isinstance(given["racing"], bool | np.bool_):
        raise TypeError(f"racing must be True, False or 'auto'; got {given['racing']!r}.")
    if given["error_score"] != "raise" and not isinstance(given["error_score"], Real):
        raise ValueError(f"error_score must be 'raise' or a number; got {given['error_score']!r}.")
    callbacks = given["callbacks"]
    if not isinstance(callbacks, list | tuple | None) or not all(map(callable, callbacks or ())):
        raise TypeError("callbacks must be a list of functions that take a trial.")


def as_seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbelow(2**31)
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


def check_with_first_step(grammar: Grammar, data: Data) -> None:
    """Let a step that reads unusual data name a mistake in it, by its row, before any trial."""
    try:
        first = grammar.build({})[0]
    except Exception:
        return  # that candidate's trial reports why
    if hasattr(first, "__check_search_data__"):
        first.__check_search_data__(data.X, data.y)


def check_ensemble(problem: Problem, grammar: Grammar, task: str | None, *, refit: bool) -> None:
    if task not in ("classifier", "regressor") or problem.y.ndim > 1:
        raise ValueError(
            "ensemble_size above 1 needs classifiers or regressors with one output: "
            "other predictions, such as Documents, cannot be averaged."
        )
    if problem.scoring.needs_pipeline or not refit:
        raise ValueError(
            "ensemble_size above 1 needs refit, and scoring that is None, a name or from "
            "make_scorer, since the ensemble is scored from stored predictions."
        )
    if task == "classifier" and not any(hasattr(m, "predict_proba") for m in grammar.models):
        raise ValueError("ensemble_size above 1 needs classifiers that have predict_proba.")


def warn_of_unweighted_scorers(problem: Problem, grammar: Grammar) -> None:
    if "sample_weight" not in problem.metadata:
        return
    scorers: list[Any] = list(problem.scoring.scorers.values())
    if scorers == [None]:
        # A model that cannot be fitted with weights is invalid, and never scored.
        scorers = [
            model
            for model in grammar.models
            if hasattr(model, "score") and "sample_weight" in requests_of(model, "fit")
        ]
    for scorer in scorers:
        if scorer is not None and "sample_weight" not in requests_of(scorer, "score"):
            warnings.warn(
                f"The scoring {scorer} does not support sample_weight, so its scores are "
                "not weighted.",
                stacklevel=stack_level(),
            )


def checked_data(
    X: Any, y: Any, metadata: dict[str, Any], task: str | None, *, guessed: bool
) -> Data:
    """X ready to be split by rows, and y of a plain dtype for a classifier or regressor."""
    X, given, task = as_input(X), y, task if task in ("classifier", "regressor") else None
    if sparse.issparse(y) and task == "classifier" and is_multilabel(y) and not guessed:
        y, task = y.tocsr(), None  # for the models that take their labels so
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
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(given, pd.DataFrame | pd.Series):
        _warn_of_misaligned(X.index, given.index)
    # Scorers and steps may use its index and names.
    if task is not None and isinstance(given, pd.Series):
        y = pd.Series(y, index=given.index, name=given.name, dtype=y.dtype)
    elif task is not None and isinstance(given, pd.DataFrame) and y.ndim == 2:
        y = pd.DataFrame(y, index=given.index, columns=given.columns)
    return Data(X, y, _checked_metadata(metadata, count_rows(X)), *_number_classes(y, task))


def _warn_of_misaligned(of_X: pd.Index, of_y: pd.Index) -> None:
    if not of_X.equals(of_y) and of_X.isin(of_y).all() and of_y.isin(of_X).all():
        warnings.warn(
            "X and y have the same index labels in different orders. They are paired by position, "
            "as everywhere in scikit-learn. To pair them by label, pass y.loc[X.index].",
            stacklevel=stack_level(),
        )


def _checked_metadata(metadata: dict[str, Any], n_rows: int) -> dict[str, Any]:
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


def _number_classes(y: Any, task: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The classes of a classifier with one output, and the number of each row's class."""
    if task != "classifier" or y.ndim > 1:
        return None, None
    numbers, classes = pd.factorize(np.asarray(y), sort=True)
    classes = classes.astype(y.dtype)
    if len(alone := classes[np.bincount(numbers) == 1]):
        warnings.warn(
            f"Only one row has the class {_listed(alone)}, so no score says how well that "
            "class is predicted.",
            stacklevel=stack_level(),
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
                stacklevel=stack_level(),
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
