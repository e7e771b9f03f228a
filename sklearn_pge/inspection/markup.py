"""HTML as a tree of elements, in which every string is text and is escaped when written."""

import io
import math
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from sklearn_pge.inspection.display import Display, load_matplotlib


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


def cards(facts: dict[str, Any]) -> Element:
    """A row of headline numbers, without those that are None."""
    known = {name: value for name, value in facts.items() if value is not None}
    return tag("dl", *(tag("div", tag("dt", n), tag("dd", shown(v))) for n, v in known.items()))


def figure(
    draw: Callable[..., Any], caption: str, size: tuple[float, float] = Display.figsize
) -> Element:
    """What `draw` puts on the Axes `ax`, as an embedded image."""
    # Not through pyplot, which would open windows and keep the figures.
    canvas = load_matplotlib("matplotlib.figure").Figure(size, layout="constrained")
    picture = io.BytesIO()
    # Text stays text: "$" is a currency, and the browser's fonts have letters that ours lack.
    as_text = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False}
    as_text["axes.formatter.use_mathtext"] = False
    with load_matplotlib("matplotlib").rc_context(as_text), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        draw(ax=canvas.subplots())
        canvas.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))
