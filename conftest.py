"""Settings for the whole test run, doctests included."""

import os
from importlib.util import find_spec

# Collecting doctests imports every module, so leave out those whose extra is not installed.
NEEDS = {"sklearn_pge/nlp/models/layers.py": "torch", "sklearn_pge/nlp/io/component.py": "spacy"}

collect_ignore = [module for module, package in NEEDS.items() if not find_spec(package)]


def note_skipped(names):
    """List them in the file that SKIPPED_TESTS names, for CI to run once it has the extras."""
    if path := os.environ.get("SKIPPED_TESTS"):
        with open(path, "a") as file:
            file.writelines(f"{name}\n" for name in names)


def pytest_sessionstart():
    note_skipped(collect_ignore)


def pytest_runtest_logreport(report):
    if report.skipped:
        note_skipped([report.nodeid])


pytest_collectreport = pytest_runtest_logreport
