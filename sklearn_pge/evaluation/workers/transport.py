"""Carry a pipeline to a worker and back, so that the user's own classes come back as themselves.

What is defined in a script or a notebook travels by value. Were it to return by value, the winner
would hold copies, which `pickle` refuses because they are not the objects of those names.
"""

import io
import pickle
from types import FunctionType
from typing import Any

import cloudpickle

from sklearn_pge.evaluation.tasks import Result


def pack(pipeline: Any) -> tuple[bytes, list[Any]]:
    """The pickle of a pipeline, and the classes and functions in it."""
    stream = io.BytesIO()
    pickler = _Noting(stream)
    pickler.definitions = []
    pickler.dump(pipeline)
    pickler.dump(definitions := list(pickler.definitions))
    return stream.getvalue(), definitions


def unpack(data: bytes) -> tuple[Any, list[Any]]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    return unpickler.load(), unpickler.load()


def pack_reply(value: Any, definitions: list[Any]) -> bytes:
    stream = io.BytesIO()
    pickler = _Referring(stream, protocol=5)
    pickler.places = {id(definition): place for place, definition in enumerate(definitions)}
    pickler.dump(value)
    return stream.getvalue()


def unpack_reply(reply: bytes, definitions: list[Any]) -> Any:
    unpickler = _Restoring(io.BytesIO(reply))
    unpickler.definitions = definitions
    return unpickler.load()


def cannot_pass(error: Exception) -> Result:
    return Result("failed", f"It cannot pass between processes: {type(error).__name__}: {error}")


def _definition(place: int) -> Any:
    """Only a name in a reply, which `_Restoring` answers itself."""


class _Noting(cloudpickle.Pickler):
    definitions: list[Any]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.definitions.append(value)
        return super().reducer_override(value)


class _Referring(cloudpickle.Pickler):
    places: dict[int, int]

    # Not `persistent_id`, which would be called for each word of a vocabulary.
    def reducer_override(self, value: Any) -> Any:
        if id(value) in self.places:
            return _definition, (self.places[id(value)],)
        return super().reducer_override(value)


class _Restoring(pickle.Unpickler):
    definitions: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.definitions.__getitem__ if found is _definition else found
