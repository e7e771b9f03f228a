"""Units and multipliers whose conversion is certain. Any other unit need only stay the same."""


def _table(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


SECONDS = _table(
    {
        "ns": 1e-9,
        "us \u03bcs": 1e-6,
        "ms msec millisecond milliseconds": 1e-3,
        "s sec secs second seconds 秒": 1,
        "min mins minute minutes 分 分钟": 60,
        "h hr hrs hour hours 時間 小时": 3600,
        "d day days 天": 86_400,
        "wk wks week weeks": 604_800,
    }
)
_DIMENSIONS = {
    "time": SECONDS,
    "months": _table({"mo month months": 1, "yr yrs year years": 12}),
    "mass": _table(
        {
            "mg": 1e-3,
            "g gram grams": 1,
            "kg kgs kilogram kilograms": 1e3,
            "tonne tonnes": 1e6,
            "oz": 28.349523125,
            "lb lbs": 453.59237,
        }
    ),
    "length": _table(
        {
            "mm": 1e-3,
            "cm": 1e-2,
            "m meter meters metre metres": 1,
            "km": 1e3,
            "in inch inches": 0.0254,
            "ft foot feet": 0.3048,
            "mi mile miles": 1609.344,
        }
    ),
    "area": _table({"m2 sqm": 1, "ha": 1e4, "km2": 1e6, "ft2 sqft": 0.09290304}),
    "volume": _table({"ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l liter liters litre litres": 1}),
    "speed": _table({"m/s": 3.6, "km/h kph kmh": 1, "mph": 1.609344}),
    "share": _table({"% percent pct": 1, "‰": 0.1}),
    "euro": _table({"€ eur euro euros": 1}),
    "pound": _table({"£ gbp": 1}),
    "dollar": _table({"us$ usd": 1}),
    "rupee": _table({"₹ inr": 1}),
}
#: The dimension and size of each unit, by its name in lower case.
UNITS = {
    name: (dimension, size)
    for dimension, sizes in _DIMENSIONS.items()
    for name, size in sizes.items()
}
#: The power of ten that a word after a number stands for.
EXPONENTS = {
    name: int(power)
    for name, power in _table(
        {
            "k thousand tsd тыс 千": 3,
            "万 萬 만": 4,
            "lakh lakhs lac": 5,
            "m mm mn mln mio million millions millionen millones млн": 6,
            "cr crore crores": 7,
            "億 亿 억": 8,
            "b bn billion billions mrd млрд": 9,
            "tn trillion": 12,
        }
    ).items()
}
#: Currencies that are written with letters. Those with a sign are known by Unicode's category.
CURRENCY_CODES = frozenset(
    code
    for codes in (
        "USD EUR GBP JPY CNY RMB CHF CAD AUD NZD INR BRL MXN ARS CLP COP RUB UAH PLN CZK HUF RON",
        "SEK NOK DKK TRY ILS AED SAR EGP ZAR NGN KES KRW HKD SGD TWD THB IDR MYR PHP VND PKR",
        "RS RP RM KR ZŁ KČ РУБ 円 元 원",
    )
    for code in codes.split()
)
