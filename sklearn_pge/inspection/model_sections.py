"""The sections of a report that describe the model, rather than the search."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline

from sklearn_pge.columns.cells import Reading
from sklearn_pge.columns.dates import DATE_PARTS
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.evaluation.scoring import Predictions, Scoring
from sklearn_pge.inspection import model_plots
from sklearn_pge.inspection.dependence import curves_of
from sklearn_pge.inspection.display import label
from sklearn_pge.inspection.held_out import HeldOut
from sklearn_pge.inspection.markup import cards, figure, table, tag
from sklearn_pge.inspection.permutation import importances
from sklearn_pge.metric import Probe, find_objective
from sklearn_pge.spaces import derived_features

_BARS = 15
_PANELS = 6
_CLASSES = 6
_MOST_SHUFFLED = 1000
_USUAL = {
    "classifier": ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"],
    "regressor": ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"],
}
_WORDS = {"r2": "R²", "roc": "ROC", "auc": "AUC", "f1": "F1", "d2": "D²"}
_DROPPED = {"identifier": "an identifier: its values do not repeat", "constant": "constant"}


def score_section(test: HeldOut) -> list[Element]:
    own = partial(test.score, X=test.X, rows=np.arange(test.n_rows))
    name, sign = _plain(test.metric)
    model = test.model if test.needs_pipeline else test.predictions
    facts: dict[str, Any] = {f"model's {name}": sign * own(model)}
    note = f"{'Higher' if sign > 0 else 'Lower'} is better."
    parts = []
    if is_classifier(test.model) or is_regressor(test.model):
        dummy, rule = _dummy(test)
        # A model's own `score` method need not be the metric that the dummy's is.
        if None not in test.scoring.scorers.values():
            facts[f"dummy's {name}"] = sign * _or_nan(partial(own, dummy))
        note += f" The dummy ignores the columns, and always predicts {rule} of the test rows."
        parts = [_narrow(_usual_scores(test, dummy))]
    note += " The scores are weighted." * (test.weights is not None)
    return [cards(facts | {"test rows": f"{test.n_rows:,}"}), tag("p", note), *parts]


def _plain(metric: str) -> tuple[str, int]:
    """A metric's name in words, and the sign that makes a score that metric."""
    words = metric.removeprefix("neg_").split("_")
    return " ".join(_WORDS.get(w, w) for w in words), -1 if metric.startswith("neg_") else 1


def _dummy(test: HeldOut) -> tuple[Any, str]:
    dummy, rule = DummyRegressor(), "the mean"
    if is_classifier(test.model):
        dummy, rule = DummyClassifier(), "the most frequent class (or the class frequencies)"
    elif test.target is not None:
        aim = find_objective(Probe(test.scoring, test.X, test.metadata, None), test.target)
        if aim.aim == "quantile":
            dummy = DummyRegressor(strategy="quantile", quantile=aim.quantile)
            rule = "the median" if aim.quantile == 0.5 else f"the {aim.quantile:g} quantile"
    y = np.asarray(test.y) if test.target is None else test.target
    return make_pipeline(dummy.fit(test.X, y, test.weights)), rule


def _usual_scores(test: HeldOut, dummy: Any) -> pd.DataFrame:
    models, rows = [test.predictions, Predictions(dummy)], []

    def score(model: Any, metric: str) -> float:
        scoring = Scoring(metric, True, folds_lack_classes=True)
        return scoring(model, test.X, test.y, test.metadata)[0]["score"]

    for metric in _USUAL["classifier" if is_classifier(test.model) else "regressor"]:
        name, sign = _plain(metric)
        scores = [sign * _or_nan(partial(score, model, metric)) for model in models]
        if not math.isnan(scores[0]):
            rows.append((name, *scores, "higher" if sign > 0 else "lower"))
    return pd.DataFrame(rows, columns=["metric", "model", "dummy", "better is"])


def _or_nan(score: Callable[[], float]) -> float:
    """Not every metric suits every model and target, and a user's may raise anything."""
    try:
        with silenced():
            return score()
    except Exception:
        return math.nan


def importance_section(test: HeldOut) -> list[Element]:
    try:
        n_used = len(test.used_columns())
    except ValueError:  # X is no table, but images or documents
        return []
    if n_used > _MOST_SHUFFLED:
        note = f"{n_used:,} columns take too long to shuffle here: call column_importance."
        return [tag("p", note)]
    if test.columns.names == ["text"]:
        return []
    ranked = importances(test)
    name, sign = _plain(test.metric)
    change = f"{'drop' if sign > 0 else 'rise'} in {name}"
    caption = (
        "Permutation importance: how much worse the test score gets when a column is shuffled, ± "
        "one standard deviation over 5 shuffles. Correlated columns can hide each other."
    )
    listed = ranked.set_axis(pd.Index(map(str, ranked.index), name="column")).reset_index()
    draw = partial(model_plots.draw_importances, ranked[:_BARS], change)
    return [
        figure(draw, caption, (9, 0.9 + 0.26 * len(ranked[:_BARS]))),
        tag("details", tag("summary", "All columns"), _narrow(listed)),
        *_dependence(test, ranked),
    ]


def _narrow(frame: pd.DataFrame) -> Element:
    return tag("div", table(frame), class_="narrow")


def _dependence(test: HeldOut, ranked: pd.DataFrame) -> list[Element]:
    if test.target is None:
        return []
    places = test.columns.labels.get_indexer(ranked.index[ranked["importance"] > 0][:_BARS])
    curves = list(islice(chain.from_iterable(curves_of(test, at) for at in places), _PANELS))
    if not curves:
        return []
    outputs, y_name, what = {0: ""}, "mean prediction", "prediction"
    if is_classifier(test.model):
        outputs = {at: str(test.model.classes_[at]) for at in _shown_classes(test)}
        y_name = "probability" if hasattr(test.model, "predict_proba") else "share of predictions"
        what = f"{y_name} of each class"
        if len(outputs) == 1:
            (name,) = outputs.values()
            what, y_name = f"{y_name} of “{name}”", f"{y_name} of\n“{label(name, 24)}”"
        elif len(outputs) < len(test.model.classes_):
            what = f"{y_name} of the {_CLASSES} most frequent classes"
    caption = (
        f"Partial dependence: the average {what} when one column is set to a value and the others "
        "stay as they are. Marks on an axis are deciles. This shows what the model does, not what "
        "causes what."
    )
    draw = partial(model_plots.draw_dependence, curves, outputs, y_name)
    size = 11, 0.3 + 2.9 * math.ceil(len(curves) / model_plots.PANELS_ACROSS)
    return [tag("h3", "How they change the prediction"), figure(draw, caption, size)]


def _shown_classes(test: HeldOut) -> list[int]:
    """The places of the positive one of two classes, or of the most frequent of more."""
    classes = test.model.classes_
    counts = pd.Series(test.target).value_counts().reindex(classes, fill_value=0).to_numpy()
    if len(classes) == 2:
        # The order of two names means nothing, and the rarer is usually the one of interest.
        return [0 if isinstance(classes[0], str) and counts[0] < counts[1] else 1]
    return sorted(np.argsort(-counts, kind="stable")[:_CLASSES].tolist())


def readings_section(readings: dict[str, Reading], test: HeldOut | None) -> list[Element]:
    if not readings:
        note = "The model has no ColumnReader, so its first step gets the columns as they are."
        return [tag("p", note)] if hasattr(getattr(test, "X", None), "shape") else []
    alike = defaultdict(list)
    for name, reading in readings.items():
        alike[_described(reading)].append(name)
    rows = [(kind, ", ".join(names), details) for (kind, details), names in sorted(alike.items())]
    listed = pd.DataFrame(rows, columns=["read as", "columns", "details"])
    listed = listed if listed["details"].any() else listed.drop(columns="details")
    note = "To correct one, search with AutoGrammar(task, columns={name: kind})."
    return [_narrow(listed), tag("p", note)]


def _described(reading: Reading) -> tuple[str, str]:
    kind = reading["kind"]
    if kind == "drop":
        return "not used", _DROPPED.get(reading.get("reason", ""), "")
    options = {"parts": DATE_PARTS} | reading if kind == "date" else reading
    shown = {
        "formats": "written as",
        "zones": "time zone",
        "parts": "split into",
        "units": "unit",
        "decimal": "decimal mark",
        "thousands": "thousands separator",
        "separator": "separated by",
        "length": "length",
        "strays": "taken as missing",
    }
    details = []
    for key, words in shown.items():
        if value := options.get(key):
            values = value if isinstance(value, list | tuple) else [value]
            details.append(f"{words}: {', '.join(str(each) or 'none' for each in values)}")
    return kind, "; ".join(details).replace("epoch", "days since 1970")


def formulas_section(pipeline: Any) -> list[Element]:
    if not (formulas := derived_features(pipeline)):
        return []
    listed = tag("ul", *(tag("li", tag("code", formula)) for formula in formulas))
    note = "The model also uses these features, which the search derived from your columns."
    if any("z(" in formula for formula in formulas):
        note += " z(x) is x standardised to mean 0 and standard deviation 1."
    return [tag("p", note), listed]


def errors_section(test: HeldOut) -> list[Element]:
    if (y := test.target) is None:
        return []
    predicted, size = np.ravel(test.predictions.predict(test.X)), (5.4, 4.6)
    if is_regressor(test.model):
        captions = {
            "actual_vs_predicted": "Up to 1,000 test rows. Perfect predictions lie on the line.",
            "residual_vs_predicted": "Residuals. A curve means bias, and a funnel uneven errors.",
        }
        draw = partial(model_plots.draw_errors, y, predicted)
        plots = [figure(partial(draw, kind), text, size) for kind, text in captions.items()]
        return [tag("div", *plots, class_="plots")]
    draw = partial(model_plots.draw_confusion, y, predicted, test.weights)
    plots = [figure(draw, "Confusion matrix of the test rows. The diagonal is correct.", size)]
    if hasattr(test.model, "predict_proba"):
        chances = test.predictions.predict_proba(test.X)
        by_class = {test.model.classes_[at]: chances[:, at] for at in _shown_classes(test)}
        draw = partial(model_plots.draw_calibration, y, by_class, test.weights)
        caption = "Calibration. On the dotted line, a predicted 70% comes true 70% of the time."
        plots.append(figure(draw, caption, size))
    else:
        plots.append(tag("p", "The model gives no probabilities, so it has no calibration curve."))
    return [tag("div", *plots, class_="plots")]
