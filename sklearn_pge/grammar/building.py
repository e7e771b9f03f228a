"""Turn the term of a derivation into an unfitted, seeded Pipeline."""

import inspect
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import TargetEncoder

from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.grammar.nodes import Call, Container, Literal, Name, Node, Nothing, Sequence

_PIPELINE_MODULES = ("sklearn.pipeline", "imblearn.pipeline")


def build_pipeline(term: Node, objects: Mapping[str, Any], seed: int | None) -> Pipeline:
    pipeline = _pipeline([] if isinstance(term, Nothing) else [_build(term, objects)])
    if seed is not None:
        _seed_within(pipeline, seed)
    return pipeline


def build_estimator(term: Node, objects: Mapping[str, Any], seed: int | None) -> Any:
    """One estimator as it is, and not flattened into a Pipeline."""
    estimator = _build(term, objects)
    if seed is not None:
        _seed_within(estimator, seed)
    return estimator


def plain(value: Any) -> Any:
    """A scalar of numpy's as one of Python's, and any other value as it is."""
    return value.item() if isinstance(value, np.generic) else value


def seeded_splitter(splitter: Any, seed: int) -> Any:
    """A copy of a splitter that would otherwise shuffle with the global random state."""
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy(splitter)
        splitter.random_state = seed
    return splitter


def _build(node: Node, objects: Mapping[str, Any]) -> Any:
    match node:
        case Literal(value):
            return value
        case Name(name):
            return _own_copy(objects[name])
        case Sequence():
            return _pipeline(_build(child, objects) for child in node.children)
        case Call():
            return _call(node, objects)
        case Container():
            return _container(node, objects)
    return None


def _own_copy(value: Any) -> Any:
    """Clone estimators, so that seeding and fitting never reach the user's own."""
    if type(value) in (list, tuple):
        return type(value)(map(_own_copy, value))
    return clone(value) if is_estimator(value) else value


def _call(node: Call, objects: Mapping[str, Any]) -> Any:
    arguments = list(zip(node.keywords, node.children, strict=True))
    positional = [_build(v, objects) for k, v in arguments if not k and not isinstance(v, Nothing)]
    keywords = {str(k): _build(v, objects) for k, v in arguments if k}
    target = objects[node.name]
    if is_estimator(target):
        return clone(target).set_params(**keywords)
    return plain(target(*positional, **keywords))


def _container(node: Container, objects: Mapping[str, Any]) -> Any:
    items = [_build(child, objects) for child in node.children]
    if node.kind is dict:
        return dict(zip(items[::2], items[1::2], strict=True))
    skipped = [isinstance(child, Nothing) for child in node.children]
    if node.kind is tuple and len(items) > 1:
        # ("name", step, ...) and (step, columns) are how scikit-learn lists branches.
        is_named = isinstance(items[0], str)
        if skipped[is_named] and (is_named or isinstance(items[1], list | str)):
            items[is_named], skipped[is_named] = "passthrough", False
    return node.kind(item for item, skip in zip(items, skipped, strict=True) if not skip)


def is_plain_pipeline(estimator: Any) -> bool:
    """Whether it does just what its steps do. A user's subclass may do more."""
    return isinstance(estimator, Pipeline) and type(estimator).__module__ in _PIPELINE_MODULES


def _steps(named: Iterable[tuple[str | None, Any]]) -> list[tuple[str | None, Any]]:
    """Flat steps, each with the name that the user gave it in a Pipeline, if any."""
    steps = []
    for name, step in named:
        if is_plain_pipeline(step):
            steps += _steps(step.steps)
        elif step not in (None, "passthrough"):
            is_automatic = name and name.partition("-")[0] == type(step).__name__.lower()
            steps.append((None if is_automatic else name, step))
    return steps


def _pipeline(estimators: Iterable[Any]) -> Pipeline:
    estimators = list(estimators)
    named = _steps((None, estimator) for estimator in estimators) or [(None, "passthrough")]
    make = make_pipeline
    if any(hasattr(step, "fit_resample") for _, step in named):
        make = import_module("imblearn.pipeline").make_pipeline
    inputs = [name for step in estimators for name in getattr(step, "transform_input", None) or ()]
    pipeline = make(*(step for _, step in named), transform_input=inputs or None)
    names = [given or name for (given, _), (name, _) in zip(named, pipeline.steps, strict=True)]
    if len(set(names)) == len(names):
        pipeline.steps = [(name, step) for name, (_, step) in zip(names, named, strict=True)]
    return pipeline


@cache
def _parameter_names(function: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _seed_within(value: Any, seed: int) -> None:
    """Set each `random_state` that is None, at any depth."""
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, str | int):
                _seed_within(item, seed)
    if not is_estimator(value) or isinstance(value, FrozenEstimator):  # frozen ones are not copies
        return
    for name, parameter in value.get_params(deep=False).items():
        seeded = parameter
        if name == "random_state" and parameter is None:
            seeded = seed
        elif name == "cv" and isinstance(value, TargetEncoder) and isinstance(parameter, int):
            if value.shuffle is not False:  # by default it shuffles, and has no seed
                seeded = KFold(parameter, shuffle=True, random_state=seed)
        elif name == "cv":
            seeded = seeded_splitter(parameter, seed)
        elif name == "score_func" and inspect.isfunction(parameter):
            if "random_state" in _parameter_names(parameter):
                seeded = partial(parameter, random_state=seed)
        else:
            _seed_within(parameter, seed)
        if seeded is not parameter:
            value.set_params(**{name: seeded})
