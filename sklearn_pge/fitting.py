"""What `fit` does: set a search up from an estimator's keywords, run it, and store its results."""

import math
import secrets
import time
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state, check_scalar, get_tags

from sklearn_pge.budget import Settings
from sklearn_pge.checkpoint import open_builtin_journal, open_journal
from sklearn_pge.ensemble import Ballot, fitted_vote
from sklearn_pge.evaluation import folds, metadata
from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.fingerprint import fingerprint
from sklearn_pge.evaluation.scoring import Scoring, check_refit
from sklearn_pge.evaluation.tasks import Limits, Stage
from sklearn_pge.finalists import Finalists
from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.building import seeded_splitter
from sklearn_pge.inputs import checked_data, checked_metadata, number_classes
from sklearn_pge.search import Search
from sklearn_pge.strategies import Strategy, make_strategy
from sklearn_pge.trials import Trial, report_failures, results_table

DEFAULT_N_ITER = 50
_GUARDED_BELOW_ROWS = 500
_POSITIVE = {
    "n_iter": Integral,
    "time_budget": Real,
    "trial_timeout": Real,
    "memory_limit": Real,
    "ensemble_size": Integral,
}


def fit_search(cv: Any, X: Any, y: Any, given: dict[str, Any]) -> None:
    """Run the search that the SearchCV estimator `cv` describes, and set its attributes."""
    started = time.monotonic()
    _check_keywords(cv)
    strategy = make_strategy(cv.strategy)
    task = get_tags(cv).estimator_type
    task = task if task in ("classifier", "regressor") else None
    X, y = checked_data(X, y, task, guessed=cv._guesses_task())
    given = checked_metadata(given, folds.count_rows(X))
    classes, numbers = number_classes(y, task)
    weighted = "sample_weight" in given
    make_grammar = partial(cv._grammar, X, y, weighted=weighted)
    grammar = make_grammar()
    _check_with_first_step(grammar, X, y)
    if not isinstance(cv.cv, Integral | None) and not hasattr(cv.cv, "split"):
        splitter = list(cv.cv)
    else:
        splitter = cv.cv
    make_problem = partial(_problem, cv, X, y, given, splitter, classes, numbers)
    with ExitStack() as stack:
        seed, journal = _seed(cv.random_state), None
        if cv.checkpoint is not None:
            # Where the seed is drawn, the journal has it: any fixed one tells splitters apart.
            fixed = None if cv.random_state is None else seed
            identify = partial(_identity, strategy, make_problem(fixed or 0), fixed)
            sought = cv.checkpoint, identify, seed, grammar
            if name := cv._builtin_name():
                journal, grammar = open_builtin_journal(*sought, name)
            else:
                journal, grammar = open_journal(*sought)
            stack.callback(journal.close)
            seed = journal.header["seed"]
        problem, grammar = make_problem(seed), grammar.with_seed(seed)
        _warn_of_unweighted_scorers(problem, grammar)
        _check_ensemble(cv, problem, task)
        table = partial(
            results_table,
            n_folds=problem.n_folds,
            error_score=cv.error_score,
            forgiving=cv._has_baseline,
        )
        ballot = Ballot(problem, cv.ensemble_size) if problem.keep_predictions else None
        finalists = Finalists(cv.refit, table, ballot, prefer_simple=cv._has_baseline)
        settings = _settings(cv, strategy, started, folds.count_rows(X))
        if cv.verbose:
            from sklearn_pge.progress import Progress  # tqdm is slow to import

            total = None if settings.is_timed else min(settings.n_iter or math.inf, grammar.count())
            bar = Progress(total, cv.time_budget, cv.verbose)
            stack.callback(bar.close)
            settings = replace(settings, callbacks=[bar, *settings.callbacks])
        search = Search(grammar, strategy, problem, finalists, settings, journal)
        try:
            search.run()
        except KeyboardInterrupt:
            if finalists.trials:
                _store(cv, search, table(finalists.trials), finalists.winner or finalists.leader)
            raise
    report_failures(finalists.trials)
    _store(cv, search, table(finalists.trials), finalists.winner)
    _warn_of_winner(cv, search)


def _check_keywords(cv: Any) -> None:
    for name, kind in _POSITIVE.items():
        value = getattr(cv, name)
        if value is not None and not check_scalar(value, name, kind) > 0:
            raise ValueError(f"{name} must be above 0; got {value!r}.")
    check_scalar(cv.cache_size, "cache_size", Real, min_val=0)
    check_scalar(cv.racing, "racing", (bool, np.bool_))
    if cv.error_score != "raise" and not isinstance(cv.error_score, Real):
        raise ValueError(f"error_score must be 'raise' or a number; got {cv.error_score!r}.")
    if not isinstance(cv.callbacks, list | tuple | None) or not all(
        map(callable, cv.callbacks or ())
    ):
        raise TypeError("callbacks must be a list of functions that take a trial.")


def _check_with_first_step(grammar: Grammar, X: Any, y: Any) -> None:
    """Let a step that reads unusual data name a mistake in it, by its row, before any trial."""
    try:
        first = grammar.build({})[0]
    except Exception:
        return  # that candidate's trial reports why
    if hasattr(first, "__check_search_data__"):
        first.__check_search_data__(X, y)


def _seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbelow(2**31)
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


def _is_raced(cv: Any) -> bool:
    # Nobody knows which candidates cannot win under a callable refit.
    return bool(cv.racing) and not callable(cv.refit)


def _problem(
    cv: Any,
    X: Any,
    y: Any,
    given: dict[str, Any],
    splitter: Any,
    classes: np.ndarray | None,
    numbers: np.ndarray | None,
    seed: int,
) -> Problem:
    to_splitter = {"groups": "groups"} if "groups" in given else {}
    if hasattr(splitter, "split"):
        to_splitter |= metadata.sources(splitter, "split", given)
        splitter = seeded_splitter(splitter, seed)
    params = {parameter: given[name] for parameter, name in to_splitter.items()}
    stages = folds.make_folds(splitter, X, y, numbers, params, seed)
    scoring = Scoring(
        cv.scoring,
        cv.refit,
        folds_lack_classes=_lack_classes(stages, numbers),
        strict=cv.error_score == "raise",
    )
    if _is_raced(cv):
        stages = folds.make_subsamples(stages[0], numbers, seed) + stages
    return Problem(
        X=X,
        y=y,
        metadata=given,
        used_elsewhere=set(to_splitter.values()) | scoring.used(given),
        stages=stages,
        scoring=scoring,
        classes=classes,
        pairwise=get_tags(cv).input_tags.pairwise and getattr(X, "shape", ()) == (len(y),) * 2,
        return_train_score=cv.return_train_score,
        keep_predictions=cv.ensemble_size > 1,
        raise_errors=cv.error_score == "raise",
        cache_size=int(cv.cache_size),
        memory_limit=cv.memory_limit,
        config=get_config(),
    )


def _lack_classes(stages: list[Stage], numbers: np.ndarray | None) -> bool:
    if numbers is None:
        return False
    sides = (rows for stage in stages for rows in (stage.train, stage.test))
    return any(np.count_nonzero(np.bincount(numbers[rows])) <= numbers.max() for rows in sides)


def _identity(
    strategy: Strategy, problem: Problem, seed: int | None, grammar: Grammar | str
) -> str:
    return fingerprint(
        [
            [problem.X, problem.y, sorted(problem.metadata.items())],
            [grammar.rules, grammar.namespace, grammar.max_depth, grammar.starts]
            if isinstance(grammar, Grammar)
            else grammar,
            [(stage.train, stage.test) for stage in problem.stages if stage.is_fold],
            [problem.scoring.scorers, problem.scoring.refit_key],
            [type(strategy), strategy.get_params(deep=False), seed],
            [problem.return_train_score, problem.keep_predictions],
            problem.config["transform_output"],
        ]
    )


def _settings(cv: Any, strategy: Strategy, started: float, n_rows: int) -> Settings:
    unbounded = cv.n_iter is None and cv.time_budget is None
    memory = None if cv.memory_limit is None else int(cv.memory_limit)
    return Settings(
        started=started,
        n_iter=DEFAULT_N_ITER if unbounded and not strategy.ends_itself else cv.n_iter,
        time_budget=None if cv.time_budget is None else float(cv.time_budget),
        limits=Limits(None if cv.trial_timeout is None else float(cv.trial_timeout), memory),
        n_jobs=cv.n_jobs,
        racing=_is_raced(cv),
        guarded=bool(cv._builtin_name()) and n_rows < _GUARDED_BELOW_ROWS,
        callbacks=cv.callbacks or (),
    )


def _check_ensemble(cv: Any, problem: Problem, task: str | None) -> None:
    if not problem.keep_predictions:
        return
    if task is None or problem.y.ndim > 1:
        raise ValueError(
            "ensemble_size above 1 needs classifiers or regressors with one output: "
            "other predictions, such as Documents, cannot be averaged."
        )
    if problem.scoring.needs_pipeline or not cv.refit:
        raise ValueError(
            "ensemble_size above 1 needs refit, and scoring that is None, a name or from "
            "make_scorer, since the vote is scored from stored predictions."
        )
    if task == "classifier" and not hasattr(cv, "predict_proba"):
        raise ValueError("ensemble_size above 1 needs classifiers that have predict_proba.")


def _warn_of_unweighted_scorers(problem: Problem, grammar: Grammar) -> None:
    if "sample_weight" not in problem.metadata:
        return
    scorers: list[Any] = list(problem.scoring.scorers.values())
    if scorers == [None]:
        # A model that cannot be fitted with weights is invalid, and never scored.
        scorers = [
            model
            for model in grammar.models
            if hasattr(model, "score") and "sample_weight" in metadata.requests_of(model, "fit")
        ]
    for scorer in scorers:
        if scorer is not None and "sample_weight" not in metadata.requests_of(scorer, "score"):
            warnings.warn(
                f"The scoring {scorer} does not support sample_weight, so its scores are "
                "not weighted.",
                stacklevel=4,
            )


def _store(cv: Any, search: Search, results: dict[str, Any], winner: Trial | None) -> None:
    finalists, scoring = search.finalists, search.problem.scoring
    metrics = [key.removeprefix("rank_test_") for key in results if key.startswith("rank_test_")]
    several = scoring.several or metrics not in ([], ["score"])
    if several:
        check_refit(cv.refit, metrics)
    for name in [name for name in vars(cv) if name.endswith("_")]:
        delattr(cv, name)  # from an earlier fit
    cv.grammar_ = search.grammar
    cv.cv_results_ = results
    cv.n_splits_ = search.problem.n_folds
    cv.multimetric_ = several
    if learned := search.strategy.learned_grammar():
        cv.learned_grammar_ = learned
    if cv._has_baseline:
        cv.baseline_score_ = finalists.trials[0].score
    if winner is None:
        return
    pipeline = search.grammar.build(winner.params)
    scorers = {name: s or check_scoring(pipeline) for name, s in scoring.scorers.items()}
    cv.scorer_ = scorers if scoring.several else scorers["score"]
    if cv.refit or not several:
        cv.best_index_ = winner.number
        cv.best_params_ = winner.params
        if not callable(cv.refit):
            cv.best_score_ = winner.score
    if not (members := finalists.members()):
        return
    cv.refit_time_ = sum(member.fit.fit_time for member in members)
    is_vote = finalists.can_vote()
    cv.best_estimator_ = fitted_vote(members, search.problem) if is_vote else members[0].fit.model
    if finalists.weights:
        cv.ensemble_ = [(member.fit.model, member.weight) for member in members]
        cv.ensemble_score_ = finalists.vote_score


def _warn_of_winner(cv: Any, search: Search) -> None:
    finalists, classes = search.finalists, search.problem.classes
    winner = finalists.winner
    if winner is None:
        return
    # A built-in grammar caps its solvers on purpose, and the user chose none of its steps.
    if not cv._builtin_name():
        for message, category in getattr(finalists.refits.get(winner.number), "warnings", ()):
            warnings.warn(message, category, stacklevel=4)
    predicted = [fold.predicted_classes for fold in winner.folds]
    if cv.scoring is not None or classes is None or None in predicted:
        return
    seen = classes[sorted({index for fold in predicted for index in fold or ()})]
    y, stages = np.asarray(search.problem.y), search.problem.stages
    validated = np.unique(y[np.concatenate([stage.test for stage in stages])])
    if never := np.setdiff1d(validated, seen).tolist():
        warnings.warn(
            f"The best pipeline by accuracy never predicts {never} in cross-validation. If "
            "every class matters, pass scoring='balanced_accuracy' or 'f1_macro'.",
            stacklevel=4,
        )
