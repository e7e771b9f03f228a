"""Collecting doctests imports every module, so leave out those whose extra is not installed."""

from importlib.util import find_spec

NEEDS = {"sklearn_pge/nlp/models/layers.py": "torch", "sklearn_pge/nlp/io/component.py": "spacy"}

collect_ignore = [module for module, package in NEEDS.items() if not find_spec(package)]
