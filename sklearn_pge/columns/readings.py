"""The readings (types and formats) of a table's columns, and the names of their outputs."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.columns.cells import Reading
from sklearn_pge.columns.dates import DATE_PARTS
from sklearn_pge.columns.inference import complete, holds_numbers, infer
from sklearn_pge.columns.number_reading import number_outputs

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


def given_readings(columns: Any, table: Mapping[str, pd.Series]) -> dict[str, Reading]:
    """Return what `columns` says, as readings, and check that it suits the table."""
    if not table or not len(next(iter(table.values()))):
        raise ValueError("X has no rows or no columns.")
    if not isinstance(columns, Mapping | None):
        raise TypeError(f"columns must be a dict from names to kinds; got {columns!r}.")
    given = {str(name): checked_reading(name, value) for name, value in (columns or {}).items()}
    check_present([name for name in given if "reason" not in given[name]], table)
    return given


def infer_readings(table: Mapping[str, pd.Series], given: dict[str, Reading]) -> dict[str, Reading]:
    """Return the reading of each column, with one warning for all that the user must know."""
    readings, notes = {}, []
    for name, values in table.items():
        with naming_column(name):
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
        warnings.warn("\n".join(notes), UserWarning, stacklevel=stack_level())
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


def checked_reading(name: Any, value: Any) -> Reading:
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


def check_present(names: Iterable[str], table: Mapping[str, Any]) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"X is missing the columns {absent}.")


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read column {name!r}: {error}") from None
