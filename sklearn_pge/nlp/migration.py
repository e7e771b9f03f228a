"""Open what release 0.4.0 stored: pickles of classes that have moved, and checkpoints."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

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


def released_rules(rules: dict[str, str]) -> str | None:
    """The text that the same call of `knowledge_grammar` gave in 0.4.0, if it made `rules`.

    Journals stored decisions by position, so this text only gives them their names.
    """
    if not rules.keys() >= {"Pipeline", "Representation", "Cutoffs"}:
        return None
    stored = json.loads(Path(__file__).with_name("rules-0.4.0.json").read_text(encoding="utf-8"))
    variants = stored["text" if "AB" in rules else "spans" if "B_C" in rules else "phrases"]
    old: dict[str, str] = {name: rules[name] for name in ("Pipeline", "Encoding") if name in rules}
    old["Representation"] = re.sub(r"char_ngrams=[^,]*, ", "", rules["Representation"])
    old |= variants["plain"] | (variants["neural"] if "PairNeural" in rules else {})
    return "\n".join(f"{name} := {body}" for name, body in old.items())
