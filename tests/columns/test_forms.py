"""The same value gives the same prediction, whatever form the table takes."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_pge import ColumnReader, builtin_grammar

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS = 40


def amounts(rng):
    return (10 ** rng.uniform(0, 6, ROWS)).round(2) * rng.choice([1, -1], ROWS)


def moments(rng):
    return pd.Series(pd.to_datetime(rng.integers(1.5e9, 1.7e9, ROWS), unit="s"))


def written(values, write):
    return list(map(write, values))


COLUMNS = {
    "float": amounts,
    "whole": lambda rng: rng.integers(0, 9, ROWS),
    "flag": lambda rng: rng.random(ROWS) < 0.5,
    "dollars": lambda rng: written(amounts(rng), "${:,.2f}".format),
    "euros": lambda rng: written(amounts(rng), lambda v: f"{v:.2f} €".replace(".", ",")),
    "numerals": lambda rng: amounts(rng).astype(str),
    "codes": lambda rng: rng.choice(["01", "02", "1.10", "2A", "1E3"], ROWS),
    "zip": lambda rng: rng.choice(["02134", "00501", "94110"], ROWS),
    "city": lambda rng: rng.choice(["León", "New York", "Köln", "True"], ROWS),
    "timestamp": moments,
    "zoned": lambda rng: moments(rng).dt.tz_localize("UTC").dt.tz_convert("America/Denver"),
    "day": lambda rng: moments(rng).dt.date,
    "day first": lambda rng: moments(rng).dt.strftime("%d/%m/%Y %H:%M"),
    "compact day": lambda rng: moments(rng).dt.strftime("%Y%m%d"),
    "wait": lambda rng: pd.to_timedelta(rng.integers(0, 5e5, ROWS), unit="s"),
    "vector": lambda rng: rng.normal(size=(ROWS, 2)).round(3).tolist(),
    "tags": lambda rng: [rng.choice(["a", "b c", "é"], 2).tolist() for _ in range(ROWS)],
    "text": lambda rng: [
        " ".join(rng.choice(["so", "good", "bad", "día"], 7)) for _ in range(ROWS)
    ],
}


def csv(frame):
    return io.StringIO(frame.to_csv(index=False))


def records(frame):
    return frame.to_json(orient="records", date_format="iso")


def shouted(frame):
    return pd.read_csv(csv(frame), dtype=str).map(str.upper, na_action="ignore")


FORMS = {
    "frame": lambda frame: frame,
    "csv": lambda frame: pd.read_csv(csv(frame)),
    "csv as strings": lambda frame: pd.read_csv(csv(frame), dtype=str, keep_default_na=False),
    "csv by arrow": lambda frame: pd.read_csv(csv(frame), dtype_backend="pyarrow"),
    "csv by polars": lambda frame: pl.read_csv(csv(frame)),
    "csv in capitals": shouted,
    "json": lambda frame: pd.read_json(io.StringIO(records(frame))),
    "dicts": lambda frame: json.loads(records(frame)),
    "parquet": lambda frame: pd.read_parquet(io.BytesIO(frame.to_parquet())),
    "polars": pl.from_pandas,
}


@settings(derandomize=True, max_examples=20, deadline=None, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=4, max_size=8, unique=True),
    st.sampled_from(["frame", "csv as strings", "parquet", "polars"]),
    st.integers(0, 1000),
)
def test_a_model_fitted_on_one_form_predicts_the_same_on_the_others(names, fitted_on, seed):
    rng = np.random.default_rng(seed)
    if fitted_on == "csv as strings" and "zoned" in names:
        names.remove("zoned")  # offsets name no zone, so JSON's times in UTC are rightly refused
    frame = pd.DataFrame({name: COLUMNS[name](rng) for name in ["city", *names]})
    frame = frame.apply(lambda column: column.mask(rng.random(ROWS) < 0.1 * (seed % 2)))
    X, y = FORMS[fitted_on](frame), rng.normal(size=ROWS)
    model = builtin_grammar(X, y, "regression").build({"Family": "Scaled"}).fit(X, y)
    expected = model.predict(X)
    assert np.ptp(expected) > 0.1
    for name, form in FORMS.items():
        assert_allclose(model.predict(form(frame)), expected, atol=1e-7, err_msg=name)
        for row in rng.choice(ROWS, 2):
            one = model.predict(form(frame[row : row + 1]))
            assert_allclose(one, expected[row], atol=1e-7, err_msg=name)


PIECES = [*"0127.,:-/ $%KMB<+()[]|T", "12", "000", "2021", "Jan", "kg", "days", "PM", "UTC", "年"]
CELLS = st.one_of(
    st.lists(st.sampled_from(PIECES), max_size=7).map("".join),
    st.sampled_from([None, 2.5, 50, True, pd.Timestamp("2021-03-04"), pd.Timedelta(1, "h")]),
)


@settings(derandomize=True, max_examples=150, deadline=None, phases=[Phase.generate])
@given(st.sampled_from([None, *COLUMNS]), st.lists(CELLS, min_size=1, max_size=4))
def test_training_rows_are_always_read_and_alike_one_at_a_time(name, odd_cells):
    cells = [*(COLUMNS[name](np.random.default_rng(0)) if name else ()), *odd_cells]
    X = pd.DataFrame({"a": pd.Series(cells, dtype=object)})
    reader = ColumnReader().fit(X)
    whole = reader.transform(X).astype(object)
    for row in range(len(X) - len(odd_cells), len(X)):
        pd.testing.assert_frame_equal(reader.transform(X[row:][:1]).astype(object), whole[row:][:1])
