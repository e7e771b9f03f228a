"""How columns are typed, and what the pipelines then read from them."""

import datetime as dt
import re
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from sklearn_pge.spaces import as_input, builtin_grammar, preprocessing_grammar
from sklearn_pge.spaces.columns import Kind
from sklearn_pge.spaces.table import describe

pytestmark = pytest.mark.filterwarnings("error")

N = 60
NUMBERS = np.arange(N) * 123.5 - 400
DATES = pd.Series(pd.date_range("2021-01-05", periods=N, freq="97h"))
DAYS = DATES.dt.normalize()


def reader(X):
    """The fitted steps that come before a tree, which takes missing values as they are."""
    y = np.arange(len(X), dtype=float)
    grammar = preprocessing_grammar(DecisionTreeRegressor(), "auto", X, y)
    return grammar.build(grammar.starts[0]).fit(X, y)[:-1]


def read(values):
    X = pd.DataFrame({"a": values})
    return reader(X).transform(X)


def kind(values, name="a"):
    return describe(pd.DataFrame({name: values, "other": np.arange(len(values))})).columns[0].kind


def european(number):
    return f"{number:,.1f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "write",
    [
        " {} ".format,
        "{:+e}".format,
        "{:,.2f}".format,
        "${:,.2f}".format,
        "{} €".format,
        "{}%".format,
        "{} kg".format,
        "\xa0{}\xa0".format,
        european,
        lambda number: str(number).replace(".", ","),
        lambda number: Decimal(str(number)),
        lambda number: str(number) if number > 0 else number,
    ],
)
def test_written_numbers_are_read_as_the_numbers(write):
    assert_array_equal(read([write(number) for number in NUMBERS]).ravel(), NUMBERS)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "  ", "?", "N/A", "-", "null", "inf"])
def test_blanks_among_written_numbers_are_missing(blank):
    assert_allclose(read([blank, *map(str, NUMBERS[1:])]).ravel(), [np.nan, *NUMBERS[1:]])


def test_a_stray_word_among_numbers_is_reported():
    with pytest.warns(UserWarning, match=r"'a' is read as numbers.*'ask Ann'"):
        assert_allclose(read(["ask Ann", *map(str, NUMBERS[1:])]).ravel(), [np.nan, *NUMBERS[1:]])


def test_thousands_of_numbers_are_not_categories_in_silence():
    values = [str(i // 2) if i % 3 else f"code{i}" for i in range(6000)]
    with pytest.warns(UserWarning, match="'a' holds many numbers"):
        builtin_grammar(pd.DataFrame({"a": values}), np.arange(6000), "regression")


def test_true_numbers_keep_their_point_where_commas_were_fitted():
    fitted = reader(pd.DataFrame({"a": [european(number) for number in NUMBERS]}))
    assert fitted.transform(pd.DataFrame({"a": [3.5, "1.000,5"]})).tolist() == [[3.5], [1000.5]]


def test_a_decimal_comma_is_not_taken_for_a_thousands_separator():
    fitted = reader(pd.DataFrame({"a": [f"{number:,.2f}" for number in NUMBERS]}))
    with pytest.raises(ValueError, match="1,5"):
        fitted.transform(pd.DataFrame({"a": ["1,5"]}))


def test_an_unreadable_value_at_prediction_is_an_error():
    fitted = reader(pd.DataFrame({"a": NUMBERS.astype(str), "b": DAYS.dt.strftime("%d/%m/%Y")}))
    with pytest.raises(ValueError, match="twelve"):
        fitted.transform(pd.DataFrame({"a": ["twelve"], "b": ["25/12/2021"]}))
    with pytest.raises(ValueError, match="12/25/2021"):
        fitted.transform(pd.DataFrame({"a": ["12"], "b": ["12/25/2021"]}))


def test_a_date_gives_its_parts():
    X = pd.DataFrame({"when": DATES})
    fitted = reader(X)
    row = fitted.transform(pd.DataFrame({"when": [pd.Timestamp("1971-01-02 06:00"), pd.NaT]}))
    assert_array_equal(row, [[366.25, 1971, 1, 2, 5, 6], [np.nan] * 6])
    assert fitted.get_feature_names_out()[2] == "numbers__month__when"


@pytest.mark.parametrize(
    ("dates", "date_format"),
    [
        (DAYS, "%Y-%m-%d"),
        (DAYS, " %Y/%m/%d "),
        (DAYS, "%m/%d/%Y"),
        (DAYS, "%d/%m/%Y"),
        (DAYS, "%d.%m.%y"),
        (DAYS, "%d %b %Y"),
        (DAYS, "%B %d, %Y"),
        (DAYS, "%d-%b-%y"),
        (DATES, "%Y-%m-%dT%H:%M:%SZ"),
        (DATES, "%Y-%m-%d %H:%M:%S+00:00"),
        (DATES, "%d/%m/%Y %H:%M"),
        (DATES, "%m/%d/%Y %I:%M:%S %p"),
        (DATES, "%a, %d %b %Y %H:%M:%S GMT"),
    ],
)
def test_written_dates_are_read_as_the_dates(dates, date_format):
    written = dates.dt.strftime(date_format).mask(dates.index == 3).mask(dates.index == 4, "n/a")
    assert_array_equal(read(written), read(dates.mask(dates.index.isin([3, 4]))))


def test_every_dtype_of_date_is_read_alike():
    expected = read(DAYS)
    assert_array_equal(read(DAYS.dt.date), expected)
    assert_array_equal(read(DAYS.dt.to_period("D")), expected)
    assert_array_equal(read(DAYS.astype("timestamp[us][pyarrow]")), expected)
    assert_array_equal(read(DAYS.dt.date.astype("date32[pyarrow]")), expected)
    assert_array_equal(read(DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")), expected)
    X = pl.DataFrame({"a": DAYS.dt.date.tolist()})
    assert_array_equal(reader(X).transform(X), expected)


def test_durations_and_times_of_day():
    assert_array_equal(read(pd.to_timedelta([1, None, 3], unit="min")), [[60], [np.nan], [180]])
    hours = np.arange(N) % 24
    assert_array_equal(read([dt.time(hour, 30) for hour in hours])[:, -1], hours)


def test_ambiguous_dates_are_not_guessed():
    values = [f"{day:02}/{month:02}/2020" for day in range(1, 13) for month in (1, 2)] * 3
    with pytest.warns(UserWarning, match="'a' holds dates .* day and month are ambiguous"):
        assert read(values).shape[1] == 24


def test_one_late_row_settles_day_and_month():
    values = [f"{1 + i % 12}/{1 + i % 11}/2020" for i in range(20_000)] + ["13/1/2020"]
    assert read(values)[11, 2:4].tolist() == [1, 12]


def test_dates_in_both_orders_are_reported():
    values = [*DAYS.dt.strftime("%d/%m/%Y"), "12/25/2021"] * 2
    with pytest.warns(UserWarning, match="no one format reads all"):
        read(values)


def test_categories_do_not_depend_on_spelling_or_dtype():
    fitted = reader(pd.DataFrame({"a": ["1", "2", "3+", None] * 5}))
    expected = fitted.transform(pd.DataFrame({"a": ["1", None]}))
    assert expected.sum(axis=1).tolist() == [1, 1]
    for values in ([" 1 ", ""], [1.0, np.nan], pd.array([1, None]), pd.Categorical([1, None])):
        assert_array_equal(fitted.transform(pd.DataFrame({"a": values})), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["red", "dark blue", "green"] * 20, Kind.CATEGORY),
        (["Some college, no degree", "High school or less"] * 30, Kind.CATEGORY),
        (["a", 1, 2.5, None, True] * 12, Kind.CATEGORY),
        (pd.Categorical([1, 2, 3] * 20), Kind.CATEGORY),
        (["yes", None] * 30, Kind.CATEGORY),
        ([True, False, None] * 20, Kind.NUMBER),
        ([f"the parcel came {i} days late" for i in range(N)], Kind.TEXT),
        ([f"包裹晚了{i}天才送到我家" for i in range(N)], Kind.TEXT),
        ([f"u-{i:x}" for i in range(N)], Kind.IDENTIFIER),
        ([f"u-{i % 30_000:x}" for i in range(90_000)], Kind.CATEGORY),
        (["same"] * N, Kind.EMPTY),
        ([7] * N, Kind.EMPTY),
        ([None] * N, Kind.EMPTY),
        ([np.nan] * N, Kind.EMPTY),
    ],
)
def test_kinds(values, expected):
    assert kind(values) is expected


@pytest.mark.parametrize("name", ["id", "PassengerId", "user_id", "Row ID", "Unnamed: 0"])
def test_whole_numbers_identify_rows_only_under_such_a_name(name):
    assert kind(np.arange(N), name) is Kind.IDENTIFIER
    assert kind(np.arange(N) // 2, name) is Kind.NUMBER
    assert {kind(np.arange(N), other) for other in ("year", "paid", "humid")} == {Kind.NUMBER}


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.text(max_size=40), min_size=3, max_size=3, unique=True))
def test_column_names_stay_text(names):
    columns = [NUMBERS, ["a", "b"] * (N // 2), [f"note number {i} here" for i in range(N)]]
    X = pd.DataFrame(dict(zip(names, columns, strict=True)))
    grammar = preprocessing_grammar(Ridge(), "auto", X, NUMBERS)
    transformer = grammar.build(grammar.starts[0])[0]
    assert [picked for _, _, picked in transformer.transformers] == [
        names[:1],
        names[1:2],
        names[2],
    ]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]] * 4, columns=["a", "a"]), "several columns named 'a'"),
        (pd.DataFrame(index=range(4)), "no columns"),
        (np.arange(4.0), "Reshape your data"),
        (np.zeros((4, 2, 2)), "dim 3"),
        (np.ones((4, 2)) * 1j, "Complex"),
        (pd.DataFrame({"z": np.ones(4) * 1j}), "column 'z'"),
        ([[1, 2], [1], [1, 2], [1, 2]], "equal length"),
        (sparse.csr_array(np.full((4, 2), np.inf)), "infinity"),
        ("data.csv", "got str"),
        (pl.LazyFrame({"a": [1, 2, 3, 4]}), "Collect it"),
    ],
)
def test_unreadable_input_is_refused(X, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        builtin_grammar(X, [0, 1, 0, 1], "classification")


def test_as_input_changes_only_what_has_no_rows_to_pick():
    for X in (pd.DataFrame({0: [1]}), pl.DataFrame({"a": [1]}), np.eye(2), ["a text"]):
        assert as_input(X) is X
    assert as_input(sparse.coo_array(np.eye(2))).format == "csr"


def test_a_long_table_is_typed_quickly():
    X = np.random.default_rng(0).random((200_000, 50))
    frame = pd.DataFrame(X).add_prefix("c").assign(colour=["red", "blue"] * 100_000)
    start = time.process_time()
    describe(X)
    describe(frame)
    assert time.process_time() - start < 1
