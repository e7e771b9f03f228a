"""The ColumnReader transformer. Pickles name this module."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.columns.categories import Levels, spelling
from sklearn_pge.columns.cells import NA_TEXTS, Outputs, Reading, as_text, distinct, split_table
from sklearn_pge.columns.dates import date_parts, read_date, times_of
from sklearn_pge.columns.durations import read_duration
from sklearn_pge.columns.inference import holds_numbers
from sklearn_pge.columns.lists import read_tags, read_vector
from sklearn_pge.columns.number_reading import check_numbers, read_number
from sklearn_pge.columns.readings import (
    check_present,
    checked_reading,
    given_readings,
    infer_readings,
    naming_column,
    output_columns,
)


class ColumnReader(TransformerMixin, BaseEstimator):
    """Detect the type of each column of a raw table, and parse its values.

    It reads prices, percentages and dates that are held as strings, tells categories from free
    text, and drops constant and ID columns. The output is a pandas DataFrame with your column
    names: floats for numbers, durations and the parts of dates, ``category`` for categories, and
    strings for text and tags. A value gives the same output in any dtype or spelling, or an error
    that names its column.

    Parameters
    ----------
    columns : dict, default=None
        The type of a column, in place of the detected one: ``"number"``, ``"category"``,
        ``"date"``, ``"duration"``, ``"text"``, ``"tags"``, ``"vector"`` or ``"drop"``, or a dict
        like those in `readings_`. The keys are column names, or ``"x0"``, ``"x1"`` and so on
        where X has none.
    fixed : bool, default=False
        Whether `columns` is complete, so that `fit` detects nothing. A search sets this.

    Attributes
    ----------
    readings_ : dict
        For each column of X, a dict with its type, under ``"kind"``, and its format or units.
    levels_ : dict
        For each categorical column, its categories as the training data spelled them.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, where X has names.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_pge import ColumnReader
    >>> orders = pd.DataFrame({"price": ["$1,200.50", "$80"], "shop": ["01", "2A"]})
    >>> reader = ColumnReader().fit(orders)
    >>> reader.readings_
    {'price': {'kind': 'number', 'units': ['$']}, 'shop': {'kind': 'category'}}
    >>> reader.transform([{"price": "$1.5K", "shop": 1}])
        price shop
    0  1500.0   01
    """

    def __init__(self, columns: Mapping[Any, str | Reading] | None = None, *, fixed: bool = False):
        self.columns = columns
        self.fixed = fixed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Detect the type and format of each column.

        Parameters
        ----------
        X : frame, array, list of rows, list of dicts or list of texts
        y : None
            Ignored.

        Returns
        -------
        self
        """
        table, named = split_table(X)
        given = given_readings(self.columns, table)
        if not self.fixed:
            self.readings_ = infer_readings(table, given)
        else:
            self.readings_ = {name: given.get(name, {"kind": "drop"}) for name in table}
            if new := [name for name in table if name not in given]:
                message = f"The readings were fixed without the columns {new}, which are left out."
                warnings.warn(message, stacklevel=stack_level())
        self.levels_ = {
            name: sorted(set(map(spelling, distinct(table[name])[1])))
            for name, reading in self.readings_.items()
            if reading["kind"] == "category"
        }
        self.n_features_in_ = len(table)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(list(table), object)
        self._prepare()
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Parse the columns.

        Parameters
        ----------
        X : frame, array, list of rows, list of dicts or list of texts
            It need not be of the same form as in `fit`. Columns are found by name where both have
            names, and else by position.

        Returns
        -------
        DataFrame of shape (n_samples, n_features_out)
        """
        check_is_fitted(self)
        table = self._aligned(X)
        columns = {}
        for name, outputs in self._outputs.items():
            with naming_column(name):
                found = self._read(name, table[name])
            for output, (suffix, kind) in outputs.items():
                columns[output] = _typed(found[suffix], kind)
        n_rows = len(next(iter(table.values())))
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(n_rows)
        return _frame(columns, index)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the columns seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        if input_features is not None:
            if not np.array_equal(
                input_features, getattr(self, "feature_names_in_", input_features)
            ):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
        return np.array([name for outputs in self._outputs.values() for name in outputs], object)

    def __is_rowwise__(self) -> bool:
        """Whether rows of one table are read alike, whichever of them the reader is fitted on.

        Only the numbering of "codes" may differ. It keeps their order, so no encoder can tell.
        """
        return bool(self.fixed)

    def __sklearn_clone__(self) -> Self:
        # Readings are never changed in place, and a deep copy of thousands is slow.
        twin = type(self)(**self.get_params(deep=False))
        for name in vars(self).keys() & {"_sklearn_output_config", "_metadata_request"}:
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Only the parameters and the public attributes are stored. The rest follows from them."""
        return {k: v for k, v in vars(self).items() if k not in ("_outputs", "_levels", "_dtypes")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "readings_" in state:
            self._prepare()

    def _prepare(self) -> None:
        readings = {
            name: checked_reading(name, reading) for name, reading in self.readings_.items()
        }
        self._outputs = output_columns(readings)
        self._levels = {name: Levels(found, readings[name]) for name, found in self.levels_.items()}
        self._dtypes = {
            name: _category_dtype(levels)
            for name, levels in self.levels_.items()
            if not readings[name].get("codes")
        }

    def _aligned(self, X: Any) -> Mapping[str, pd.Series]:
        """The columns of X, under the names that they had in `fit`."""
        table, named = split_table(X)
        if named and hasattr(self, "feature_names_in_"):
            if not table.keys() >= self._outputs.keys():
                table = _with_names_of(self.readings_, table)
            if isinstance(X, list | tuple) and table.keys() <= self.readings_.keys():
                # A dict may leave out what is missing, but a key that is misspelled is an error.
                table = dict.fromkeys(self.readings_, pd.Series([None] * len(X))) | dict(table)
            check_present(self._outputs, table)
            return table
        if len(table) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table)} features, but ColumnReader is expecting "
                f"{self.n_features_in_} features as input. Reshape your data if it is one row."
            )
        if hasattr(self, "feature_names_in_") and len(table) > 1:
            message = "X does not have valid feature names, so its columns are taken by position."
            warnings.warn(message, stacklevel=stack_level())
        return dict(zip(self.readings_, table.values(), strict=True))

    def _read(self, name: str, values: pd.Series) -> Outputs:
        reading = self.readings_[name]
        kind = reading["kind"]
        if holds_numbers(values) and kind == "number" and len(self._outputs[name]) == 1:
            return {"": check_numbers(values.to_numpy(dtype=float, na_value=np.nan), reading)}
        if kind == "date" and values.dtype.kind == "M":
            return date_parts(times_of(values), reading)
        if kind == "duration" and values.dtype.kind == "m":
            return {"": pd.TimedeltaIndex(values).total_seconds().to_numpy().round(6)}
        codes, cells = distinct(values)
        if kind == "category":
            if holds_numbers(values):
                self._levels[name].check_numbers(cells)
            return {"": self._read_category(name, codes, cells)}
        found = _READERS[kind](cells, reading)
        return {suffix: found[suffix][codes] for suffix, _ in self._outputs[name].values()}

    def _read_category(self, name: str, codes: np.ndarray, cells: list[Any]) -> Any:
        levels = self._levels[name]
        found = list(map(levels.find, cells))
        if self.readings_[name].get("codes"):
            return np.array([levels.places.get(x, -1) if x else np.nan for x in found], float)[
                codes
            ]
        dtype, places = self._dtypes[name], levels.places
        if unseen := sorted(set(found).difference(places, [""])):
            places = places | {level: at for at, level in enumerate(unseen, len(places))}
            dtype = _category_dtype(list(places))
        skipped = "" in levels.places  # it sorts first, and is no category
        numbers = np.array([places[level] - skipped if level else -1 for level in found], int)
        return pd.Categorical.from_codes(numbers[codes], dtype=dtype, validate=False)


def _with_names_of(known: Iterable[str], table: Mapping[str, Any]) -> dict[str, Any]:
    """Rename each column whose name differs from just one known name, in case or spaces only."""
    names = defaultdict(list)
    for name in known:
        names[as_text(name).casefold()].append(name)
    renamed = {}
    for name, values in table.items():
        like = names[as_text(name).casefold()]
        is_free = len(like) == 1 and like[0] not in table and like[0] not in renamed
        renamed[like[0] if is_free else name] = values
    return renamed


def _read_text(cells: list[Any], reading: Reading) -> Outputs:
    texts = [
        "" if len(text) < 5 and text.lower() in NA_TEXTS else text for text in map(as_text, cells)
    ]
    return {"": np.array(texts, object)}


def _category_dtype(levels: list[str]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index([level for level in levels if level], dtype=object))


def _typed(values: Any, kind: str) -> Any:
    if kind == "category" and values.dtype == object:
        return pd.Categorical(values, dtype=_category_dtype(sorted(set(values) - {None})))
    return values


def _frame(columns: dict[str, Any], index: pd.Index) -> pd.DataFrame:
    """Strings stay objects, since each step that follows would convert them back."""
    return pd.DataFrame(
        {
            name: pd.Series(values, index, object, copy=False) if values.dtype == object else values
            for name, values in columns.items()
        },
        index=index,
    )


_READERS = {
    "number": read_number,
    "date": read_date,
    "duration": read_duration,
    "text": _read_text,
    "tags": read_tags,
    "vector": read_vector,
}
