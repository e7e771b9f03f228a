"""Find the derived features that help: propose many from the residuals, and confirm by a fit."""

import itertools
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import TargetEncoder

from sklearn_pge.derived.evolution import Evolution
from sklearn_pge.derived.expressions import LARGEST, ColumnName, Count, Feature, Formula, Key
from sklearn_pge.derived.pilot import Pilot
from sklearn_pge.derived.residuals import Residuals

_ROUNDS = 3
_FORMULAS_A_ROUND, _KEYS_A_ROUND = 5, 4
_FORMULA_ROWS = 4000
_MOST_TERMINALS = 200
_MOST_PAIRED = 24  # columns
_LEAST_KEY_GAIN = 20.0
_CLEAR = 1.5  # standard errors


class Screening:
    """Screens the features of `numbers` and `levels`, which hold the rows of `pilot`.

    `levels` has the codes of each column that may be a key. Those in `numbers` too need evidence
    to become one; the others are categories or texts.
    """

    def __init__(
        self,
        pilot: Pilot,
        numbers: Mapping[ColumnName, np.ndarray],
        levels: Mapping[ColumnName, np.ndarray],
        *,
        excluded: Sequence[ColumnName],
        may_use_target: bool,
        learning_rate: float,
    ) -> None:
        self.pilot, self.numbers, self.levels = pilot, numbers, levels
        self._excluded = excluded
        self._may_use_target = may_use_target
        self._learning_rate = learning_rate
        self._rng = np.random.default_rng(0)
        self._tried: set[Feature] = set()
        self._features: dict[Any, list[np.ndarray]] = {}  # those of the pilot, for each fold

    def run(
        self, keys: Sequence[Key], spans: Sequence[Formula] | None, deadline: float
    ) -> tuple[list[Feature], Residuals]:
        """What is worth adding to `keys`, the best first, and the errors that are then left.

        `spans` is None to try no formulas.
        """
        self._tried = set(keys)
        n_folds, plain = len(self.pilot.folds), {**self.levels, **self.numbers}
        self._features = {name: [values] * n_folds for name, values in plain.items()}
        categories = [Key((name,)) for name in self.levels if name not in self.numbers]
        # An additive pilot could not tell the levels of a category apart by their codes.
        encoded = [*keys, *categories * self.pilot.is_additive * self._may_use_target]
        self._features |= {key: self._values(key) for key in encoded}
        start = time.monotonic()
        outcome = self.pilot.run(self._features.values())
        deadline -= time.monotonic() - start  # so that the last fit ends in time
        # Where y is noise, a feature may only keep the pilot from overfitting.
        constant = self.pilot.constant()
        found: list[Feature] = []
        # Differences of dates go first, since pairs of their parts would take their place.
        proposers: list[Any] = [
            partial(self._spans, spans or ()),
            *[self._keys] * self._may_use_target,
        ]
        proposers += [] if spans is None else [self._formulas]
        for _, propose in itertools.product(range(_ROUNDS), list(proposers)):
            if propose not in proposers or time.monotonic() > deadline:
                continue
            new = propose(outcome.residuals)
            self._tried.update(new)
            features = self._features | {feature: self._values(feature) for feature in new}
            better = self.pilot.run(features.values()) if new else outcome
            # The larger the gain in the residuals, the less the fit has to show.
            errors = np.clip((70 - max(new.values(), default=0)) / 25, -_CLEAR, _CLEAR)
            if new and better.beats(outcome, errors) and better.beats(constant, _CLEAR):
                found, self._features, outcome = [*found, *new], features, better
            else:
                proposers.remove(propose)
        return found, outcome.residuals

    def _spans(self, spans: Sequence[Formula], residuals: Residuals) -> dict[Any, float]:
        gains = {
            span: residuals.gain(self._values(span)[0][self.pilot.rows])
            for span in spans
            if span not in self._tried and not set(span.columns) & set(self._excluded)
        }
        best = sorted(gains, key=lambda span: -gains[span])[:_FORMULAS_A_ROUND]
        return {span: gains[span] for span in best if gains[span] > residuals.chance(len(gains))}

    def _keys(self, residuals: Residuals) -> dict[Any, float]:
        names = [name for name in self.levels if name not in self._excluded]
        rows = self.pilot.rows
        gains = {Key((name,)): residuals.key_gain(self.levels[name][rows]) for name in names}
        # The columns that the model uses, or ought to, are the likeliest to interact.
        used = Residuals.of(residuals.raw)
        names.sort(key=lambda name: -used.key_gain(self.levels[name][rows]))
        for pair in itertools.combinations(sorted(names[:_MOST_PAIRED], key=str), 2):
            alone = max(gains[Key((name,))] for name in pair)
            gains[Key(pair)] = residuals.key_gain(self._codes(pair)[rows]) - 1.5 * alone
        least = max(_LEAST_KEY_GAIN, 0.05 * max(gains.values(), default=0))
        chosen: list[Key] = []
        for key in sorted(gains, key=lambda key: -gains[key]):
            is_like = any(set(key.columns) & set(other.columns) for other in chosen)
            if gains[key] > least and key not in self._tried and not is_like and self._recurs(key):
                chosen.append(key)
        counts = {
            Count(name): residuals.gain(self._values(Count(name))[0][rows])
            for name in names
            if self.levels[name].max() >= 40 and Count(name) not in self._tried
            # While its levels differ by themselves, any number for each level would seem to help.
            if gains[Key((name,))] < _LEAST_KEY_GAIN and self._recurs(Key((name,)))
        }
        least = residuals.chance(100)
        common = sorted((c for c in counts if counts[c] > least), key=lambda c: -counts[c])
        return {key: gains[key] for key in chosen[:_KEYS_A_ROUND]} | dict.fromkeys(common[:2], 0)

    def _formulas(self, residuals: Residuals) -> dict[Any, float]:
        rows = self.pilot.rows[:_FORMULA_ROWS]
        table = {name: values[rows] for name, values in self.numbers.items()}
        table = {
            name: values
            for name, values in table.items()
            if name not in self._excluded and np.isnan(values).mean() < 0.4
            if -LARGEST < np.nanmin(values) < np.nanmax(values) < LARGEST
        }
        if not 2 <= len(table) <= _MOST_TERMINALS:
            return {}
        known = [feature for feature in self._tried if isinstance(feature, Formula)]
        residuals, fold = residuals.head(len(rows)), self.pilot.fold_of_rows[: len(rows)]
        seen = {name: np.array(folds)[fold, rows] for name, folds in self._features.items()}
        # Of a key's mean for each class, the first stands for all.
        residuals.separate({name: v.reshape(len(rows), -1)[:, 0] for name, v in seen.items()})
        evolution = Evolution(table, residuals, known, self._learning_rate)
        found = evolution.run(self._rng, _FORMULAS_A_ROUND)
        return {f: gain for f, gain in found.items() if f.values(self.numbers) is not None}

    def _recurs(self, key: Key) -> bool:
        """Whether new rows have levels that training had, unlike those of new groups or dates."""
        codes, (train, test) = self._codes(key.columns), self.pilot.folds[0]
        return bool(np.isin(codes[test], codes[train]).mean() > 0.2)

    def _codes(self, columns: Sequence[ColumnName]) -> np.ndarray:
        codes = self.levels[columns[0]]
        for name in columns[1:]:
            codes = pd.factorize(codes * len(codes) + self.levels[name])[0]
        return codes

    def _values(self, feature: Feature) -> list[Any]:
        """For all rows, as each fold of the pilot would have them."""
        pilot = self.pilot
        if isinstance(feature, Formula):
            return [feature.values(self.numbers)] * len(pilot.folds)
        codes = self._codes(feature.columns)
        if isinstance(feature, Count):
            return [np.bincount(codes)[codes].astype(float)] * len(pilot.folds)
        target_type = "auto" if pilot.is_classification else "continuous"
        values = []
        for train, _ in pilot.folds:
            groups = None if pilot.groups is None else pilot.groups[train]
            folds = KFold(5) if groups is None else GroupKFold(min(len(set(groups)), 5))
            encoder = TargetEncoder(target_type=target_type, cv=[*folds.split(train, None, groups)])
            cross_fitted = encoder.fit_transform(codes[train, None], pilot.y[train])
            values.append(encoder.transform(codes[:, None]))
            values[-1][train] = cross_fitted
        return values
