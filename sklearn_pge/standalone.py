"""Save a pipeline so that it loads where this package is not installed."""

import io
import os
import threading
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from sklearn_pge import columns

_REGISTRY_LOCK = threading.Lock()  # cloudpickle has one registry for the whole process


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        module = (value.__module__ or "") if isinstance(value, type | FunctionType) else ""
        if module.partition(".")[0] == "sklearn_pge" and not module.startswith(columns.__name__):
            raise TypeError(
                f"{value.__name__} needs sklearn_pge. save_standalone takes a pipeline for tables "
                "or text, such as search.best_estimator_. Save anything else with joblib.dump."
            )
        return super().reducer_override(value)


def save_standalone(pipeline: Any, path: str | os.PathLike[str]) -> None:
    """Write a pipeline that ``joblib.load`` opens where `sklearn_pge` is not installed.

    The file holds the code of `ColumnReader`, so loading it needs the same minor version of Python.
    Like any pickle, it also needs the same version of scikit-learn.

    Parameters
    ----------
    pipeline : estimator
        A pipeline or an ensemble for tables or text, such as ``search.best_estimator_``.
    path : str or path
        The file to write.

    Examples
    --------
    >>> import joblib, pathlib, tempfile
    >>> from sklearn_pge import ColumnReader, save_standalone
    >>> reader = ColumnReader().fit([{"price": "$5"}, {"price": "$7.50"}])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_standalone(reader, path := pathlib.Path(folder, "reader.joblib"))
    ...     joblib.load(path).transform([{"price": "$1,200"}])
        price
    0  1200.0
    """
    stream = io.BytesIO()
    with _REGISTRY_LOCK:
        cloudpickle.register_pickle_by_value(columns)
        try:
            _Pickler(stream).dump(pipeline)
        finally:
            cloudpickle.unregister_pickle_by_value(columns)
    Path(path).expanduser().write_bytes(stream.getvalue())
