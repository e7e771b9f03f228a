"""The record of a candidate, and the table and messages made from such records.

Pickles name this module.
"""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.evaluation.budget import BUDGET_ENDED
from sklearn_pge.evaluation.tasks import Candidate, Result, Status
from sklearn_pge.grammar import Derivation
from sklearn_pge.grammar.nodes import Call, Name

STOPPED = "The search was stopped before it finished."
_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class Trial:
    """A candidate with its outcome, as callbacks receive it.

    Attributes
    ----------
    number : int
        Its row in ``cv_results_``.
    params : dict
        What ``grammar_.build`` takes. With `param_distributions`, your own keys and values.
    pipeline : str
        The candidate in the grammar's notation.
    status : {"ok", "dropped", "slow", "invalid", "failed", "timeout", "memory", "crashed"}
    error : str or None
        The cause of a failure.
    estimate : float
        The mean validation score; for a dropped candidate, a guess at it; else NaN.
    elapsed : float
        Seconds from the start of `fit` to this outcome.

    Examples
    --------
    >>> from sklearn_pge import GrammarSearchCV
    >>> def good_enough(trial):
    ...     return trial.score > 0.95
    >>> search = GrammarSearchCV(callbacks=[good_enough])
    """

    number: int
    params: dict[str, Any]
    pipeline: str
    status: Status
    error: str | None
    estimate: float
    elapsed: float
    folds: Sequence[Result] = field(repr=False)

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        status, derivation = candidate.status or "timeout", candidate.tuned or candidate.derivation
        estimate = candidate.estimate if status in ("ok", "dropped") else math.nan
        folds = [replace(fold, model=None, predictions=None) for fold in candidate.folds]
        outcome = status, candidate.error, estimate, candidate.elapsed, folds
        return cls(candidate.number, derivation.params, derivation.text, *outcome)

    @property
    def score(self) -> float:
        """The mean validation score, or NaN unless the status is ``"ok"``."""
        return self.estimate if self.status == "ok" else math.nan


def count_estimators(derivation: Derivation) -> int:
    return sum(isinstance(node, Call | Name) for node in derivation.term.walk())


def comparable(scores: Any, *, rounded: bool) -> Any:
    """Scores to rank by. Rounding overlooks what the order of a sum changes."""
    if not rounded:
        return scores
    mantissa, exponent = np.frexp(scores)
    return np.ldexp(np.round(mantissa, 12), exponent)


def results_table(
    trials: Sequence[Trial], n_folds: int, *, error_score: Any, rounded: bool
) -> dict[str, Any]:
    """``cv_results_``, laid out as by GridSearchCV."""
    table: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        times = [[getattr(fold, name) for fold in trial.folds] or [0.0] for trial in trials]
        table[f"mean_{name}"] = np.array([np.mean(row) for row in times])
        table[f"std_{name}"] = np.array([np.std(row) for row in times])
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        table[f"param_{name}"] = _param_column(trials, name)
    table["params"] = [trial.params for trial in trials]
    ok = np.array([trial.status == "ok" for trial in trials])
    failed = ~ok & np.array([trial.status != "dropped" for trial in trials])
    filler = np.nan if error_score == "raise" else error_score
    others = np.where(failed, filler, np.nan)
    first = next((trial.folds[0] for trial in trials if trial.folds), Result())
    for metric in first.test:
        for side in ("test", "train") if first.train else ("test",):
            scores = np.full((len(trials), n_folds), np.nan)
            scores[failed] = filler
            for row, trial in zip(scores, trials, strict=True):
                row[: len(trial.folds)] = [
                    getattr(f, side).get(metric, np.nan) for f in trial.folds
                ]
            for k in range(n_folds):
                table[f"split{k}_{side}_{metric}"] = scores[:, k]
            means = table[f"mean_{side}_{metric}"] = np.where(ok, scores.mean(axis=1), others)
            table[f"std_{side}_{metric}"] = np.where(ok, scores.std(axis=1), 0 * others)
            if side == "test":
                ranked = np.where(ok & ~np.isnan(means), means, -np.inf)
                ranks = rankdata(-comparable(ranked, rounded=rounded), method="min")
                table[f"rank_test_{metric}"] = ranks.astype(np.int32)
    for name in ("status", "error", "pipeline"):
        table[name] = np.array([getattr(trial, name) for trial in trials], dtype=object)
    for name in ("estimate", "elapsed"):
        table[name] = np.array([getattr(trial, name) for trial in trials])
    return table


def report_failures(trials: Sequence[Trial]) -> None:
    """Raise if no candidate finished, and warn once if some failed."""
    if not any(trial.status == "ok" for trial in trials):
        advice = ""
        if any(trial.status == "slow" for trial in trials):
            advice = "\nNone was fast enough. Raise max_latency, or search simpler pipelines."
        elif not trials or any(trial.status == "timeout" for trial in trials):
            advice = (
                "\nRaise time_budget or trial_timeout, use fewer folds (cv) or rows, or put a "
                "quick pipeline in the grammar's `starts`."
            )
        elif any(trial.status == "memory" for trial in trials):
            advice = "\nRaise memory_limit, or use fewer rows or columns."
        raise ValueError(
            f"No candidate could finish, of {len(trials)} tried.{_causes(trials)}{advice}"
        )
    failed = [
        trial
        for trial in trials
        if trial.error and trial.error not in (BUDGET_ENDED, STOPPED) and trial.status != "slow"
    ]
    if failed:
        warnings.warn(
            f"{len(failed)} of {len(trials)} candidates had errors, which are in "
            f"cv_results_['error'].{_causes(failed)}",
            FitFailedWarning,
            stacklevel=stack_level(),
        )


def _causes(trials: Sequence[Trial]) -> str:
    counts = Counter((trial.status, trial.error) for trial in trials if trial.error)
    lines = [f"\n{n} {status}: {error}" for (status, error), n in counts.most_common(_CAUSES_SHOWN)]
    more = len(counts) - len(lines)
    return "".join(lines) + (f"\n... and {more} other causes." if more else "")


def _param_column(trials: Sequence[Trial], name: str) -> np.ma.MaskedArray:
    values = {i: trial.params[name] for i, trial in enumerate(trials) if name in trial.params}
    kinds = set(map(type, values.values()))
    is_numeric = kinds <= {int, float} or kinds == {bool}
    dtype = np.array(list(values.values())).dtype if is_numeric else object
    column = np.ma.masked_all(len(trials), dtype)
    for i, value in values.items():
        column[i] = value
    return column
