"""Everything about a search, in one HTML file."""

import io
import math
import os
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import pandas as pd

from sklearn_pge.inspection.decision_plots import (
    DecisionImportanceDisplay,
    HeatmapDisplay,
    LearnedGrammarDisplay,
    chosen_paths,
    telling_pair,
)
from sklearn_pge.inspection.diagram import diagram
from sklearn_pge.inspection.display import Display, load_matplotlib
from sklearn_pge.inspection.export import to_python, unfitted_winner
from sklearn_pge.inspection.gain import improvement_interval
from sklearn_pge.inspection.importance import decision_importance
from sklearn_pge.inspection.markup import shown, table, tag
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

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CAUSES_SHOWN = 50
_ERROR_LENGTH = 2000
_WEAK_FIT = 0.3


def write_report(search: Any, path: str | os.PathLike[str]) -> Path:
    """Write the winner, the leaderboard, the plots and the failures as one HTML file.

    The file has no scripts and needs no network. It holds column names and error messages, which
    may quote your data. Needs the ``plots`` extra.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    path : str or path
        The file to write or replace.

    Returns
    -------
    Path

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import write_report
    >>> search = GrammarSearchCV(Grammar("Model := SVC(C=log(0.01, 10))"), n_iter=8)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(search, pathlib.Path(folder, "search.html")).name
    'search.html'
    """
    path, overview = Path(path), _overview(search)
    sections = {
        "Winner": _winner(search),
        "Leaderboard": _leaders(search),
        "Progress": _progress(search),
        "Decisions": _decisions(search),
        "Grammar": _grammar(search),
        "Speed": _speed(search),
        "Failures": _failures(search),
    }
    title = f"{type(search).__name__} report"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", content="width=device-width, initial-scale=1", name="viewport"),
        tag("title", title),
        tag("style", files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    body = tag(
        "body",
        tag("h1", title),
        tag("nav", *(tag("a", name, href=f"#{name.lower()}") for name in sections)),
        *overview,
        *(tag("section", tag("h2", n), *parts, id=n.lower()) for n, parts in sections.items()),
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    path.write_text(f"<!DOCTYPE html>\n{page}\n", encoding="utf-8", errors="backslashreplace")
    return path


def _overview(search: Any) -> list[Element]:
    results, baseline = results_of(search), baseline_of(search)
    facts = {
        f"winner's {metric_name(search)}": finished_scores(search)[winning_row(search)],
        "ensemble": getattr(search, "ensemble_score_", None),
        "baseline": baseline,
        "candidates": len(results["status"]),
        "finished": (results["status"] == "ok").sum(),
        "folds": search.n_splits_,
        "seconds": f"{results['elapsed'].max():,.1f}",
    }
    cards = (
        tag("div", tag("dt", name), tag("dd", shown(value)))
        for name, value in facts.items()
        if value is not None
    )
    note = (
        "The winner was chosen for its score on these folds, so that score is optimistic. "
        "To learn how it will do, score it on rows that the search never saw."
    )
    if baseline is not None and (interval := improvement_interval(search)):
        note += " The baseline was beaten at try {}, and the best score came at try {}.".format(
            *interval
        )
    return [tag("dl", *cards), tag("p", note)]


def _winner(search: Any) -> list[Element]:
    try:
        code = tag("pre", tag("code", to_python(search)))
    except ValueError as error:
        code = tag("p", error)
    return [
        tag("div", diagram(unfitted_winner(search)), class_="diagram scroll"),
        tag("details", tag("summary", "As Python"), code, open=""),
    ]


def _leaders(search: Any) -> list[Element]:
    note = (
        "Steps that differ from the first row are bold, and most defaults and constants are left "
        "out. The spread is over folds, and times are for one. "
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
    progress = partial(ProgressDisplay.from_estimator, search)
    plots: list[tuple[Any, str]] = [
        (StatusDisplay, "What became of the candidates. Racing drops those unlikely to win."),
        (ScoreDensityDisplay, "The distribution of scores, estimates included."),
    ]
    figures = [_figure(partial(kind.from_estimator, search), text) for kind, text in plots]
    return [
        _figure(progress, "Scores as they came in.", (11, 4)),
        tag("div", *figures, class_="plots"),
    ]


def _decisions(search: Any) -> list[Element]:
    importance = decision_importance(search)
    if math.isnan(importance.r2):
        return [tag("p", "The scores do not differ, so no decision explains them.")]
    display = DecisionImportanceDisplay(importance=importance, score_name=metric_name(search))
    caption = (
        "What each option adds to the score, beside the average candidate that made that "
        "decision. Whiskers are two standard errors, and the number is how often it was tried."
    )
    figures = [_figure(display.plot, caption, display.figsize)]
    if pair := telling_pair(search, importance):
        draw = partial(HeatmapDisplay.from_estimator, search, x=pair[1], y=pair[0])
        caption = "The best score for each pair of options. Blank pairs have none."
        figures.append(_figure(draw, caption, HeatmapDisplay.figsize))
    note = (
        f"A regression on {importance.n_candidates:,} candidates explains {importance.r2:.0%} of "
        f"the variance in their scores, and {max(importance.cv_r2, 0):.0%} in cross-validation."
    )
    if importance.cv_r2 < _WEAK_FIT:
        note += " That is little, so take these effects as hints. More candidates may help."
    if importance.n_clipped:
        note += f" Extreme scores, clipped here and in the plots: {importance.n_clipped}."
    effects = tag("details", tag("summary", "All effects"), table(importance.effects))
    return [tag("p", note), tag("div", *figures, class_="plots"), effects]


def _grammar(search: Any) -> list[Element]:
    parts, learned = [], getattr(search, "learned_grammar_", None)
    if any(results_of(search)["params"]):
        display = LearnedGrammarDisplay(paths=chosen_paths(search, 6))
        caption = "The probabilities that moved most, and the intervals that numbers came from."
        if learned is None:
            caption = "This strategy keeps no probabilities. PGE learns these from its candidates."
        parts.append(_figure(display.plot, caption, display.figsize))
    for name, grammar in [("The grammar", search.grammar_), ("With learned weights", learned)]:
        if grammar is not None:
            parts.append(tag("details", tag("summary", name), tag("pre", grammar)))
    return parts


def _speed(search: Any) -> list[Element]:
    caption = "No candidate is both quicker and better than one on the front, marked by its row."
    figure = _figure(partial(ParetoFrontDisplay.from_estimator, search), caption)
    return [figure, _candidates(pareto_front(search))]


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
    return table(board.rename(columns={"std": "spread", **times}))


def _figure(
    draw: Callable[..., Display], caption: str, size: tuple[float, float] = Display.figsize
) -> Element:
    # Not through pyplot, which would open windows and keep the figures.
    figure = load_matplotlib("matplotlib.figure").Figure(size, layout="constrained")
    draw(ax=figure.subplots())
    picture = io.BytesIO()
    # Text stays text, so the browser's fonts supply the letters that matplotlib's lack.
    as_text = load_matplotlib("matplotlib").rc_context({"svg.fonttype": "none"})
    with as_text, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))
