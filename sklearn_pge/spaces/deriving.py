"""What a built-in grammar gets from the columns: its default keys, and what screening finds."""

import itertools
import math
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils import _safe_indexing

from sklearn_pge.columns.readings import output_columns
from sklearn_pge.derived import Feature, Formula, Key
from sklearn_pge.derived.expressions import LARGEST, ColumnName
from sklearn_pge.derived.pilot import Pilot
from sklearn_pge.derived.screening import Screening
from sklearn_pge.derived.texts import Tokens, telling_tokens
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.spaces.derived import Derived
from sklearn_pge.spaces.draft import clip
from sklearn_pge.spaces.table import SHORT_TEXT, Layout, Table, as_input, fixed_reader
from sklearn_pge.spaces.target import Effort, Target

_MANY_LEVELS = 20
_MOST_KEYS = 12
_MOST_CLASSES = 10
_LEAST_ROWS = 300
_MOST_FEATURES = 250
_PILOT_CELLS = 250_000
_PLAIN: dict[str, Any] = {"transform_output": "default", "enable_metadata_routing": False}
_FORMULA_CELLS = 10_000_000  # a derived column costs a copy of all the others


class Findings(NamedTuple):
    derived: Sequence[Derived] = ()
    #: The short texts that say more than the other columns do, and by which tokens.
    tokens: Mapping[str, Tokens] = {}


def derive(
    X: Any,
    y: Any,
    table: Table,
    target: Target,
    effort: Effort | None,
    *,
    is_additive: bool = False,
    excluded: Collection[ColumnName] = (),
) -> Findings:
    """The default keys, for which y is not looked at, and then what `effort` finds."""
    if table.stays_sparse or target.task is None or target.n_classes > _MOST_CLASSES:
        return Findings()
    keys = [key for key in _default_keys(table) if key.columns[0] not in excluded]
    keys = keys[:_MOST_KEYS] if _may_use_target(table, target) else []
    width = len(table.columns) or table.n_columns
    is_possible = table.n_rows >= _LEAST_ROWS and width <= _MOST_FEATURES
    if effort is None or not is_possible or target.rows == "dependent":
        return Findings([Derived(key, key.steps()) for key in keys])
    with silenced(), np.errstate(all="ignore"), config_context(**_PLAIN):
        sample = _Sample(X, y, table, target, effort)
        found, tokens = sample.screen(keys, is_additive, list(excluded))
        derived = [Derived(feature, feature.steps(sample.numbers)) for feature in [*keys, *found]]
        return Findings(derived, tokens)


def _may_use_target(table: Table, target: Target) -> bool:
    return target.supervised_steps and bool(target.inner_folds(5)) and table.n_rows >= 200


def _default_keys(table: Table) -> list[Key]:
    """Categories with many levels, short texts that recur, and numbers that are named as keys."""
    columns = [
        column
        for column in table.columns
        if column.repeats and column.levels > _MANY_LEVELS and column.length <= SHORT_TEXT
        if column.kind != "tags"
    ]
    columns.sort(key=lambda column: -column.levels)
    return [Key((column.name,), column.kind == "text") for column in columns]


class _Sample:
    """Some of the rows, shuffled, with their columns as numbers and as codes of levels."""

    def __init__(self, X: Any, y: Any, table: Table, target: Target, effort: Effort) -> None:
        self.table, self.target, self.effort = table, target, effort
        rows = np.random.default_rng(0).permutation(table.n_rows)
        if effort.weights is not None:
            rows = rows[np.asarray(effort.weights)[rows] > 0]
        cells = _PILOT_CELLS / math.sqrt(max(target.n_classes - 1, 1))
        self.rows = rows[: clip(cells / (len(table.columns) or table.n_columns), 2000, 20_000)]
        self.y = np.ravel(y if target.classification else np.asarray(y, float))[self.rows]
        part = _safe_indexing(as_input(X), self.rows)
        if table.layout is Layout.RAW:
            part = fixed_reader(table.readings).fit_transform(part)
        columns: dict[ColumnName, Any] = {c.name: np.asarray(part[c.name]) for c in table.columns}
        if table.layout is Layout.ARRAY:
            columns = dict(enumerate(np.asarray(part, float).T))
        kinds: dict[ColumnName, str] = {column.name: column.kind for column in table.columns}
        self.numbers = {
            name: values.astype(float).clip(-LARGEST, LARGEST)
            for name, values in columns.items()
            if kinds.get(name, "number") == "number"
        }
        self.texts = [name for name in kinds if kinds[name] in ("text", "tags")]
        self.short_texts = {c.name: columns[c.name] for c in table.short_texts}
        self.levels = {}
        for name, values in columns.items():
            codes = pd.factorize(values, use_na_sentinel=False)[0]
            is_whole = name not in self.numbers or not np.any(self.numbers[name] % 1 > 0)
            if kinds.get(name) == "category" or (is_whole and 0 < codes.max() < 0.8 * len(codes)):
                self.levels[name] = codes

    def screen(
        self, keys: list[Key], is_additive: bool, excluded: list[Any]
    ) -> tuple[list[Feature], dict[str, Tokens]]:
        table, target, effort, y = self.table, self.target, self.effort, self.y
        if target.classification:
            y = np.unique(y, return_inverse=True)[1]
        elif target.objective.aim in ("log", "relative") and target.not_negative:
            y = np.log1p(y)
        weights, groups, times = (
            None if values is None else np.ravel(values)[self.rows]
            for values in (effort.weights, effort.groups, effort.times)
        )
        if target.rows == "ordered" and times is None:
            times = self.rows
        groups = None if groups is None else pd.factorize(groups)[0]
        if len(y) < _LEAST_ROWS or np.ptp(y) == 0 or (groups is not None and not groups.any()):
            return [], {}
        if not target.classification:
            y = y / np.abs(y).max()  # or its square may overflow
            y = (y - y.mean()) / y.std()
        pilot = Pilot(
            y,
            is_classification=target.classification,
            is_additive=is_additive,
            weights=None if weights is None else weights.astype(float),
            groups=groups,
            times=times,
        )
        if not pilot.is_possible() or not (self.numbers or self.levels):
            return [], {}
        screening = Screening(
            pilot,
            self.numbers,
            self.levels,
            excluded=excluded + self.texts,
            may_use_target=_may_use_target(table, target),
            learning_rate=effort.learning_rate,
        )
        epochs = [
            name
            for outputs in output_columns(dict(table.readings)).values()
            for name, (suffix, _) in outputs.items()
            if suffix == "_epoch"
        ]
        spans = [
            Formula("-", later, earlier) for earlier, later in itertools.combinations(epochs, 2)
        ]
        is_small = table.n_rows * table.n_columns <= _FORMULA_CELLS
        keys = [key for key in keys if key.columns[0] in self.levels]
        found, residuals = screening.run(keys, spans if is_small else None, effort.deadline)
        return found, {
            name: tokens
            for name, texts in self.short_texts.items()
            if time.monotonic() < effort.deadline
            if (tokens := telling_tokens(texts[pilot.rows], residuals))
        }
