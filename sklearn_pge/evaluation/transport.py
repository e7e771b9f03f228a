"""Carry a pipeline to a worker and back, so that the user's own classes come back as themselves.

What is defined in a script or a notebook travels by value. Were it to return by value, the winner
would hold copies, which `pickle` refuses because they are not the objects of those names.
"""

import io
import pickle
from types import FunctionType
from typing import Any

import cloudpickle


class Parcel:
    """A pickled pipeline, with the classes and functions in it."""

    def __init__(self, pipeline: Any) -> None:
        stream = io.BytesIO()
        pickler = _Noting(stream)
        self._definitions: list[Any] = []
        pickler.definitions = self._definitions
        pickler.dump(pipeline)
        pickler.dump(list(self._definitions))
        self.data = stream.getvalue()

    def open_reply(self, reply: bytes) -> Any:
        unpickler = _Restoring(io.BytesIO(reply))
        unpickler.definitions = self._definitions
        return unpickler.load()


def unpack(data: bytes) -> tuple[Any, list[Any]]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    return unpickler.load(), unpickler.load()


def pack_reply(value: Any, definitions: list[Any]) -> bytes:
    stream = io.BytesIO()
    pickler = _Referring(stream)
    pickler.places = {id(definition): place for place, definition in enumerate(definitions)}
    pickler.dump(value)
    return stream.getvalue()


class _Noting(cloudpickle.Pickler):
    definitions: list[Any]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.definitions.append(value)
        return super().reducer_override(value)


class _Referring(cloudpickle.Pickler):
    places: dict[int, int]

    def persistent_id(self, value: Any) -> int | None:
        return self.places.get(id(value))


class _Restoring(pickle.Unpickler):
    definitions: list[Any]

    def persistent_load(self, place: int) -> Any:
        return self.definitions[place]
