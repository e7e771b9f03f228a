"""Candidates and their results as plain data, from which nothing can be run."""

import base64
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from sklearn_pge.checkpoint.journal import Record
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.grammar import Derivation, Grammar, Range, Site

_FIELDS = "status error test train fit_time score_time seconds checksum predicted_classes"


def named_decisions(derivation: Derivation) -> dict[str, Any]:
    """By name and label, which keep their meaning when a grammar gains or loses alternatives."""
    return {
        site.name: value if isinstance(site.node, Range) else repr(site.node.labels[value])
        for site, value in derivation.decisions
    }


def nearest_derivation(grammar: Grammar, decisions: Mapping[str, Any]) -> Derivation:
    """The pipeline of `grammar` with those of the named decisions that it still offers."""

    def choose(site: Site) -> Any:
        node, wanted = site.node, decisions.get(site.name)
        if not isinstance(node, Range):
            return next((o for o in site.options if repr(node.labels[o]) == wanted), site.default())
        if not isinstance(wanted, Real) or wanted != wanted:
            return site.default()
        return (int if node.integer else float)(min(max(float(wanted), node.low), node.high))

    return grammar.derive(choose)


def result_record(result: Result) -> Record:
    record: Record = {"result": {name: getattr(result, name) for name in _FIELDS.split()}}
    if (predictions := result.predictions) is not None:
        text = base64.b64encode(predictions.astype("<f8").tobytes()).decode()
        record["predictions"] = {"shape": predictions.shape, "base64": text}
    return record


def stored_result(record: Record) -> Result:
    stored = record["result"]
    result = Result(**{name: stored[name] for name in _FIELDS.split() if name in stored})
    if predictions := record.get("predictions"):
        values = np.frombuffer(base64.b64decode(predictions["base64"]), "<f8")
        result.predictions = values.reshape(predictions["shape"])
    return result


def agree(stored: Result, fresh: Result) -> bool:
    """Whether two runs of a fold gave the same, but for the rounding of another processor."""
    if fresh.status != "ok" or stored.test.keys() != fresh.test.keys():
        return False
    pairs = [(stored.test[name], fresh.test[name]) for name in fresh.test]
    if stored.checksum is not None and fresh.checksum is not None:
        pairs.append((stored.checksum, fresh.checksum))
    old, new = np.transpose(pairs)
    return bool(np.allclose(old, new, rtol=1e-7, atol=0, equal_nan=True))
