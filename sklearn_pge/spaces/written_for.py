"""Note which columns a built-in grammar was written for, and tell when it gets others."""

import warnings
from typing import Any

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.columns.cells import split_table
from sklearn_pge.columns.inference import infer
from sklearn_pge.grammar import Grammar
from sklearn_pge.spaces.table import Layout, Table


def written_for(grammar: Grammar, table: Table) -> Grammar:
    """Return the new grammar, which now has its `columns`."""
    if table.layout is Layout.ARRAY:
        grammar.columns = {f"x{at}": "number" for at in range(table.n_columns)}
    elif table.readings:
        grammar.columns = {name: r.get("reason") or r["kind"] for name, r in table.readings.items()}
    return grammar


def warn_of_other_columns(grammar: Grammar, X: Any) -> None:
    if not (known := grammar.columns):
        return
    try:
        parts, named = split_table(X)
    except (TypeError, ValueError):  # the trials report what they cannot read
        return
    if len(parts) == len(known) and (
        not named or list(known) == [f"x{i}" for i in range(len(known))]
    ):
        parts = dict(zip(known, parts.values(), strict=True))  # they go by position
    constant = [name for name in parts if known.get(name) == "constant"]
    found = {
        "are new, and may be ignored": [name for name in parts if name not in known],
        "are missing": [name for name in known if name not in parts],
        "were constant, and are still left out although they now vary": [
            name for name in constant if infer(name, parts[name])[0].get("reason") != "constant"
        ],
    }
    if notes := [f"{names[:10]} {what}" for what, names in found.items() if names]:
        warnings.warn(
            f"The grammar was written for other columns: {'; '.join(notes)}. To read the columns "
            "afresh and keep what an earlier search learned, use "
            "AutoGrammar(task, warm_start=earlier_search).",
            stacklevel=stack_level(),
        )
