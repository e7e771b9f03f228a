"""A pipeline as nested boxes.

scikit-learn's own diagram needs scripts, and gives a box to each of the many small steps that read
a raw column.
"""

import reprlib
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_pge.derived.expressions import derives_features
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.inspection.export import stated_arguments
from sklearn_pge.inspection.markup import tag

_COLUMNS_SHOWN = 12
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


def diagram(step: Any) -> Element:
    """Steps from top to bottom, with branches side by side inside the step that holds them."""
    if isinstance(step, Pipeline):
        boxes = []
        for is_plain, run in groupby((inner for _, inner in step.steps), _only_functions):
            steps = list(run)
            if is_plain and (len(steps) > 1 or type(steps[0]) is not FunctionTransformer):
                boxes.append(tag("div", "convert values", class_="box plain"))
            else:
                boxes += map(diagram, steps)
        return tag("div", *boxes, class_="steps")
    if not is_estimator(step):
        return tag("div", step, class_="box plain")
    if derives_features(step):  # their names say more than the steps that compute them
        return tag("div", *(diagram(name) for name, *_ in step.transformers), class_="steps")
    settings = []
    branches: list[Element] = []
    for name, value in stated_arguments(step).items():
        if inner := _branches(name, value):
            branches += (_branch(*branch) for branch in inner)
        elif name != "random_state":
            settings.append(f"{name}={getattr(value, '__name__', None) or _SHORT.repr(value)}")
    parts = [tag("b", type(step).__name__), tag("small", ", ".join(settings))]
    return tag("div", *parts, tag("div", *branches, class_="branches"), class_="box")


def _branches(name: str, value: Any) -> list[tuple[Any, ...]]:
    """The (name, step) or (name, step, columns) that an argument holds."""
    if is_estimator(value):
        return [("" if name == "estimator" else name, value)]
    if not isinstance(value, list):
        return []
    named = [item for item in value if isinstance(item, tuple) and len(item) in (2, 3)]
    return named if any(is_estimator(item[1]) for item in named) else []


def _branch(name: str, step: Any, columns: Any = ()) -> Element:
    if isinstance(columns, slice) and columns == slice(0, None):
        columns = "all columns"
    listed = list(columns) if isinstance(columns, list | tuple) else [columns]
    names = [str(c) if isinstance(c, str | int) else _SHORT.repr(c) for c in listed]
    more = f" and {len(names) - _COLUMNS_SHOWN:,} more" if len(names) > _COLUMNS_SHOWN else ""
    caption = tag("small", ", ".join(names[:_COLUMNS_SHOWN]), more)
    return tag("div", tag("i", name), caption, diagram(step), class_="branch")


def _only_functions(step: Any) -> bool:
    if type(step) is FunctionTransformer:
        return True
    arguments = stated_arguments(step).items() if is_estimator(step) else ()
    inner = [b[1] for name, value in arguments for b in _branches(name, value)]
    return bool(inner) and not hasattr(step, "predict") and all(map(_only_functions, inner))
