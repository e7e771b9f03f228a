"""A digest of a search's inputs that is the same in every process.

Pickles will not do: they name a function without its code, and depend on the order of sets and on
which equal objects happen to be one object. Journals are found by this digest, so what it reads
must not change between releases.
"""

import copyreg
import dis
import hashlib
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
_ADDERS = ("append", "extend", "update")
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
    state = vars(estimator)
    fitted = sorted(name for name in state if name.endswith("_"))
    settings = [state.get(name) for name in ("_metadata_request", "_sklearn_output_config")]
    parameters = estimator.get_params(deep=False)
    return type(estimator), parameters, {name: state[name] for name in fitted}, repr(settings)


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
    yield from _class(value) if isinstance(value, type) else _function(value)


def _class(cls: type) -> Iterator[Any]:
    yield cls.__bases__
    members = {
        name: getattr(member, "fget", getattr(member, "__func__", member))
        for name, member in vars(cls).items()
    }
    methods = [member for member in members.values() if isinstance(member, FunctionType)]
    scratch = {name for method in methods for name in _written(method.__code__)}
    for name, member in members.items():
        is_value = not name.startswith(("__", "_abc")) and not hasattr(member, "__get__")
        if isinstance(member, FunctionType) or (is_value and name not in scratch):
            yield name, member


def _function(function: FunctionType) -> Iterator[Any]:
    code = function.__code__
    yield code, function.__defaults__, function.__kwdefaults__
    loads = (step for step in _instructions(code) if step.opname == "LOAD_GLOBAL")
    values = {step.argval: function.__globals__.get(step.argval) for step in loads}
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    values |= dict(zip(code.co_freevars, cells, strict=True))
    yield {name: values[name] for name in sorted(set(values) - _written(code))}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _written(code: CodeType) -> set[str]:
    """Names that `code` sets or adds to. They are counters and logs, which differ in each run."""
    steps = list(_instructions(code))
    names = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    for owner, use, after in zip(steps, steps[1:], steps[2:], strict=False):
        adds = use.opname in ("LOAD_METHOD", "LOAD_ATTR") and use.argval in _ADDERS
        sets_item = use.opname == "LOAD_CONST" and after.opname in ("STORE_SUBSCR", "COPY")
        if owner.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR") and (adds or sets_item):
            names.add(owner.argval)
    return names
