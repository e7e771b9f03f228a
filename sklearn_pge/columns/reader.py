"""The transformer itself. Pickles name this module."""

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.columns.categories import Levels, spelling
from sklearn_pge.columns.cells import NA_TEXTS, Outputs, Reading, as_text, distinct, split_table
from sklearn_pge.columns.dates import DATE_PARTS, date_parts, read_date, times_of
from sklearn_pge.columns.durations import read_duration
from sklearn_pge.columns.inference import complete, holds_numbers, infer
from sklearn_pge.columns.lists import read_tags, read_vector
from sklearn_pge.columns.quantities import check_numbers, number_outputs, read_number

#: The options that a reading of each kind may have. Later releases may add some, but never change
#: what one means, or what its absence means: stored readers consist of them.
_OPTIONS = {
    "number": "units abbreviated decimal thousands ambiguous_up_to bounds strays other",
    "category": "exact codes ambiguous_dates",
    "date": "formats zones parts strays",
    "duration": "zone strays",
    "text": "",
    "tags": "separator",
    "vector": "length",
    "drop": "reason",
}


class ColumnReader(TransformerMixin, BaseEstimator):
    """Turn a raw table into clean, typed columns under your own names.

    A value gives the same output however it is typed or spelled, or an error that names its
    column. The output is a pandas frame: floats for numbers, durations and the parts of dates,
    ``category`` for categories, and strings for text and tags.

    Parameters
    ----------
    columns : dict, default=None
        Overrules the reading of a column, by its name: ``"number"``, ``"category"``, ``"date"``,
        ``"duration"``, ``"text"``, ``"tags"``, ``"vector"`` or ``"drop"``, or a dict like those
        in `readings_`. Columns without names are ``"x0"``, ``"x1"`` and so on.
    fixed : bool, default=False
        Whether `columns` is complete, so that `fit` decides nothing. A search sets this.

    Attributes
    ----------
    readings_ : dict
        For each column of X, a dict with its ``"kind"`` and all else that was decided about it.
    levels_ : dict
        For each column of categories, its levels as training spelled them.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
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
        """Decide how each column is read.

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
                warnings.warn(message, stacklevel=2)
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
        """Read the columns.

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
            with _naming(name):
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
        readings = {name: _checked(name, reading) for name, reading in self.readings_.items()}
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
            if isinstance(X, list | tuple) and table.keys() <= self.readings_.keys():
                # A dict may leave out what is missing, but a key that is misspelled is an error.
                table = dict.fromkeys(self.readings_, pd.Series([None] * len(X))) | dict(table)
            _check_present(self._outputs, table)
            return table
        if len(table) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table)} features, but ColumnReader is expecting "
                f"{self.n_features_in_} features as input. Reshape your data if it is one row."
            )
        if hasattr(self, "feature_names_in_") and len(table) > 1:
            message = "X does not have valid feature names, so its columns are taken by position."
            warnings.warn(message, stacklevel=4)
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


def given_readings(columns: Any, table: Mapping[str, pd.Series]) -> dict[str, Reading]:
    """Return what `columns` says, as readings, and check that it suits the table."""
    if not table or not len(next(iter(table.values()))):
        raise ValueError("X has no rows or no columns.")
    if not isinstance(columns, Mapping | None):
        raise TypeError(f"columns must be a dict from names to kinds; got {columns!r}.")
    given = {str(name): _checked(name, value) for name, value in (columns or {}).items()}
    _check_present([name for name in given if "reason" not in given[name]], table)
    return given


def infer_readings(table: Mapping[str, pd.Series], given: dict[str, Reading]) -> dict[str, Reading]:
    """Return the reading of each column, with one warning for all that the user must know."""
    readings, notes = {}, []
    for name, values in table.items():
        with _naming(name):
            if name in given:
                readings[name] = complete(given[name], values)
            else:
                readings[name], note = infer(name, values)
                notes += [note] if note else []
    if all(reading["kind"] == "drop" for reading in readings.values()):
        for name in [name for name in table if name not in given]:  # there is nothing else to use
            is_constant = readings[name]["reason"] == "constant"
            kind = "number" if holds_numbers(table[name]) else "category" if is_constant else "text"
            readings[name] = {"kind": kind}
    if len(notes) > 10:
        notes[10:] = [f"The like goes for {len(notes) - 10} more columns."]
    identifiers = [name for name in readings if readings[name].get("reason") == "identifier"]
    if identifiers := [name for name in identifiers if name not in given]:
        notes.append(f"Left out as identifiers, since their values do not repeat: {identifiers}.")
    if notes:
        warnings.warn("\n".join(notes), UserWarning, stacklevel=3)
    return readings


def output_columns(readings: dict[str, Reading]) -> dict[str, dict[str, tuple[str, str]]]:
    """For each column in use, the suffix and the kind of each output, by the output's name."""
    taken, columns = set(readings), {}
    for name, reading in readings.items():
        kinds = {"": reading["kind"]}
        if reading["kind"] == "drop":
            continue
        if reading["kind"] == "number":
            kinds = number_outputs(reading)
        elif reading["kind"] == "duration":
            kinds = {"": "number"}
        elif reading["kind"] == "date":
            kinds = {f"_{part}": "number" for part in reading.get("parts", DATE_PARTS)}
        elif reading["kind"] == "vector":
            if "length" not in reading:
                raise ValueError(f'The fixed reading of column {name!r} needs a "length".')
            kinds = {f"_{at}": "number" for at in range(reading["length"])}
        outputs = {}
        for suffix, kind in kinds.items():
            output = name + suffix
            while suffix and output in taken:
                output += "_"
            taken.add(output)
            outputs[output] = suffix, kind
        columns[name] = outputs
    return columns


def _checked(name: Any, value: Any) -> Reading:
    reading = dict(value) if isinstance(value, Mapping) else {"kind": value}
    kind = reading.get("kind")
    if not isinstance(kind, str) or kind not in _OPTIONS:
        raise ValueError(f"The kind of column {name!r} must be one of {[*_OPTIONS]}; got {kind!r}.")
    if len(reading) > 1 and (unknown := reading.keys() - {"kind", *_OPTIONS[kind].split()}):
        raise ValueError(
            f"The reading of column {name!r} has options that this release does not know: "
            f"{sorted(unknown)}. Those of a {kind} are {_OPTIONS[kind].split()}."
        )
    if unknown := set(reading.get("parts", ())) - {*DATE_PARTS, "day_of_year"}:
        raise ValueError(f"Column {name!r} asks for unknown parts of a date: {sorted(unknown)}.")
    return reading


def _check_present(names: Iterable[str], table: Mapping[str, Any]) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"X is missing the columns {absent}.")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read column {name!r}: {error}") from None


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
