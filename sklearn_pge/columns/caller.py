"""Where a warning should point. It stands here since the reader must work on its own."""

import sys

_LIBRARIES = (__name__.partition(".")[0], "sklearn", "joblib")


def stack_level() -> int:
    """The `stacklevel` of the nearest caller outside this package, scikit-learn and joblib."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    return level
