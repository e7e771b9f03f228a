"""Explain a fitted search and its model: tables, plots, an HTML report and Python source."""

from sklearn_pge.inspection.decision_plots import (
    DecisionImportanceDisplay,
    HeatmapDisplay,
    LearnedGrammarDisplay,
)
from sklearn_pge.inspection.export import to_python
from sklearn_pge.inspection.gain import improvement_interval, normalized_score
from sklearn_pge.inspection.importance import DecisionImportance, decision_importance
from sklearn_pge.inspection.permutation import column_importance
from sklearn_pge.inspection.report import write_report
from sklearn_pge.inspection.score_plots import (
    ParetoFrontDisplay,
    ProgressDisplay,
    ScoreDensityDisplay,
    StatusDisplay,
)
from sklearn_pge.inspection.specificity import nmad
from sklearn_pge.inspection.tables import failures, leaderboard, pareto_front

__all__ = [
    "DecisionImportance",
    "DecisionImportanceDisplay",
    "HeatmapDisplay",
    "LearnedGrammarDisplay",
    "ParetoFrontDisplay",
    "ProgressDisplay",
    "ScoreDensityDisplay",
    "StatusDisplay",
    "column_importance",
    "decision_importance",
    "failures",
    "improvement_interval",
    "leaderboard",
    "nmad",
    "normalized_score",
    "pareto_front",
    "to_python",
    "write_report",
]
