"""How a mistake in a grammar is reported."""

from collections.abc import Iterable
from difflib import get_close_matches


class GrammarError(ValueError):
    """A mistake in the text of a grammar. The message gives its line.

    Examples
    --------
    >>> from sklearn_pge import Grammar, GrammarError
    >>> try:
    ...     Grammar("Model := SVC(kernal='rbf')")
    ... except GrammarError as error:
    ...     print(error)
    Line 1: SVC has no parameter 'kernal'. Did you mean 'kernel'?
    """


def mistake(line: int, message: str) -> GrammarError:
    return GrammarError(f"Line {line}: {message}")


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name most like `name`, or nothing."""
    by_lower = {candidate.lower(): candidate for candidate in sorted(valid)}
    matches = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[matches[0]]!r}?" if matches else ""
