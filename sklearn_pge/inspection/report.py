"""A model and its search, in one HTML file."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

from sklearn_pge.inspection import model_sections
from sklearn_pge.inspection.export import unfitted_winner
from sklearn_pge.inspection.held_out import HeldOut
from sklearn_pge.inspection.markup import tag
from sklearn_pge.inspection.raw_columns import readings_of
from sklearn_pge.inspection.search_sections import search_sections

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_NOT_REFITTED = (
    "The time budget left no time to refit on all training rows (refitted_ is False). This model "
    "is made of those that were fitted during cross-validation, so a fit of the code below will "
    "predict differently."
)


def write_report(
    search: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    **params: Any,
) -> Path:
    """Write one HTML file that explains the model and the search. Needs the ``plots`` extra.

    With test data it opens with the score beside a dummy model's, the permutation importance and
    partial dependence of your columns, and the confusion matrix and calibration curve or the
    residuals. It always has the best pipeline, the leaderboard, the progress and the failures.

    The file has no scripts and needs no network. It holds column names, category names and error
    messages, so share it only with those who may see the data.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    path : str or path
        The file to write or replace.
    X : frame, array, sparse matrix or list, default=None
        Test data, which the search did not see.
    y : array-like of shape (n_samples,), default=None
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the test rows.
    **params : dict
        Other metadata of the test rows, for a scorer that takes it by that name.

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
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> search = search.fit(X[::2], y[::2])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(search, pathlib.Path(folder, "report.html"), X[1::2], y[1::2]).name
    'report.html'
    """
    if X is None and (y is not None or sample_weight is not None or params):
        raise ValueError("y, sample_weight and other metadata describe test rows: pass X as well.")
    test = None if X is None else HeldOut(search, X, y, {"sample_weight": sample_weight, **params})
    of_search, model = search_sections(search), getattr(search, "best_estimator_", None)
    of_model = {
        "Test score": test and model_sections.score_section(test),
        "Which columns matter": test and model_sections.importance_section(test),
        "How columns were read": model_sections.readings_section(readings_of(model), test),
        "Formulas found": model_sections.formulas_section(unfitted_winner(search)),
        "Prediction errors": test and model_sections.errors_section(test),
    }
    # Without test data, the search's own score comes first.
    first = {} if test else {name: of_search[name] for name in ("Search", "Best pipeline")}
    sections = {name: parts for name, parts in (first | of_model | of_search).items() if parts}
    ids = {name: name.lower().replace(" ", "-") for name in sections}
    notices = [] if getattr(search, "refitted_", True) else [_NOT_REFITTED]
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
        tag("nav", *(tag("a", name, href=f"#{ids[name]}") for name in sections)),
        *(tag("p", notice, class_="notice") for notice in notices),
        *(tag("section", tag("h2", n), *parts, id=ids[n]) for n, parts in sections.items()),
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    path = Path(path)
    path.write_text(f"<!DOCTYPE html>\n{page}\n", encoding="utf-8", errors="backslashreplace")
    return path
