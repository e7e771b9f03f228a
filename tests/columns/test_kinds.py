"""How each kind of column is recognised, and the values that it gives."""

# ruff: noqa: RUF001

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_pge import ColumnReader

pytestmark = pytest.mark.filterwarnings("error", "ignore:Left out")

N = 60
NUMBERS = np.arange(N) * 123.5 - 400
DATES = pd.Series(pd.date_range("2021-01-05", periods=N, freq="5821min"))
DAYS = DATES.dt.normalize()
ARABIC = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")


def fitted(values):
    return ColumnReader().fit(pd.DataFrame({"a": values}))


def read(values, given=None):
    frame = pd.DataFrame({"a": values if given is None else given})
    return fitted(values).transform(frame).to_numpy().squeeze()


def kind(values, name="a"):
    reader = ColumnReader().fit(pd.DataFrame({name: values, "other": np.arange(len(values))}))
    return reader.readings_[name].get("reason", reader.readings_[name]["kind"])


def parts(dates):
    """The outside truth: what pandas says of these timestamps."""
    local = dates.dt
    days = (dates - pd.Timestamp(0, tz=local.tz)) / pd.Timedelta(days=1)
    return np.c_[days, local.year, local.month, local.day, local.day_of_week, local.hour]


def european(number):
    return f"{number:,.1f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "write",
    [
        *(" {} ", "{:+e}", "{:,.2f}", "${:,.2f}", "{} €", "{}%", "{} kg", "\xa0{}\xa0", "{}°C"),
        *("{} km/h", "USD {}", "R$ {:.2f}", "Rs.{:,}", "{} руб.", "約{}円", "{} m²", "{:,}+"),
        *("about {} km away", "{} out of 9000", "{} K", "{} min", "CHF{}", "{} किलो"),
        european,
        lambda number: f"{number}{' ' if number > 0 else ''}kg",
        lambda number: f"{number:,}".replace(",", "'"),
        lambda number: f"{number:,}".replace(",", " "),
        lambda number: european(number).replace(".", "\u202f") + "\xa0€",
        lambda number: str(number).replace("-", "\u2212"),
        lambda number: f"(${-number:,.2f})" if number < 0 else f"${number:,.2f}",
        lambda number: f"-${-number}" if number < 0 else f"${number}",
        lambda number: f"{-number}-" if number < 0 else str(number),
        lambda number: str(number).replace(".", ","),
        lambda number: str(number).translate(ARABIC).replace(".", "\u066b"),
        lambda number: f"{number / 1000}K" if number > 1000 else str(number),
        lambda number: f"${number / 1e6}M" if number > 3000 else f"${number / 1e3}k",
        lambda number: f"{number / 1e4}万元" if number > 3000 else f"{number}元",
        lambda number: f"{number} g" if number > 5000 or number % 1 else f"{number / 1000} kg",
        lambda number: Decimal(str(number)),
        lambda number: str(number) if number > 0 else number,
    ],
)
def test_written_numbers_are_read_as_the_numbers(write):
    assert_allclose(read(list(map(getattr(write, "format", write), NUMBERS))), NUMBERS, 1e-14)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "  ", "?", "N/A", "-", "null", "inf"])
def test_blanks_among_written_numbers_are_missing(blank):
    assert_allclose(read([blank, *map(str, NUMBERS[1:])]), [np.nan, *NUMBERS[1:]])


def test_thousands_with_points_or_in_lakhs():
    euros = ["950 €", "1.200 €", "80 €", "12.500 €", "7 €", "3.001 €"]
    assert read(euros).tolist() == [950, 1200, 80, 12500, 7, 3001]
    assert read(["1.200", "12.500", "3.001", "0"]).tolist() == [1.2, 12.5, 3.001, 0]
    assert read(["12,34,567.5", "1,200", "5"]).tolist() == [1234567.5, 1200, 5]
    assert read(["(1,200.50)", "(3,400.25)"]).tolist() == [-1200.5, -3400.25]
    assert read(["(12 reviews)", "(3 reviews)"]).tolist() == [12, 3]
    assert read(["1 year", "2 years", "10 years"]).tolist() == [1, 2, 10]


PLAIN = [str(number) for number in NUMBERS]
DOLLARS = [f"${number:,.2f}" for number in NUMBERS]
POINTED = ["6.096", "1.200", "8.750", "2.001"]
DMY = DAYS.dt.strftime("%d/%m/%Y")


@pytest.mark.parametrize(
    ("training", "given", "expected"),
    [
        (["100", "200", "300"], ["1,000", "1.5K", 7, "2,5", True], [1000, 1500, 7, 2.5, 1]),
        ([1.5, 2.5], [" 3.5", "1,000", "1 000,5", "TRUE", "?"], [3.5, 1000, 1000.5, 1, np.nan]),
        (list(map(european, NUMBERS)), [3.5, "1.000,5", "3.5", "1.000"], [3.5, 1000.5, 3.5, 1000]),
        ([*POINTED, "80"], ["950", "6.096", 6096, "1,000"], [950, 6096, 6096, 1000]),
        ([f"{text} €" for text in POINTED], ["950 €", "EUR 1.000"], [950, 1000]),
        # These may be decimals, and are read so. Then 950 is put on their scale.
        (POINTED, ["950", "6.096", 6096, 6.096, 5, "3.5"], [0.95, 6.096, 6.096, 6.096, 5, 3.5]),
        (DOLLARS, [12.5, "12.5", "12,50 $", "$1.2M"], [12.5, 12.5, 12.5, 1.2e6]),
        (["5 kg", "7 kg"], ["500 g", "2KG", "1 lb", 3], [0.5, 2, 0.45359237, 3]),
        (["5 min", "70 min"], ["2 h", "01:30:00", pd.Timedelta(seconds=90)], [120, 90, 1.5]),
    ],
)
def test_numbers_in_another_form(training, given, expected):
    assert_allclose(read(training, given), expected)


@pytest.mark.parametrize(
    ("training", "value"),
    [
        (PLAIN, "twelve"),
        (PLAIN, "$12"),
        (PLAIN, "<5"),
        (["1", "2", "3"], "2A"),
        (["1", "2", "3"], "2B"),
        ([1.5, 2.5], pd.Timestamp("2021-03-04")),
        (DOLLARS, "¥500"),
        (DOLLARS, "500 EUR"),
        (["5 kg", "7 kg"], "5 km"),
        (["5 kg", "700 g"], 5),
        (["5%", "70%"], 0.45),
        (["3,5", "1,25"], "1.234"),
        ([*POINTED, "80"], 6.096),
        (POINTED, "50"),
        (DMY, "12/25/2021"),
        (DMY, "03-04-2021"),
        (DMY, "31/02/2021"),
        (DMY, "2021-03-04 10:00:00+01:00"),
        (DAYS, "03/04/2021"),
        (DAYS, "soon"),
        (DAYS, 44_000),
        (DATES.dt.tz_localize("Asia/Tokyo"), "2021-03-04 10:00:00"),
        (["10:00:00", "39:30:00"], 90),
        ([[1, 2], [3, 4]], "[1, 2, 3]"),
        (["10:00 UTC", "11:30 UTC"], "10:00 CET"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_names_column_and_value(training, value):
    with pytest.raises(ValueError, match="column 'a'") as caught:
        read(training, [value])
    assert str(value)[:19] in str(caught.value)


@pytest.mark.parametrize("values", [PLAIN, DOLLARS, DMY, list(DAYS), (DATES - DAYS[0]).astype(str)])
def test_only_a_known_stray_is_missing(values):
    with pytest.warns(UserWarning, match=r"'a' is read as \w+; values such as \['ask Ann'\]"):
        reader = fitted([*values, "ask Ann"])
    found = reader.transform(pd.DataFrame({"a": [*values, "ASK ANN"]})).to_numpy()
    assert_array_equal(found[:-1].squeeze(), read(values))
    assert np.isnan(found[-1]).all()
    with pytest.raises(ValueError, match="'a': 'ask Bob'"):
        reader.transform(pd.DataFrame({"a": ["ask Bob"]}))


def test_bounds_currencies_and_other_values_get_a_column_of_their_own():
    given = ["under 5", "> 80", "80+", "5"]
    assert read([*PLAIN, "<5", ">80"], given).tolist() == [[5, -1], [80, 1], [80, 1], [5, 0]]
    prices = [f"{'$' if number > 3000 else '¥'}{number}" for number in NUMBERS]
    assert read(prices, ["$5", "¥5"]).tolist() == [[5, "$"], [5, "¥"]]
    mixed = [str(row // 2) if row % 3 else f"code {row % 300} b" for row in range(6000)]
    found = fitted(mixed).transform(pd.DataFrame({"a": ["17", "Code 3 b"]}))
    assert (found["a"][0], found["a_other"][1]) == (17, "code 3 b")


@pytest.mark.parametrize(
    ("dates", "date_format"),
    [
        *((DAYS, f) for f in ("%Y-%m-%d", " %Y/%m/%d ", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y")),
        *(
            (DAYS, f)
            for f in ("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d", "%d%b%Y", "%G-W%V-%u")
        ),
        *(
            (DAYS, f)
            for f in ("%Y年%m月%d日", "%Y년 %m월 %d일", "%A, the %dth of %B %Y", "%d.%m.%Y г.")
        ),
        *(
            (DATES, f)
            for f in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+00:00", "%d/%m/%Y %H:%M")
        ),
        *(
            (DATES, f)
            for f in ("%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%dT%H%M%S")
        ),
        *((DATES, f) for f in ("%Y-%m-%d-%H:%M:%S", "%Y-%m-%d %H:%M UTC", "%Y_%m_%d_%H_%M")),
        *((DATES, f) for f in ("%a %b %d %H:%M:%S UTC %Y", "%d/%b/%Y:%H:%M:%S +0000")),
        *((DATES, f) for f in ("%Y年%m月%d日 %H時%M分", "%H:%M %d.%m.%Y", "%Y-%m-%d %H:%M IST")),
        *(
            (DATES, f)
            for f in (
                "%b %d, %Y at %I:%M%p",
                "%Y%m%d%H%M%S",
                "%Y-%m-%d %H.%M.%S",
                "%Y-%m-%dT%H%M%S",
                "%Y-%m-%d %H:%M WIB",
                "%Y-%m-%d %H:%M India Standard Time",
            )
        ),
    ],
)
def test_written_dates_are_read_as_the_dates(dates, date_format):
    written = dates.dt.strftime(date_format).mask(dates.index == 3).mask(dates.index == 4, "n/a")
    assert_allclose(read(written), parts(dates.mask(dates.index.isin([3, 4]))), 1e-12)


@pytest.mark.parametrize(
    "given",
    [
        *(
            "2021-03-25 15:00",
            "25/03/2021 3 PM",
            "25 de marzo de 2021 15:00",
            "25. März 2021 15:00",
        ),
        *("March 25th, 2021 3:00 p.m.", "2021年3月25日 下午3:00", "2021. 3. 25. 오후 3:00"),
        *("25 марта 2021 г., 15:00", "2021/03/25 15:00".translate(ARABIC), "25-03-2021 15:00"),
        *(dt.datetime(2021, 3, 25, 15), np.datetime64("2021-03-25T15"), 1616684400000),
    ],
)
def test_a_date_in_another_unambiguous_spelling(given):
    assert_allclose(read(DMY, [given]), parts(pd.Series([pd.Timestamp(2021, 3, 25, 15)]))[0])


def test_dates_in_several_formats_and_of_every_dtype():
    several = DMY.where(DAYS.index % 3 > 0, DAYS.dt.strftime("%b %d, %Y")).mask(
        DAYS.index < 9, DAYS
    )
    arrow = DAYS.astype("timestamp[us][pyarrow]"), DAYS.dt.date.astype("date32[pyarrow]")
    for values in (several, DAYS.dt.date, DAYS.dt.to_period("D"), *arrow):
        assert_array_equal(read(values), parts(DAYS))
    assert_array_equal(
        ColumnReader().fit_transform(pl.DataFrame({"a": [*DAYS.dt.date]})), parts(DAYS)
    )


@pytest.mark.parametrize(
    "written", ["%m/%Y", "%m-%Y", "%Y/%m", "%Y-%m", "%b-%Y", "%Y年%m月", "%YQ%q"]
)
def test_months_and_quarters(written):
    months = pd.period_range("2015-01", periods=N, freq="3M")
    assert_array_equal(read(months.strftime(written)), parts(pd.Series(months.to_timestamp())))


def test_another_zone_is_converted_into_that_of_training():
    paris = DATES.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    named = paris.dt.strftime("%Y-%m-%d %H:%M %Z"), paris.dt.strftime("%Y-%m-%d %H:%M Europe/Paris")
    for given in (paris, paris.dt.tz_convert("Asia/Tokyo"), paris.astype(str), *named):
        assert_allclose(read(paris, given), parts(paris), 1e-12)
    for training in (paris.astype(str), *named):
        assert_allclose(read(training, paris), parts(paris), 1e-12)


def test_several_offsets_keep_the_local_hour():
    written = DATES.dt.strftime("%Y-%m-%dT%H:%M") + ["+09:00", "-03:30"] * (N // 2)
    utc = pd.to_datetime(written, utc=True)
    assert_allclose(read(written), np.c_[parts(utc)[:, 0], parts(DATES)[:, 1:]], 1e-12)
    with pytest.raises(ValueError, match=r"'a'.*hides its local time"):
        read(written, utc)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (
            [f"{day:02}/{day % 2 + 1:02}/2020" for day in range(1, 13)],
            "day and month are ambiguous",
        ),
        ([*DMY, "12/25/2021"], "no one format reads all"),
        (DAYS.dt.strftime("%y-%m-%d"), "place of the year"),
        (pd.date_range("1950-01-20", periods=N, freq="300D").strftime("%m/%d/%y"), "century"),
        *((DAYS.dt.strftime(f), "a day or a year") for f in ("%b-%y", "%y-%b", "%B %y")),
    ],
)
def test_ambiguous_dates_are_not_guessed(written, cause):
    with pytest.warns(UserWarning, match=f"'a' holds dates .*{cause}"):
        reader = fitted([*written] * 3)
    with pytest.raises(ValueError, match=r"'a'.*training's dates were ambiguous"):
        reader.transform(pd.DataFrame({"a": DAYS}))
    with pytest.raises(ValueError, match=f"'a'.*{cause}"):
        ColumnReader({"a": "date"}).fit(pd.DataFrame({"a": written}))


def test_other_rows_settle_a_format_that_training_lacked():
    assert_array_equal(read(DAYS, DMY), parts(DAYS))
    with pytest.warns(UserWarning, match="03-04-2021"):
        found = read([*DMY, "03-04-2021"], ["03-04-2021", "25-04-2021"])
    assert np.isnan(found[:, 0]).tolist() == [True, False]


def test_one_late_row_settles_day_and_month():
    values = [f"{1 + i % 12}/{1 + i % 11}/{2000 + i % 23}" for i in range(20_000)] + ["13/1/2020"]
    assert read(values)[11, 2:4].tolist() == [1, 12]


@pytest.mark.parametrize(
    "write",
    [
        lambda value: value,
        str,
        pd.Timedelta.isoformat,
        pd.Timedelta.to_pytimedelta,
        lambda value: str(value.to_pytimedelta()),
        lambda value: f"{value.total_seconds() / 60:.0f}m 0s",
    ],
)
def test_durations_are_seconds(write):
    durations = pd.to_timedelta(np.arange(N) * 97 - 300, unit="min")
    assert_array_equal(read(list(map(write, durations))), durations.total_seconds())


def test_clocks_are_seconds():
    assert read(["39:30:00", "0:00:01.5", "-1:00:00"]).tolist() == [142_200, 1.5, -3600]
    for times in (["9:05 CET", "14:30 CET"], ["9h05", "14h30"], ["9時5分", "午後2時30分"]):
        assert read(times).tolist() == [32_700, 52_200]
    assert read(["9 AM", "2 PM"]).tolist() == [32_400, 50_400]
    assert read(["1 days", "3 days"]).tolist() == [86_400, 259_200]
    assert read([dt.time(0, 30), "2:30 PM", "12:30 am", "14:30"]).tolist() == [1800, 52_200] * 2


@pytest.mark.parametrize(
    ("training", "given", "expected"),
    [
        (["01", "02", "2A"], [1, 2.0, "1", " 2a"], ["01", "02", "01", "2A"]),
        (["02134", "10001"], [2134, 10001], ["02134", "10001"]),
        (["1.10", "2.5", "x"], [1.1, "2.50"], ["1.10", "2.5"]),
        (["León", "Straße", "İzmir"], ["LEO\u0301N", "STRASSE", "izmir"], None),
        (["a", "A", "Big cat"], ["a", "A", "BIG\xa0 CAT"], None),
        (["NA", "EU"], [np.nan, "eu"], None),
        (["yes", "no"], [True, "FALSE"], None),
        (["a", "b"], ["c", "A"], ["c", "a"]),
    ],
)
def test_a_level_in_another_form(training, given, expected):
    assert read(training, given).tolist() == (expected or training)


def test_codes_that_became_one_number_are_refused():
    with pytest.raises(ValueError, match="'a': 1 stands for several levels"):
        read(["01", "1", "x"], [1, 1])
    with pytest.raises(ValueError, match="stands for several levels"):
        read(["012345678901234567891", "x"], [12345678901234567891.0, np.nan])


def test_a_code_among_numbers_is_no_abbreviation():
    with pytest.warns(UserWarning, match=r"\['2A', '2B'\]"):
        assert np.isnan(read([*map(str, range(30)), "2A", "2B"])[-2:]).all()
    assert read(["5K", "10K", "900"]).tolist() == [5000, 10_000, 900]


def test_lists_are_vectors_or_tags():
    vectors = np.arange(12.0).reshape(4, 3) / 4
    for given in (
        vectors.tolist(),
        list(vectors),
        [*map(str, vectors)],
        [*map(str, vectors.tolist())],
    ):
        assert_array_equal(read(given), vectors)
    assert read(["40.7,-74.0", "48.9, 2.35"]).tolist() == [[40.7, -74], [48.9, 2.35]]
    assert read(["(1, 2)", "(3, 40)"]).tolist() == [[1, 2], [3, 40]]
    training = ["b|a", "c|b", "a|c", "a|b|c"]
    given = ["B | a", ["b", "a", "a"], "['a', 'b']", '["b","a"]', "['a' 'b']", np.array(["a", "b"])]
    assert set(read(training, given)) == {"a|b"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["red", "dark blue", "green"] * 20, "category"),
        (["Some college, no degree", "High school or less"] * 30, "category"),
        (["a", 1, 2.5, None, True] * 12, "category"),
        (pd.Categorical([1, 2, 3] * 20), "category"),
        (["yes", None] * 30, "category"),
        (["1", "2", "3+"] * 20, "category"),
        (["0-0", "0-1", "1-2", "3-2"] * 20, "category"),
        (["1", "2-10", "11-100", "Over 100"] * 20, "category"),
        (["北京", "上海", "广州"] * 20, "category"),
        ([f"{year}/{year - 1999:02}" for year in range(2001, 2012)] * 5, "category"),
        *(
            ([code.format(row % 30 + 1) for row in range(N)], "category")
            for code in (
                "{:05}",
                "A{}",
                "E{}.9",
                "10.0.0.{}",
                "Market {}",
                "SKU-{}",
                "1.{}.3",
                "#{}",
            )
        ),
        ([f"Town{row % 20}, State{row % 4}" for row in range(N)], "category"),
        ([f"u-{row % 30_000:x}" for row in range(90_000)], "category"),
        ([True, False, None] * 20, "number"),
        (pd.arrays.SparseArray(NUMBERS > 0), "number"),
        ([f"the parcel came {row} days late" for row in range(N)], "text"),
        ([", ".join(np.roll([*"abcdef"], row)[: row % 4 + 1]) for row in range(N)], "tags"),
        ([f"u-{row:x}" for row in range(N)], "identifier"),
        *(([value] * N, "constant") for value in ("same", 7, None, np.nan)),
    ],
)
def test_kinds(values, expected):
    assert kind(values) == expected


@pytest.mark.parametrize("name", ["id", "PassengerId", "user_id", "Row ID", "Unnamed: 0"])
def test_whole_numbers_identify_rows_only_under_such_a_name(name):
    for values in (np.arange(N), np.arange(N).astype(str)):
        with pytest.warns(UserWarning, match=f"identifiers.*{name}"):
            assert kind(values, name) == "identifier"
    assert kind(np.arange(N) // 2, name) == "number"
    assert {kind(np.arange(N), other) for other in ("year", "paid", "month_index")} == {"number"}


@pytest.mark.parametrize("filler", [" ", "1", "1 ", "1:", "[", "a|", ".", "1h"])
def test_a_huge_cell_is_read(filler):
    """A pattern that is quadratic in its length would take hours here."""
    for values in (PLAIN, DMY, ["a", "b"] * 30):
        with pytest.warns(UserWarning):
            X = pd.DataFrame({"a": [*values, f"page 1{filler * 200_000}end"], "id": range(N + 1)})
            assert len(ColumnReader().fit_transform(X)) == N + 1


@pytest.mark.parametrize("prefixes", ["S", "M", "SML", ["HR"], ["D-"], ["IN", "MS"]])
def test_a_code_may_begin_with_the_letters_of_a_unit(prefixes):
    codes = [f"{prefixes[n % len(prefixes)]}{n % 40}" for n in range(400)]
    found = ColumnReader().fit_transform(pd.DataFrame({"store": codes}))
    assert found["store"].tolist() == codes
