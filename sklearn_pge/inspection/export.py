"""Export a pipeline as Python source."""

import inspect
import math
import re
import warnings
from base64 import b85encode
from collections import Counter
from functools import partial
from keyword import iskeyword
from numbers import Integral
from operator import attrgetter, itemgetter, methodcaller
from pathlib import PurePath
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import check_scalar, get_tags

from sklearn_pge.columns import ColumnReader
from sklearn_pge.columns.caller import stack_level
from sklearn_pge.evaluation.metadata import stated_requests
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.inspection.results import results_of, winning_row
from sklearn_pge.inspection.source import WIDTH, Code, Module

_REDUCIBLE = (attrgetter, itemgetter, methodcaller, range, slice)
_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")")}
_GROUPS = """
# A step of this pipeline cross-validates by group, so fit needs the groups:
#     import sklearn
#     with sklearn.config_context(enable_metadata_routing=True):
#         pipeline.fit(X, y, groups=groups)
"""


def to_python(search: Any, index: int | None = None, *, standalone: bool = True) -> str:
    """Export the best pipeline as Python source that defines `pipeline`, seeded and unfitted.

    Fitted on the same data it predicts the same as a search whose `refitted_` is True. For tables
    and text it needs nothing of this package, unless `standalone` is False. Your own classes and
    functions are imported from where you defined them. What has no source, such as a lambda or a
    frozen fitted model, is written as a pickle, with a warning. Where `fit` needs `groups`, a
    comment at the end shows how to pass them.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    index : int, default=None
        A row of ``cv_results_`` to write instead of the best pipeline or the ensemble.
    standalone : bool, default=True
        Whether to include the source of `ColumnReader`, if the pipeline has one. False imports
        it instead, which makes the code a few dozen lines long.

    Returns
    -------
    str

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import to_python
    >>> grammar = Grammar("Model := (none | StandardScaler()) SVC(C=10)")
    >>> search = GrammarSearchCV(grammar, random_state=0).fit(*load_wine(return_X_y=True))
    >>> print(to_python(search))
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    <BLANKLINE>
    pipeline = make_pipeline(StandardScaler(), SVC(C=10, random_state=0))
    <BLANKLINE>
    """
    pipeline = unfitted_winner(search, index)
    writer = _Writer(standalone and _holds_reader(pipeline))
    code = writer.write(pipeline)
    if writer.pickled:
        warnings.warn(
            f"No source can stand for {', '.join(writer.pickled)}, so the code holds a pickle, "
            "which may not load with other versions of Python or its libraries. Functions and "
            "classes at the top level of a module are imported instead.",
            stacklevel=stack_level(),
        )
    return writer.module.text(code.after("pipeline = ")) + _GROUPS * _needs_groups(pipeline)


def unfitted_winner(search: Any, index: int | None = None) -> Pipeline:
    params = results_of(search)["params"]
    if index is not None:
        check_scalar(index, "index", Integral, min_val=0, max_val=len(params) - 1)
    elif hasattr(search, "ensemble_"):
        return clone(search.best_estimator_)
    return search.grammar_.build(params[winning_row(search) if index is None else index])


def _holds_reader(pipeline: Pipeline) -> bool:
    return any(type(value) is ColumnReader for value in pipeline.get_params().values())


def _needs_groups(pipeline: Pipeline) -> bool:
    splitters = (
        value for value in pipeline.get_params().values() if hasattr(value, "get_n_splits")
    )
    return any("groups" in stated_requests(splitter, "split") for splitter in splitters)


def stated_arguments(value: Any) -> dict[str, Any]:
    """The arguments of the constructor that differ from their defaults."""
    parameters = inspect.signature(type(value)).parameters
    given = value.get_params(deep=False) if is_estimator(value) else vars(value)
    names = [*(name for name in parameters if name in given), *given]
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {
        name: given[name]
        for name in names
        if name not in defaults or not _is_same(given[name], defaults[name])
    }


def _is_same(value: Any, default: Any) -> bool:
    is_plain = type(value) is type(default) and isinstance(value, str | int | float | tuple)
    return value is default or (is_plain and repr(value) == repr(default))


class _Writer:
    def __init__(self, spells_out_reader: bool) -> None:
        self.module = Module("pipeline")
        if spells_out_reader:
            self.module.include(ColumnReader)
        self.pickled: list[str] = []
        self._pickles: dict[int, tuple[Any, Code]] = {}

    def write(self, value: Any) -> Code:
        for form in (self._literal, self._container, self._named, self._known, self._instance):
            if code := form(value):
                return code
        return self._pickle(value)

    def _call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Code:
        name = (function if isinstance(function, Code) else self.write(function)).flat
        items = [self.write(argument) for argument in arguments]
        if all(key.isidentifier() and not iskeyword(key) for key in keywords):
            items += [self.write(value).after(f"{key}=") for key, value in keywords.items()]
        else:
            items.append(self.write(keywords).after("**"))
        return Code(f"{name}(", tuple(items), ")")

    def _literal(self, value: Any) -> Code | None:
        if type(value) in (np.str_, np.bool_, np.int64, np.float64):
            value = value.item()
        if type(value) is float and not math.isfinite(value):
            return Code("-" * (value < 0) + self.module.member("numpy", str(abs(value))))
        if type(value) is str and '"' not in value:
            return Code(f'"{repr(value)[1:-1]}"')
        if value is None or type(value) in (bool, int, float, str, bytes):
            return Code(repr(value))
        if value is pd.NA:
            return Code(self.module.member("pandas", "NA"))
        return None

    def _container(self, value: Any) -> Code | None:
        kind = type(value)
        if kind is dict:
            pairs = (self.write(v).after(f"{self.write(k).flat}: ") for k, v in value.items())
            return Code("{", tuple(pairs), "}")
        if kind in (set, frozenset):
            return self._call(kind, sorted(value, key=repr))
        if kind not in _BRACKETS:
            return None
        items = [self.write(item) for item in value]
        if all(type(item) is tuple and len(item) == 3 and is_estimator(item[1]) for item in value):
            items = self._shared(value, items)
        if kind is tuple and len(value) > 1 and isinstance(value[0], str):
            # A long branch reads better before the pipeline, under its own name.
            if is_estimator(value[1]) and len(items[1].flat) > 4 * WIDTH:
                items[1] = self.module.variable(value[0], items[1])
            if len(value) == 3 and is_estimator(value[1]) and len(items[2].flat) > 2 * WIDTH:
                items[2] = self.module.variable(f"{value[0]}_columns", items[2])
        opening, closing = _BRACKETS[kind]
        return Code(opening, tuple(items), closing)

    def _shared(self, branches: Any, items: list[Code]) -> list[Code]:
        """Write once a step that several branches have. A ColumnTransformer clones it for each."""
        counts, names = Counter(item.items[1] for item in items), {}
        for at, (name, step, columns) in enumerate(item.items for item in list(items)):
            if counts[step] > 2 and step not in names:
                names[step] = self.module.variable(type(branches[at][1]).__name__.lower(), step)
            items[at] = Code("(", (name, names.get(step, step), columns), ")")
        return items

    def _named(self, value: Any) -> Code | None:
        name = self.module.reference(value) if callable(value) else None
        return Code(name) if name else None

    def _known(self, value: Any) -> Code | None:
        if type(value) is partial:
            return self._call(partial, value.func, *value.args, **value.keywords)
        if type(value) in _REDUCIBLE:
            maker, arguments = value.__reduce__()
            maker = partial(maker)  # methodcaller's is one already, which holds its keywords
            return self._call(maker.func, *maker.args, *arguments, **maker.keywords)
        if type(value) is np.ndarray and value.dtype.kind in "biufUO" and value.size:
            return self._call(np.array, value.tolist(), dtype=str(value.dtype))
        if isinstance(value, np.number) and value.dtype.kind in "iuf":
            return self._call(type(value), value.item())
        if isinstance(value, np.dtype) and value.fields is None:
            return self._call(np.dtype, str(value))
        if isinstance(value, pd.Index) and value.nlevels == 1:
            return self._call(pd.Index, value.tolist())
        if isinstance(value, pd.Timestamp):
            zone = {"tz": str(value.tz)} if value.tz else {}
            return self._call(pd.Timestamp, value.isoformat(), **zone)
        if isinstance(value, pd.Timedelta):
            return self._call(pd.Timedelta, str(value))
        if isinstance(value, re.Pattern):
            return self._call(re.compile, value.pattern, value.flags)
        if isinstance(value, PurePath):
            return self._call(type(value), str(value))
        return None

    def _instance(self, value: Any) -> Code | None:
        if isinstance(value, FrozenEstimator) and get_tags(value.estimator).requires_fit:
            return None
        if not is_estimator(value) and not _holds_only_arguments(value):
            return None
        maker: Any = type(value)
        keywords, arguments = stated_arguments(value), []
        first = next(iter(inspect.signature(maker).parameters.values()), None)
        if isinstance(value, Pipeline) and (shorthand := _shorthand(value)):
            maker, arguments = shorthand, [step for _, step in keywords.pop("steps")]
        elif first and first.name in keywords and first.kind is first.POSITIONAL_OR_KEYWORD:
            main = keywords[first.name]
            if first.default is first.empty or callable(main) or is_estimator(main):
                arguments = [keywords.pop(first.name)]
        code = self._call(maker, *arguments, **keywords)
        # What `set_output` chose is no parameter and has no getter, but later steps rely on it.
        if output := vars(value).get("_sklearn_output_config", {}).get("transform"):
            setting = f".set_output(transform={self.write(output).flat})"
            return Code(code.head, code.items, code.tail + setting)
        return code

    def _pickle(self, value: Any) -> Code:
        if id(value) not in self._pickles:
            name = getattr(value, "__name__", type(value).__name__)
            try:
                text = b85encode(cloudpickle.dumps(value)).decode()
            except Exception as error:
                raise ValueError(f"{name} can be neither written nor pickled: {error}") from error
            loads = self.module.member("pickle", "loads")
            decode = self.module.member("base64", "b85decode")
            code = self.module.variable(name, Code(f'{loads}({decode}("{text}"))'))
            self._pickles[id(value)] = value, code  # keeping the value keeps its id its own
            self.pickled.append(name)
        return self._pickles[id(value)][1]


def _holds_only_arguments(value: Any) -> bool:
    """Whether an object, such as a splitter, is nothing but what its constructor was given."""
    constructor = type(value).__init__
    if not inspect.isfunction(constructor) or not hasattr(value, "__dict__"):
        return False
    return set(vars(value)) == set(list(inspect.signature(constructor).parameters)[1:])


def _shorthand(pipeline: Pipeline) -> Any:
    """The ``make_pipeline`` that gives this pipeline, names and all, if there is one."""
    names, steps = zip(*pipeline.steps, strict=True)
    if tuple(make_pipeline(*steps).named_steps) != names:
        return None
    if type(pipeline) is Pipeline:
        return make_pipeline
    import imblearn.pipeline  # slow to import

    return imblearn.pipeline.make_pipeline if type(pipeline) is imblearn.pipeline.Pipeline else None
