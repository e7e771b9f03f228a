"""HTML as a tree of elements, in which every string is text and is escaped when written."""

import math
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd


def tag(name: str, /, *children: Any, **attributes: str) -> Element:
    """An element. A child that is not one is text; ``class_`` is the attribute "class"."""
    element = Element(name, {key.strip("_").replace("_", "-"): v for key, v in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + str(child)
        else:
            element.text = (element.text or "") + str(child)
    return element


def table(frame: pd.DataFrame) -> Element:
    """A table of a frame's columns, with numbers to four digits."""
    kinds = ["number" if dtype.kind in "if" else "text" for dtype in frame.dtypes]

    def row(cell: str, values: Any) -> Element:
        cells = zip(map(shown, values), kinds, strict=True)
        return tag("tr", *(tag(cell, text, class_=kind) for text, kind in cells))

    body = (row("td", values) for values in frame.itertuples(index=False))
    whole = tag("table", tag("thead", row("th", frame.columns)), tag("tbody", *body))
    return tag("div", whole, class_="scroll")


def shown(value: Any) -> Any:
    """A float for people to read, and anything else as it is."""
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:#.4g}"
