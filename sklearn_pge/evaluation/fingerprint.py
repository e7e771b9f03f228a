"""A digest of a search's inputs that is the same in every process.

Pickles will not do: they name a function without its code, and depend on the order of sets and on
which equal objects happen to be one object. Journals are found by this digest, so what it reads
must not change between releases.
"""

import copyreg
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

# Installed code is known by its name and its package's version; the user's own, by what it does.
_LIBRARIES = {"sklearn", "imblearn", "numpy", "scipy", "pandas", "sklearn_pge"}
_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...))


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    _feed(value, digest, set())
    return digest.hexdigest()


def _feed(value: Any, digest: Any, open_ids: set[int]) -> None:
    if type(value) in _PLAIN:
        digest.update(f"{value!a},".encode())
    elif isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif type(value) is list and set(map(type, value)) <= set(_PLAIN):
        digest.update(f"{value!a},".encode())
    elif id(value) in open_ids:
        digest.update(b"...")
    else:
        open_ids.add(id(value))
        digest.update(f"{type(value).__name__}(".encode())
        for part in _parts(value):
            _feed(part, digest, open_ids)
        digest.update(b")")
        open_ids.remove(id(value))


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
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, type | FunctionType):
        return _definition(value)
    if hasattr(value, "get_params") and hasattr(value, "fit"):
        return _estimator(value)
    return _state(value)


def _estimator(estimator: Any) -> tuple[Any, ...]:
    # What a plain estimator has fitted is lost in `clone`, but a frozen one keeps it.
    is_frozen = type(estimator).__name__ == "FrozenEstimator"
    parameters = estimator.get_params(deep=False)
    state = vars(estimator.estimator) if is_frozen else None
    settings = [
        getattr(estimator, n, None) for n in ("_metadata_request", "_sklearn_output_config")
    ]
    return type(estimator), parameters, state, repr(settings)


def _state(value: Any) -> Any:
    try:
        reducer: Any = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except TypeError:  # locks, files and the like, which decide no score
        return (type(value),)
    if isinstance(reduced, str):
        return (reduced,)
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _definition(value: Any) -> Iterator[Any]:
    yield value.__qualname__
    package = str(value.__module__).partition(".")[0]
    module = sys.modules.get(package)
    is_installed = "site-packages" in (getattr(module, "__file__", None) or "")
    if package in _LIBRARIES or package in sys.stdlib_module_names or is_installed:
        yield package, None if package == "sklearn_pge" else getattr(module, "__version__", None)
        if "<locals>" not in value.__qualname__ or isinstance(value, type):
            return
    if isinstance(value, type):
        yield value.__bases__
        for name, member in vars(value).items():
            method = inspect.unwrap(getattr(member, "fget", getattr(member, "__func__", member)))
            if isinstance(method, FunctionType):
                yield name, method.__code__, method.__defaults__, method.__kwdefaults__
        return
    yield value.__code__, value.__defaults__, value.__kwdefaults__
    yield [cell.cell_contents for cell in value.__closure__ or ()]
    yield {n: value.__globals__.get(n) for n in sorted(_globals_read(value.__code__))}


def _globals_read(code: CodeType) -> set[str]:
    """The globals that `code` depends on. One that it also sets is its own scratch space."""
    instructions = list(dis.get_instructions(code))
    names = {i.argval for i in instructions if i.opname == "LOAD_GLOBAL"}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _globals_read(constant)
    return names - {i.argval for i in instructions if i.opname == "STORE_GLOBAL"}
