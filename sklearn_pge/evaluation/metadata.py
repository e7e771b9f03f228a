"""Hand `sample_weight`, `groups` and other metadata to whatever they concern.

A grammar's text cannot state requests, so the rule is the same with routing on or off: a method
gets the metadata that its signature names, unless its owner declined or aliased it.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.tasks import InvalidCandidate

Metadata = Mapping[str, Any]


def requests_of(owner: Any, method: str) -> dict[str, Any]:
    """For each parameter: True or None (wanted), False (declined), or the name to take it from."""
    function = getattr(owner, method, owner)
    parameters = list(inspect.signature(function).parameters.values())
    n_data = 3 if function is owner else 2  # a scorer takes the estimator first
    named = [p.name for p in parameters[n_data:] if p.kind is not p.VAR_KEYWORD]
    if function is not owner and method == "score" and len(named) < len(parameters[n_data:]):
        named.append("sample_weight")  # a wrapper passes it on to the model in it
    routing = _routing(owner)
    if not isinstance(routing, MetadataRequest):
        return dict.fromkeys(named)
    stated = dict(getattr(routing, method).requests)
    # The signature of a scorer from `make_scorer` says nothing about its metric's.
    is_metric = function is owner and hasattr(owner, "set_score_request")
    return stated if is_metric else dict.fromkeys(named) | stated


def stated_requests(owner: Any, method: str) -> set[str]:
    """The names under which `owner`, or an estimator in it, has asked for metadata."""
    return {
        parameter if request is True else request
        for consumer in (owner, *_nested(owner))
        if hasattr(consumer, "get_metadata_routing") and not isinstance(consumer, type)
        if method == "score" or hasattr(consumer, method)
        for parameter, request in requests_of(consumer, method).items()
        if request
    }


def sources(owner: Any, method: str, metadata: Metadata) -> dict[str, str]:
    """The name in `metadata` for each parameter of the method that is to get a value."""
    if not metadata:
        return {}
    wanted = {
        parameter: request if isinstance(request, str) else parameter
        for parameter, request in requests_of(owner, method).items()
        if request is not False
    }
    return {parameter: name for parameter, name in wanted.items() if name in metadata}


def arguments(owner: Any, method: str, metadata: Metadata) -> dict[str, Any]:
    return {key: metadata[name] for key, name in sources(owner, method, metadata).items()}


def take_rows(metadata: Metadata, rows: np.ndarray, n_rows: int) -> dict[str, Any]:
    def has_rows(value: Any) -> bool:
        sized = isinstance(value, list | tuple) or getattr(value, "shape", ()) != ()
        return sized and count_rows(value) == n_rows

    return {
        name: _safe_indexing(indexable(value)[0], rows) if has_rows(value) else value
        for name, value in metadata.items()
    }


def for_pipeline(pipeline: Pipeline, metadata: Metadata) -> dict[str, Any]:
    """`metadata`, with ``pre__step__name`` as ``step__name`` where "pre" has been flattened."""

    def address(key: str) -> str:
        parts = key.split("__")
        first = next((i for i, part in enumerate(parts[:-1]) if part in pipeline.named_steps), 0)
        return "__".join(parts[first:])

    return {address(key): value for key, value in metadata.items()}


def for_step(name: str, metadata: Metadata) -> dict[str, Any]:
    """What the user addressed to one step, as ``step__parameter``."""
    prefix = f"{name}__"
    return {k.removeprefix(prefix): v for k, v in metadata.items() if k.startswith(prefix)}


def fit_arguments(step: Any, metadata: Metadata) -> tuple[dict[str, Any], bool]:
    """The keywords for fitting `step`, and whether it needs routing on to pass them inwards."""
    direct, inner, routing = arguments(step, "fit", metadata), _nested(step), _routing(step)
    if not isinstance(routing, MetadataRouter):
        return direct, False
    # TargetEncoder's splitter is used only in `fit_transform`.
    method = "fit_transform" if hasattr(step, "fit_transform") else "fit"
    if not (inner or routing.consumes(method, list(metadata)) - set(direct)):
        return direct, False
    with config_context(enable_metadata_routing=True):
        for estimator in (step, *inner):
            unset = [k for k, v in requests_of(estimator, "fit").items() if v is None]
            if hasattr(estimator, "set_fit_request"):
                estimator.set_fit_request(**{name: True for name in unset if name in metadata})
        routing = get_routing_for_object(step)
        names = routing.consumes("fit", list(metadata)) | routing.consumes(method, list(metadata))
    # A model of another library may know nothing of routing. Without it, a wrapper hands all on.
    unrouted = (e for e in inner if not hasattr(e, "get_metadata_routing"))
    if missed := {k: v for e in unrouted for k, v in arguments(e, "fit", metadata).items()}:
        return direct | missed, False
    return {name: metadata[name] for name in names}, bool(names)


def check_candidate(pipeline: Pipeline, metadata: Metadata, used_elsewhere: set[str]) -> None:
    """Refuse a pipeline that would ignore metadata, or pair it with the wrong rows."""
    used, metadata = set(used_elsewhere), for_pipeline(pipeline, metadata)
    sampler = None
    for name, step in pipeline.steps:
        taken = {f"{name}__{key}" for key in for_step(name, metadata)}
        for estimator in (step, *_nested(step)) if hasattr(step, "fit") else ():
            taken |= set(sources(estimator, "fit", metadata).values())
            if sampler and taken:
                raise InvalidCandidate(
                    f"{sampler} changes the rows, so {min(taken)} would no longer match them."
                )
            if hasattr(estimator, "fit_resample"):
                sampler = type(estimator).__name__
        used |= taken
    if "sample_weight" in metadata:
        for model in (pipeline[-1], *_nested(pipeline[-1])):
            # Bagging weighs rows by how often it draws them.
            if hasattr(model, "bootstrap_features") and not model.bootstrap:
                raise InvalidCandidate("Bagging cannot use sample_weight without bootstrap.")
            learns = hasattr(model, "predict") and not isinstance(model, FrozenEstimator)
            is_model = learns and not _nested(model)
            if is_model and "sample_weight" not in requests_of(model, "fit"):
                raise InvalidCandidate(f"{type(model).__name__} cannot use sample_weight.")
        used.add("sample_weight")
    if unused := set(metadata) - used:
        raise InvalidCandidate(f"No step, scorer or splitter takes {min(unused)!r}.")


def _routing(owner: Any) -> Any:
    try:
        return get_routing_for_object(owner)
    except NotImplementedError:  # some meta-estimators take their metadata only directly
        return None


def _nested(estimator: Any) -> list[Any]:
    """The estimators that fitting `estimator` fits."""

    def within(owner: Any) -> list[Any]:
        is_instance = hasattr(owner, "get_params") and not isinstance(owner, type)
        values = owner.get_params(deep=True).values() if is_instance else ()
        return [value for value in values if hasattr(value, "fit") and not isinstance(value, type)]

    found = within(estimator)
    frozen = [e for e in (estimator, *found) if isinstance(e, FrozenEstimator)]
    fixed = {id(inner) for wrapper in frozen for inner in within(wrapper)}
    return [inner for inner in found if id(inner) not in fixed]
