"""Results as plain data, from which nothing can be run."""

import base64

import numpy as np

from sklearn_pge.checkpoint.journal import Record
from sklearn_pge.evaluation.tasks import Result

_FIELDS = """status error test train fit_time score_time seconds cost latency checksum
    predicted_classes"""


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
    if (stored.predictions is None) != (fresh.predictions is None):
        return False
    pairs = [(stored.test[name], fresh.test[name]) for name in fresh.test]
    if stored.checksum is not None and fresh.checksum is not None:
        pairs.append((stored.checksum, fresh.checksum))
    old, new = np.transpose(pairs)
    return bool(np.allclose(old, new, rtol=1e-7, atol=0, equal_nan=True))
