"""A digest of a search's inputs that is the same in every process.

Pickles will not do: they depend on the order of sets, and on which equal objects happen to be one
object. Journals are found by this digest, so what it reads must not change between releases.
Code counts only by its name. Whether it still does the same is seen by running it.
"""

import copyreg
import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.workers.pools import Pool
from sklearn_pge.grammar import Grammar
from sklearn_pge.strategies import Strategy

_LIBRARIES = ("sklearn", "imblearn", "numpy", "scipy", "pandas", "sklearn_pge")
_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...))


class Call(NamedTuple):
    """The call of `fit` whose journal is sought."""

    space: Any  # as the user gave it
    grammar: Grammar
    task: str | None  # where the grammar is a built-in one
    strategy: Strategy
    cv: Any
    scoring: Any
    seed: int | None
    problem: Callable[[int], Problem]  # for a seed
    open_pool: Callable[[Problem], Pool]
    deadline: float


def fingerprint(value: Any, *, with_versions: bool = False) -> str:
    return _Digest(with_versions).feed(value).hash.hexdigest()


def unversioned_code(value: Any) -> set[str]:
    """The classes and functions in `value` that can change while `library_versions` does not."""
    return _Digest(with_versions=False).feed(value).unversioned


def library_versions() -> list[str]:
    return [sys.modules[name].__version__ for name in _LIBRARIES if name != "imblearn"]


class _Digest:
    def __init__(self, with_versions: bool) -> None:
        self.hash = hashlib.sha256()
        self.unversioned: set[str] = set()
        self._with_versions = with_versions
        self._open: set[int] = set()

    def feed(self, value: Any) -> "_Digest":
        if type(value) in _PLAIN or (type(value) is list and set(map(type, value)) <= set(_PLAIN)):
            self.hash.update(f"{value!a},".encode())
        elif isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
            self.hash.update(f"{value.dtype}{value.shape}".encode())
            self.hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif id(value) in self._open:
            self.hash.update(b"...")
        else:
            self._open.add(id(value))
            self.hash.update(f"{type(value).__name__}(".encode())
            is_code = isinstance(value, type | FunctionType)
            for part in self._name(value) if is_code else _parts(value):
                self.feed(part)
            self.hash.update(b")")
            self._open.remove(id(value))
        return self

    def _name(self, code: Any) -> Iterator[Any]:
        yield code.__qualname__
        package = str(code.__module__).partition(".")[0]
        is_known = package in _LIBRARIES or package in sys.stdlib_module_names
        if not is_known or code is FrozenEstimator:
            self.unversioned.add(code.__qualname__)
        if is_known and self._with_versions:
            version = getattr(sys.modules[package], "__version__", None)
            yield package, None if package == "sklearn_pge" else version


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, np.ndarray):
        return value.shape, value.ravel().tolist()
    if sparse.issparse(value):
        rows = value.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    if isinstance(value, pd.DataFrame):
        return value.items()
    if isinstance(value, pd.Series):
        categories = value.cat.categories.tolist() if value.dtype == "category" else None
        return str(value.dtype), categories, value.to_numpy()
    if nw.dependencies.is_into_dataframe(value):
        return ((c.name, c.to_native()) for c in nw.from_native(value).iter_columns())
    if nw.dependencies.is_into_series(value):
        series = nw.from_native(value, series_only=True)
        return str(series.dtype), series.to_numpy()
    if isinstance(value, ModuleType):
        return (value.__name__,)
    if value is check_random_state(None):  # the global one, which scipy's distributions hold
        return ()
    if isinstance(value, Grammar):
        return value.rules, value.namespace, value.max_depth, value.starts
    if hasattr(value, "get_params") and hasattr(value, "fit"):
        return _estimator(value)
    return _state(value)


def _estimator(estimator: Any) -> tuple[Any, ...]:
    state = vars(estimator)
    fitted = sorted(name for name in state if name.endswith("_"))
    settings = [state.get(name) for name in ("_metadata_request", "_sklearn_output_config")]
    parameters = estimator.get_params(deep=False)
    return type(estimator), parameters, {name: state[name] for name in fitted}, repr(settings)


def _state(value: Any) -> Any:
    try:
        reducer: Any = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, NotImplementedError):  # locks, files and the like, which decide no score
        return (type(value),)
    if isinstance(reduced, str):  # a function in a wrapper, such as lru_cache's
        return (reduced, value.__wrapped__) if hasattr(value, "__wrapped__") else (reduced,)
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
