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
        lambda number: f"{number}{' ' if number > 0 else ''}kg",
        "{}°C".format,
        "{} km/h".format,
        lambda number: f"{number:,}".replace(",", "'"),
        lambda number: f"{number:,}".replace(",", " "),
        lambda number: european(number).replace(".", "\u202f") + "\xa0€",
        lambda number: str(number).replace("-", "\u2212"),
        lambda number: f"(${-number:,.2f})" if number < 0 else f"${number:,.2f}",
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


def test_thousands_with_points_or_in_lakhs():
    euros = ["950 €", "1.200 €", "80 €", "12.500 €", "7 €", "3.001 €"]
    assert read(euros).ravel().tolist() == [950, 1200, 80, 12500, 7, 3001]
    assert read(["1.200", "12.500", "3.001", "0"]).ravel().tolist() == [1.2, 12.5, 3.001, 0]
    assert read(["12,34,567.5", "1,200", "5"]).ravel().tolist() == [1234567.5, 1200, 5]


@pytest.mark.parametrize(
    "write",
    [
        "USD {}".format,
        "R$ {:.0f}".format,
        lambda n: f"{'$' if n > 3000 else '¥'}{n:.0f}",
        lambda n: f"{n} {'kg' if n > 2000 else 'lb'}",
    ],
)
def test_numbers_in_an_unknown_notation_are_not_lost_in_silence(write):
    X = pd.DataFrame({"a": [write(number + 400) for number in NUMBERS], "b": NUMBERS})
    with pytest.warns(UserWarning, match="'a' looks like numbers"):
        builtin_grammar(X, NUMBERS, "regression")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (DAYS.dt.strftime("%y-%m-%d"), "place of the year"),
        (pd.date_range("1950-01-20", periods=N, freq="300D").strftime("%m/%d/%y"), "century"),
    ],
)
def test_two_digit_years_are_not_guessed(written, cause):
    X = pd.DataFrame({"a": written, "b": NUMBERS})
    assert kind(written) is not Kind.DATE
    with pytest.warns(UserWarning, match=f"'a' holds dates.*{cause} is ambiguous"):
        builtin_grammar(X, NUMBERS, "regression")


@pytest.mark.parametrize("written", ["%m/%Y", "%m-%Y", "%Y/%m"])
def test_months_are_read_like_clean_dates(written):
    months = pd.date_range("2015-01-01", periods=N, freq="MS")
    assert_array_equal(read(months.strftime(written)), read(months))
    unpadded = [f"{month.month}/{month.year}" for month in months]
    assert_array_equal(read(unpadded), read(months))


def test_months_in_two_formats_are_reported():
    months = pd.date_range("2015-01-01", periods=N, freq="MS").strftime("%m/%Y")
    with pytest.warns(UserWarning, match="no one format reads all"):
        read([*months[2:], "01-2022", "2022/03"])


def test_words_that_begin_like_months_are_plain_categories():
    assert read([f"Market {10 + row % 20}" for row in range(N)]).shape[1] == 20


def test_seasons_are_no_months():
    assert kind([f"{year}/{year - 1999:02}" for year in range(2001, 2012)] * 5) is Kind.CATEGORY


@pytest.mark.parametrize("written", ["%b-%y", "%y-%b", "%B %y"])
def test_a_month_with_a_short_number_is_reported(written):
    months = pd.date_range("2015-01-01", periods=N, freq="MS").strftime(written)
    with pytest.warns(UserWarning, match="'a' holds dates .* may be a day or a year"):
        builtin_grammar(pd.DataFrame({"a": months, "b": NUMBERS}), NUMBERS, "regression")


def test_case_numbers_with_a_year_are_no_months():
    cases = [f"{number}/2020" for number in range(1, 31)] * 2
    assert read(cases).shape[1] == 30


def test_an_identifier_held_as_text_is_left_out_too():
    digits = [f"{number:05}" for number in range(N)]
    assert kind(digits, "user_id") is Kind.IDENTIFIER
    assert kind(digits, "amount") is Kind.NUMBER


@pytest.mark.parametrize("values", [NUMBERS > 0, np.where(NUMBERS > 0, NUMBERS, np.nan)])
def test_sparse_columns_are_read_like_dense_ones(values):
    X = pd.DataFrame({"a": pd.arrays.SparseArray(values), "b": NUMBERS})
    fitted = reader(X)
    assert_array_equal(fitted.transform(X), np.column_stack([values, NUMBERS]))
    assert [name[-1] for name in fitted.get_feature_names_out()] == ["a", "b"]


def test_a_polars_struct_is_named():
    with pytest.raises(ValueError, match="'point' holds several values"):
        describe(pl.DataFrame({"point": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}))


def test_a_few_prices_with_the_currency_last_are_not_all_missing():
    assert read(["5 €", "10 €", "7.5 €"]).ravel().tolist() == [5, 10, 7.5]


@pytest.mark.parametrize("code", ["E{}.9", "10.0.0.{}"])
def test_codes_with_points_are_categories_without_a_warning(code):
    X = pd.DataFrame({"a": [code.format(number % 30) for number in range(N)], "b": NUMBERS})
    assert "Categories: 'a'" in str(builtin_grammar(X, NUMBERS, "regression"))
