"""The sections of a report that describe the search: its candidates, progress and failures."""

import math
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from sklearn_pge.inspection.decision_plots import (
    DecisionImportanceDisplay,
    HeatmapDisplay,
    LearnedGrammarDisplay,
    chosen_paths,
    telling_pair,
)
from sklearn_pge.inspection.diagram import diagram
from sklearn_pge.inspection.export import to_python, unfitted_winner
from sklearn_pge.inspection.gain import improvement_interval
from sklearn_pge.inspection.importance import decision_importance
from sklearn_pge.inspection.markup import cards, figure, table, tag
from sklearn_pge.inspection.results import (
    baseline_of,
    finished_scores,
    metric_name,
    results_of,
    winning_row,
)
from sklearn_pge.inspection.score_plots import (
    ParetoFrontDisplay,
    ProgressDisplay,
    ScoreDensityDisplay,
    StatusDisplay,
)
from sklearn_pge.inspection.summary import THEN
from sklearn_pge.inspection.tables import failures, leaderboard, pareto_front

_CAUSES_SHOWN = 50
_ERROR_LENGTH = 2000
# Cross-validated R² of the regression from decisions to score.
_NO_FIT, _WEAK_FIT = 0.1, 0.3


def search_sections(search: Any) -> dict[str, list[Element]]:
    return {
        "Search": _overview(search),
        "Best pipeline": _winner(search),
        "Leaderboard": _leaders(search),
        "Progress": _progress(search),
        "Decisions": _decisions(search),
        "Search space": _grammar(search),
        "Speed": _speed(search),
        "Failures": _failures(search),
    }


def _overview(search: Any) -> list[Element]:
    results, baseline = results_of(search), baseline_of(search)
    facts = {
        f"cross-validated {metric_name(search)}": finished_scores(search)[winning_row(search)],
        "ensemble": getattr(search, "ensemble_score_", None),
        "baseline": baseline,
        "candidates": len(results["status"]),
        "finished": (results["status"] == "ok").sum(),
        "folds": search.n_splits_,
        "seconds": f"{results['elapsed'].max():,.1f}",
    }
    note = (
        "The best pipeline was chosen for its score on these folds, so that score is optimistic. "
        "Only a score on test data that the search never saw is unbiased."
    )
    if baseline is not None and (interval := improvement_interval(search)):
        note += " Candidate {} first beat the baseline, and candidate {} was the best.".format(
            *interval
        )
    return [cards(facts), tag("p", note)]


def _winner(search: Any) -> list[Element]:
    parts = [tag("div", diagram(unfitted_winner(search)), class_="diagram scroll")]
    try:
        short, whole = to_python(search, standalone=False), to_python(search)
    except ValueError as error:
        return [*parts, tag("p", error)]
    parts.append(tag("details", tag("summary", "As Python"), _code(short), open=""))
    if whole != short:
        parts.append(tag("details", tag("summary", "As Python without sklearn_pge"), _code(whole)))
    return parts


def _code(source: str) -> Element:
    return tag("pre", tag("code", source))


def _leaders(search: Any) -> list[Element]:
    note = (
        "Steps that differ from the first row are bold, and most default parameters are left out. "
        "std is the standard deviation over folds, and times are per fold. "
        "to_python(search, row) gives the code of any row."
    )
    board = leaderboard(search)
    best = board["pipeline"].iloc[0].split(THEN)
    board["pipeline"] = board["pipeline"].map(lambda line: _marked(line.split(THEN), best))
    return [_candidates(board), tag("p", note)]


def _marked(steps: list[str], best: list[str]) -> Element:
    parts = [part for step in steps for part in (THEN, step if step in best else tag("b", step))]
    return tag("span", *parts[1:])


def _progress(search: Any) -> list[Element]:
    # Not by time: racing ends many candidates at once, which would put them all on one spot.
    progress = partial(ProgressDisplay.from_estimator, search, x="candidate")
    plots: list[tuple[Any, str]] = [
        (StatusDisplay, "The status of the candidates. Dropped ones lost on their first folds."),
        (ScoreDensityDisplay, "The distribution of scores, with estimates for dropped candidates."),
    ]
    figures = [figure(partial(kind.from_estimator, search), text) for kind, text in plots]
    return [
        figure(progress, "Cross-validated scores, in the order of the candidates.", (11, 4)),
        tag("div", *figures, class_="plots"),
    ]


def _decisions(search: Any) -> list[Element]:
    importance = decision_importance(search)
    if math.isnan(importance.r2):
        return [tag("p", "The scores do not differ, so no decision explains them.")]
    note = (
        f"A regression from the choices of steps and hyperparameters to the scores of "
        f"{importance.n_candidates:,} candidates explains {max(importance.cv_r2, 0):.0%} of their "
        "variance in cross-validation."
    )
    figures, effects = [], []
    if importance.cv_r2 < _NO_FIT:
        note += " Its effects would be noise, so they are not shown. More candidates may help."
    else:
        display = DecisionImportanceDisplay(importance=importance, score_name=metric_name(search))
        caption = (
            "How much each option raises or lowers the score, ± two standard errors. "
            "In brackets is how often it was tried."
        )
        figures.append(figure(display.plot, caption, display.figsize))
        effects.append(tag("details", tag("summary", "All effects"), table(importance.effects)))
        if importance.cv_r2 < _WEAK_FIT:
            note += " That is little, so take these effects as hints. More candidates may help."
    if pair := telling_pair(search, importance):
        draw = partial(HeatmapDisplay.from_estimator, search, x=pair[1], y=pair[0])
        caption = "The best score for each pair of options. A blank pair has no score."
        figures.append(figure(draw, caption, HeatmapDisplay.figsize))
    if importance.n_clipped:
        note += f" Extreme scores, clipped here and in the plots: {importance.n_clipped}."
    return [tag("p", note), tag("div", *figures, class_="plots"), *effects]


def _grammar(search: Any) -> list[Element]:
    parts, learned = [], getattr(search, "learned_grammar_", None)
    if any(results_of(search)["params"]):
        display = LearnedGrammarDisplay(paths=chosen_paths(search, 6))
        caption = "How the search learned to favour some options, and to narrow some ranges."
        if learned is None:
            caption = "What strategy='pge' would have learned to favour from these candidates."
        parts.append(figure(display.plot, caption, display.figsize))
    for name, grammar in [("The grammar", search.grammar_), ("With learned weights", learned)]:
        if grammar is not None:
            parts.append(tag("details", tag("summary", name), tag("pre", grammar)))
    return parts


def _speed(search: Any) -> list[Element]:
    caption = "The Pareto front, numbered by row: no other candidate is both faster and better."
    plot = figure(partial(ParetoFrontDisplay.from_estimator, search), caption)
    return [plot, _candidates(pareto_front(search))]


def _failures(search: Any) -> list[Element]:
    causes = failures(search)
    if causes.empty:
        return [tag("p", "No candidate had an error.")]
    listed = pd.DataFrame(
        {
            "count": causes["count"],
            "first row": [rows[0] for rows in causes["rows"]],
            "status": causes["status"],
            "error": [e[:_ERROR_LENGTH] + "…" * (len(e) > _ERROR_LENGTH) for e in causes["error"]],
            "all of them chose": [
                "\n".join(f"{name} = {value}" for name, value in suspects.items())
                for suspects in causes["suspects"]
            ],
        }
    )
    parts = [table(listed[:_CAUSES_SHOWN])]
    if len(causes) > _CAUSES_SHOWN:
        parts.append(tag("p", f"failures(search) has {len(causes) - _CAUSES_SHOWN} more causes."))
    return parts


def _candidates(board: pd.DataFrame) -> Element:
    board = board.reset_index()
    times = {"fit_time": "fit ms", "score_time": "predict ms"}
    board[list(times)] *= 1000
    return table(board.rename(columns=times))
