"""Keep what an encoder has read, so that a search encodes each sentence once."""

import contextlib
import hashlib
import os
import random
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from sklearn_pge.evaluation.sharing.cache import Cache
from sklearn_pge.evaluation.workers.worker import FOLDER_PREFIX
from sklearn_pge.nlp.models import encoders
from sklearn_pge.nlp.models.encoders import EncoderOutput

# Outputs last while any analysed texts use them, and the latest ones beyond that.
_IN_USE: WeakValueDictionary[bytes, EncoderOutput] = WeakValueDictionary()
_LATEST = Cache(2**28)


def read(name: str, device: str, sentences: Sequence[tuple[str, ...]]) -> list[EncoderOutput]:
    """Return the output of each sentence: from memory, from another worker, or made now."""
    encoder = encoders.load(name, device)
    model = name, device, encoder.signature.tolist()
    scope = hashlib.sha256(ascii(model).encode()).hexdigest()
    keys = [hashlib.sha256(ascii((scope, words)).encode()).digest() for words in sentences]
    found = {key: output for key in keys if (output := _IN_USE.get(key))}
    wanted = list({k: w for k, w in zip(keys, sentences, strict=True) if k not in found}.items())
    # Workers want the same sentences at the same time: each begins somewhere else.
    random.Random(os.getpid()).shuffle(wanted)
    for key, words in wanted:
        if (output := _fetch(key)) is None:
            output = encoder.read(words)
            _publish(key, output)
        found[key] = _IN_USE[key] = output
        _LATEST.put(key, output, (output.vectors, output.attention))
    return [found[key] for key in keys]


def _worker_folder() -> Path | None:
    """In a search's worker, return its temporary folder, which is removed when it ends."""
    folder = Path(os.environ.get("TMPDIR", ""))
    return folder if folder.name.startswith(FOLDER_PREFIX) else None


def _publish(key: bytes, output: EncoderOutput) -> None:
    if folder := _worker_folder():
        with contextlib.suppress(OSError):  # a full disk only ends the sharing
            np.savez(folder / "draft.npz", vectors=output.vectors, attention=output.attention)
            (folder / "draft.npz").replace(folder / f"{key.hex()}.npz")


def _fetch(key: bytes) -> EncoderOutput | None:
    if own := _worker_folder():
        for folder in own.parent.glob(f"{FOLDER_PREFIX}*"):
            with contextlib.suppress(OSError):  # not there, or gone with its worker
                if folder.lstat().st_uid == own.stat().st_uid:
                    with np.load(folder / f"{key.hex()}.npz") as arrays:
                        return EncoderOutput(arrays["vectors"], arrays["attention"])
    return None
