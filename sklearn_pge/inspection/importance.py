"""A regression from decisions to score: section 6.2 of Estevez-Velarde et al. (ACL 2019)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge

from sklearn_pge.grammar import Range
from sklearn_pge.inspection.decisions import Record, records_of
from sklearn_pge.inspection.results import estimated_scores

_BINS = 3


@dataclass(frozen=True, repr=False)
class DecisionImportance:
    """What `decision_importance` returns.

    Attributes
    ----------
    effects : DataFrame
        A row for each ``option`` of each ``decision``, the most important decision first.
        ``effect`` is how much the option raises the score above the average of the candidates
        that made this decision, all else being equal, and ``std_error`` is its standard error.
        ``n_tried`` candidates had the option, and ``n_failed`` of them have no score. If all
        failed, the effect is NaN.
    importances : Series
        For each decision, the standard deviation of its effect over all candidates.
    r2 : float
        R² of the regression on the candidates that it was fitted on. NaN if all scores are equal.
    cv_r2 : float
        Its leave-one-out R². Near or below 0, the effects are noise.
    n_candidates : int
        How many candidates had a score to fit.
    n_clipped : int
        How many of those scores were extremely low, and were clipped.
    """

    effects: pd.DataFrame
    importances: pd.Series
    r2: float
    cv_r2: float
    n_candidates: int
    n_clipped: int

    def __repr__(self) -> str:
        return (
            f"DecisionImportance of {self.n_candidates} candidates: r2={self.r2:.3f}, "
            f"cv_r2={self.cv_r2:.3f}\n{self.effects}"
        )


class _Term(NamedTuple):
    """A decision's part of the regression. A row of `contrasts` gives one option's effect."""

    options: pd.DataFrame
    columns: np.ndarray
    contrasts: np.ndarray


def decision_importance(search: Any) -> DecisionImportance:
    """Hyperparameter importance: estimate how each choice in the search changes the score.

    A decision is a choice of step or a hyperparameter, and its options are the values tried. A
    Bayesian ridge regression predicts each candidate's score from its decisions, so it also works
    with fewer candidates than options. Options that were only tried together get large errors.

    A numeric range is fitted as a parabola, and reported for the lower, middle and upper third of
    the values tried. A step's effect is averaged over its own hyperparameters. Candidates that
    racing dropped count with their ``estimate``; those that failed are counted but not fitted.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV

    Returns
    -------
    DecisionImportance
        Decisions with the same value in all candidates are left out.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import decision_importance
    >>> grammar = Grammar('''
    ...     Pipeline := Scale KNeighborsClassifier(n_neighbors=i(3, 7))
    ...     Scale    := none | StandardScaler()
    ... ''')
    >>> search = GrammarSearchCV(grammar, random_state=0).fit(*load_wine(return_X_y=True))
    >>> decision_importance(search).effects[["decision", "option", "effect"]].head(2).round(1)
      decision          option  effect
    0    Scale  StandardScaler     0.1
    1    Scale            none    -0.1
    """
    scores, clipped = estimated_scores(search)
    scored = np.isfinite(scores)
    records = [record for record in records_of(search).values() if np.ptp(record.values)]
    terms = {record.name: _term(record, scored) for record in records}
    design = np.hstack([np.empty((scored.sum(), 0)), *(term.columns for term in terms.values())])
    weights, covariance, r2, cv_r2 = _regression(design, scores[scored])
    importances, tables, start = {}, {}, 0
    for name, term in terms.items():
        own = slice(start, start := start + term.columns.shape[1])
        variances = np.sum(term.contrasts @ covariance[own, own] * term.contrasts, axis=1)
        importances[name] = float(np.std(term.columns @ weights[own]))
        table = term.options.assign(
            effect=term.contrasts @ weights[own], std_error=np.sqrt(np.maximum(variances, 0))
        )
        tables[name] = table.sort_values("effect", ascending=False, kind="stable")
    ranked = pd.Series(importances, dtype=float, name="importance").rename_axis("decision")
    ranked = ranked.sort_values(ascending=False, kind="stable")
    effects = pd.concat([tables[name] for name in ranked.index] or [pd.DataFrame()])
    columns = ["decision", "option", "effect", "std_error", "n_tried", "n_failed"]
    effects = effects.reindex(columns=columns).reset_index(drop=True)
    return DecisionImportance(effects, ranked, r2, cv_r2, len(design), int(clipped.sum()))


def _term(record: Record, scored: np.ndarray) -> _Term:
    labels, codes = record.levels(_BINS)
    members = np.eye(len(labels))[codes]
    basis = members
    if isinstance(record.node, Range) and record.is_continuous:
        unit = np.array([record.node.to_unit(value) for value in record.values.tolist()])
        basis = np.column_stack([2 * unit, (2 * unit - 1) ** 2])
    fitted = scored[record.rows]
    basis, counts = basis[fitted], members[fitted].sum(axis=0)
    # Centred where the decision is made and 0 elsewhere, which leaves its mean to its parent.
    basis = basis - basis.sum(axis=0) / max(len(basis), 1)
    columns = np.zeros((len(scored), basis.shape[1]))
    columns[record.rows[fitted]] = basis
    contrasts = members[fitted].T @ basis / np.where(counts, counts, np.nan)[:, None]
    options = {
        "decision": record.name,
        "option": labels,
        "n_tried": np.bincount(codes),
        "n_failed": np.bincount(codes[~fitted], minlength=len(labels)),
    }
    return _Term(pd.DataFrame(options), columns[scored], contrasts)


def _regression(design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The weights, their covariance, and R² in and out of sample."""
    n_columns, spread = design.shape[1], float(np.std(y))
    if spread <= 1e-12 * np.abs(y).max() or not design.any():
        return np.zeros(n_columns), np.zeros((n_columns, n_columns)), math.nan, math.nan
    y = (y - y.mean()) / spread
    model = BayesianRidge(fit_intercept=False).fit(design, y)
    residuals = y - design @ model.coef_
    leverages = model.alpha_ * np.sum(design @ model.sigma_ * design, axis=1) + 1 / len(y)
    left_out = residuals / np.maximum(1 - leverages, 1e-12)
    r2, cv_r2 = (float(1 - np.mean(errors**2)) for errors in (residuals, left_out))
    # With few candidates the fit passes through them all, and would take itself to be exact.
    noise = max(1 - cv_r2, 1 / model.alpha_)
    covariance = np.linalg.inv(model.lambda_ * np.eye(n_columns) + design.T @ design / noise)
    return model.coef_ * spread, covariance * spread**2, r2, cv_r2
