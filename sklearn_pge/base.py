"""What both searches are to scikit-learn: `fit`, the fitted attributes, tags and routing."""

import time
import warnings
from contextlib import ExitStack
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, estimator_html_repr, get_tags
from sklearn.utils.metadata_routing import MetadataRequest

from sklearn_pge.assembly import SearchAssembly
from sklearn_pge.columns.caller import stack_level
from sklearn_pge.delegation import BestEstimatorMixin
from sklearn_pge.evaluation.isolation import isolated
from sklearn_pge.evaluation.metadata import stated_requests
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.scoring import Scoring, check_refit
from sklearn_pge.search import Search
from sklearn_pge.selection import Selected, thresholds
from sklearn_pge.spaces.table import plain_number_columns
from sklearn_pge.trials import report_failures


class BaseSearch(BestEstimatorMixin, MetaEstimatorMixin, SearchAssembly):
    def fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Search, and fit the best pipeline on all rows.

        Parameters
        ----------
        X : frame, array, sparse matrix or list, of n_samples rows or texts
        y : array-like of shape (n_samples,), default=None
        sample_weight : array-like of shape (n_samples,), default=None
            Reaches every step and scorer that takes it, with metadata routing on or off.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are never on both sides of a fold, unless `cv` is a splitter that
            takes no groups.
        **params : dict
            Other metadata, for the steps, scorers and splitter that take it by that name, or
            for one step as ``step__parameter``.

        Returns
        -------
        self
        """
        started = time.monotonic()
        with isolated(), ExitStack() as stack:
            metadata = {"sample_weight": sample_weight, "groups": groups, **params}
            search = self._set_up(X, y, metadata, started, stack)
            try:
                search.run()
            except KeyboardInterrupt:
                if search.candidates:
                    self._store(search, search.selection.selected(is_interrupted=True))
                raise
            selected = search.selection.selected()
        report_failures(search.trials())
        self._store(search, selected)
        self._container = type(X).__name__
        self._number_columns = plain_number_columns(X) if self._reads_columns() else None
        if selected:
            self._warn_of_winner(selected, search.problem)
        return self

    def _store(self, search: Search, selected: Selected | None) -> None:
        trials, scoring, grammar = search.trials(), search.problem.scoring, search.grammar
        results = self._table(trials, search.schedule.n_folds)
        metrics = [k.removeprefix("rank_test_") for k in results if k.startswith("rank_test_")]
        if several := scoring.several or metrics not in ([], ["score"]):
            check_refit(self.refit, metrics)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # from an earlier fit
        self.grammar_ = grammar
        self.cv_results_ = results
        self.n_splits_ = search.schedule.n_folds
        self.multimetric_ = several
        if learned := search.proposer.strategy.learned_grammar():
            is_tuned = search.problem.tunes_threshold
            self.learned_grammar_ = thresholds.with_rule(learned, grammar) if is_tuned else learned
        if self._has_baseline:
            self.baseline_score_ = trials[0].score
        if selected is None:
            return
        best = selected.best
        scorers = {name: s or check_scoring(best.pipeline) for name, s in scoring.scorers.items()}
        self.scorer_ = scorers if scoring.several else scorers["score"]
        if self.refit or not several:
            self.best_index_ = best.number
            self.best_params_ = trials[best.number].params
            if not callable(self.refit):
                self.best_score_ = best.estimate
        if self._needs_clear_gain() and not callable(self.refit):
            # Those whose higher mean may be luck rank after the winner.
            ranks = results[f"rank_test_{scoring.target(best.folds[0].test)}"]
            ranks[ranks < ranks[best.number]] += 1
            ranks[best.number] = 1
        if selected.estimator is not None:
            self.best_estimator_ = selected.estimator
            self.refitted_ = selected.is_refitted
            self.refit_time_ = sum((refit.fit_time for refit in selected.refits), 0.0)
        if selected.ensemble:
            self.ensemble_ = selected.ensemble
            self.ensemble_score_ = selected.ensemble_score

    def _warn_of_winner(self, selected: Selected, problem: Problem) -> None:
        for message, category in dict.fromkeys(w for fit in selected.refits for w in fit.warnings):
            warnings.warn(message, category, stacklevel=stack_level())
        predicted = [fold.predicted_classes for fold in selected.best.folds]
        if self.scoring is not None or problem.classes is None or None in predicted:
            return
        seen = problem.classes[sorted({index for fold in predicted for index in fold or ()})]
        rows = problem.validation_rows(len(predicted))
        if never := np.setdiff1d(np.asarray(problem.y)[rows], seen).tolist():
            warnings.warn(
                f"The best pipeline by accuracy never predicts {never} in cross-validation. If "
                "every class matters, pass scoring='balanced_accuracy' or 'f1_macro'.",
                stacklevel=stack_level(),
            )

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        """In a notebook, the winner's diagram follows the search's own."""
        bundle = super()._repr_mimebundle_(**keywords)
        if "text/html" in bundle and hasattr(self, "best_estimator_"):
            bundle["text/html"] += estimator_html_repr(self.best_estimator_)
        return bundle

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        models = [get_tags(m) for m in self._models() if hasattr(m, "__sklearn_tags__")]
        if model := next((m for m in models if m.estimator_type), None):
            tags.estimator_type = model.estimator_type
            tags.classifier_tags = deepcopy(model.classifier_tags)
            tags.regressor_tags = deepcopy(model.regressor_tags)
            tags.input_tags.pairwise = model.input_tags.pairwise
            tags.target_tags.required = model.target_tags.required
        return tags

    def get_metadata_routing(self) -> MetadataRequest:
        """Request `sample_weight`, `groups`, and what the scorers, splitter and steps request.

        Returns
        -------
        MetadataRequest
        """
        request = super().get_metadata_routing()
        scorers = [s for s in Scoring(self.scoring, False).scorers.values() if s is not None]
        to_score = {"sample_weight"}.union(*(stated_requests(s, "score") for s in scorers))
        to_fit = to_score.union(
            {"groups"},
            stated_requests(self.cv, "split"),
            *(stated_requests(value, "fit") for value in self._given_objects()),
        )
        for method, names in ((request.fit, to_fit), (request.score, to_score)):
            for name in sorted(names):
                if method.requests.get(name) is None:
                    method.add_request(param=name, alias=True)
        return request
