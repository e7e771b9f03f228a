"""Let pickles of release 0.4.0 find the classes that have since moved into subpackages."""

import sys
from importlib import import_module

_MOVED = {
    "_batches": "models.batches",
    "bounded": "models.bounded",
    "encoding": "features.encoding",
    "learning": "models.learning",
    "lexicon": "features.lexicon",
    "networks": "models.networks",
    "sequences": "models.sequences",
    "spans": "features.spans",
}


def register_moved_modules() -> None:
    """Python imports a package before its modules, so `pickle` then finds the old names taken."""
    for old, new in _MOVED.items():
        sys.modules[f"{__package__}.{old}"] = import_module(f"{__package__}.{new}")
