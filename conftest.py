"""Settings for the whole test run, doctests included."""

import os
from importlib.util import find_spec

# Collecting doctests imports every module, so leave out those whose extra is not installed.
NEEDS = {"sklearn_pge/nlp/models/layers.py": "torch"}

collect_ignore = [module for module, package in NEEDS.items() if not find_spec(package)]


def pytest_runtest_logreport(report):
    """List what was skipped in the file that SKIPPED_TESTS names, for CI to run with the extras."""
    if report.skipped and (path := os.environ.get("SKIPPED_TESTS")):
        with open(path, "a") as file:
            print(report.nodeid, file=file)


pytest_collectreport = pytest_runtest_logreport
