"""ColumnReader as a scikit-learn transformer."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from raw_tables import messy_frame
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import estimator_checks

from sklearn_pge import ColumnReader

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

FRAME = messy_frame(60)[0]


@estimator_checks.parametrize_with_checks([ColumnReader()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X does not have valid")
@pytest.mark.parametrize(
    "check",
    [
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
    ],
)
def test_checks_of_names_and_output(check):
    getattr(estimator_checks, f"check_{check}")("ColumnReader", ColumnReader())


@pytest.mark.parametrize("X", [FRAME, pl.from_pandas(FRAME)], ids=["pandas", "polars"])
@pytest.mark.parametrize(("output", "library"), [("default", pd), ("pandas", pd), ("polars", pl)])
def test_each_output_setting(X, output, library):
    expected = ColumnReader().fit_transform(FRAME)
    with config_context(transform_output=output):
        found = ColumnReader().fit_transform(X)
    assert isinstance(found, library.DataFrame)
    assert list(found.columns) == list(expected.columns)
    assert_array_equal(found["left_month"], FRAME["joined"].dt.month)


def test_columns_overrule_a_reading():
    X = pd.DataFrame({"zip": [2134, 10001], "due": ["03/04/2021", "05/06/2021"], 7: ["01", "02"]})
    X = X.assign(day=[20210105, 20210206], lap=["5 min", "7 min"], note=["a", "b"], x=[1, 2])
    due = {"kind": "date", "formats": ["%d/%m/%Y"], "parts": ["month", "day_of_year"]}
    columns = {"zip": "category", "due": due, 7: "number", "day": "date", "lap": "duration"}
    found = ColumnReader(columns | {"note": "text", "x": "drop"}).fit_transform(X).iloc[0]
    names = ["zip", "due_month", "due_day_of_year", "7", "day_day", "lap", "note"]
    assert found[names].tolist() == ["2134", 4, 93, 1, 5, 300, "a"]
    assert "x" not in found


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"color": "category"}, "missing the columns.*color"),
        ({"colour": "factor"}, "'colour' must be one of"),
        ({"colour": "number"}, "'colour': holds no numbers"),
        ({"colour": "date"}, "'colour': holds no dates"),
        ({"colour": {"kind": "category", "pool": 3}}, "does not know.*pool"),
        (["colour"], "must be a dict"),
    ],
)
def test_mistakes_in_columns_are_named(columns, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ColumnReader(columns).fit(FRAME)


def test_a_part_never_takes_the_name_of_a_column():
    X = FRAME[["joined"]].assign(joined_month=-np.arange(60))
    found = ColumnReader().fit_transform(X)
    assert_array_equal(found["joined_month"], X["joined_month"])
    assert_array_equal(found["joined_month_"], X["joined"].dt.month)


def test_fixed_readings_read_each_row_alike_whichever_rows_are_fitted():
    X = FRAME.assign(code=np.resize(["a", "A", "01", "1", "NA", None, "b"], 60))
    free = ColumnReader().fit(X)
    fixed = ColumnReader(json.loads(json.dumps(free.readings_)), fixed=True)
    assert fixed.__is_rowwise__()
    assert not free.__is_rowwise__()
    for row in range(7):
        found = clone(fixed).fit(X[row : row + 1]).transform(X)
        assert_frame_equal(found.astype(object), free.transform(X).astype(object))
    with pytest.warns(UserWarning, match=r"fixed without the columns \['new'\]"):
        fixed.fit(X.assign(new=1))


def test_a_dict_may_lack_a_key_but_not_misspell_it():
    reader = ColumnReader().fit(FRAME[["age", "colour"]])
    assert reader.transform([{"colour": "red", " Age": 30}])["age"][0] == 30
    assert np.isnan(reader.transform([{"colour": "red"}])["age"][0])
    with pytest.raises(ValueError, match=r"missing the columns.*age"):
        reader.transform([{"colour": "red", "agee": 30}])


def test_the_input_is_left_alone():
    X = FRAME.set_axis(range(100, 160)).copy()
    found = ColumnReader().fit_transform(X)
    assert found.index.equals(X.index)
    found.iloc[0, 0] = 99.0
    assert_frame_equal(X, FRAME.set_axis(X.index))


def test_the_stored_state_is_plain_and_a_stored_reader_opens():
    state = ColumnReader().fit(FRAME).__getstate__()
    assert state.pop("feature_names_in_").dtype == object
    assert json.loads(json.dumps(state)) == state
    stored = Path(__file__).parents[1] / "stored" / "0.5.0" / "reader.pickle"
    reader, rows, expected = pickle.loads(stored.read_bytes())
    assert reader.transform(rows).to_dict("records") == expected
