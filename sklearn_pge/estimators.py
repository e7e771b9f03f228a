"""The two searches as scikit-learn estimators. Pickles name this module."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import Tags, get_tags

from sklearn_pge.base import BaseSearch
from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.grammar.parameters import final_steps
from sklearn_pge.metric import Objective
from sklearn_pge.spaces import AutoGrammar, distributions, preprocessing_grammar
from sklearn_pge.spaces.builtin import write_grammar
from sklearn_pge.spaces.constraints import Constraints
from sklearn_pge.spaces.table import by_column
from sklearn_pge.spaces.target import Use
from sklearn_pge.spaces.written_for import warn_of_other_columns
from sklearn_pge.strategies import PGE, Exhaustive, Strategy
from sklearn_pge.strategies.tuning import RefiningPGE
from sklearn_pge.trials import Trial

CACHE_SIZE = 2**30
LARGEST_FULL_GRID = 200


class GrammarSearchCV(BaseSearch):
    """Find the best pipeline, or the best parameters of your own, by cross-validation.

    Parameters
    ----------
    grammar : {"classification", "regression"}, AutoGrammar, Grammar or estimator, default=None
        A name is short for an `AutoGrammar`, which is written for the data and `scoring`. None
        is classification that refuses a target which looks like measurements. An
        estimator or a Pipeline goes with `param_distributions`.
    param_distributions : dict or list of dict, default=None
        As in ``RandomizedSearchCV`` and ``GridSearchCV``: for each parameter of the estimator, a
        list of values or a distribution. A grid of at most 200 combinations is tried in full, in
        ``GridSearchCV``'s order, unless `n_iter`, `time_budget` or `strategy` is set.
    strategy : {"pge", "smbo", "random", "exhaustive"}, Strategy or Optuna sampler, default="pge"
        How candidates are chosen. With `param_distributions`, every second candidate of ``"pge"``
        is a small change to the numbers of the best so far.
    n_iter : int, default=None
        The number of distinct candidates. With no `time_budget` either it is 50, or all of them
        for ``"exhaustive"``.
    time_budget : float, default=None
        Seconds for the whole of `fit`, refit included.
    scoring : str, callable, list or dict, default=None
        As in ``GridSearchCV``. Of several metrics, the search maximises the one that `refit`
        names, or else the first.
    cv : int, splitter or iterable, default=None
        None is shuffled, seeded folds that suit the size of the data and `time_budget`. With
        `groups`, None and an integer give grouped folds.
    refit : bool, str or callable, default=True
        As in ``GridSearchCV``. A callable gets the ``"ok"`` rows of ``cv_results_`` and returns
        the place of the winner among them; it turns racing off.
    racing : bool or "auto", default="auto"
        Drop a candidate once its first folds, or subsamples of large data, show it cannot win.
        An expensive one goes on only while it leads, or adds to the ensemble. ``"auto"`` is True,
        except for a grid that is tried in full.
    max_latency : float, default=None
        Seconds that `best_estimator_`, an ensemble included, may take to predict one row on this
        machine. A slower candidate gets the status ``"slow"``, and cannot win.
    ensemble_size : int, default=1
        Above 1, `best_estimator_` is a weighted average of at most this many candidates.
    n_jobs : int, default=None
        Worker processes, as in scikit-learn. Each fit uses one thread.
    trial_timeout : float, default=None
        Seconds for all folds of a candidate together, after which its process is ended.
    memory_limit : int, default=None
        Bytes by which a candidate may grow its process, after which that is ended.
    cache_size : int, default=2**30
        Bytes of fitted steps that each process keeps for other candidates. 0 keeps none.
    checkpoint : str or path, default=None
        A folder of journals. The same call again goes on from where it stopped.
    callbacks : list of callable, default=None
        Each gets every `Trial` in turn, and ends the search by returning True.
    verbose : int, default=0
        1 shows a progress bar with the best score; 2 adds a line for each candidate.
    error_score : "raise" or float, default=np.nan
        What a failed candidate shows as its score. It ranks last whatever this is.
    return_train_score : bool, default=False
        Whether ``cv_results_`` also has scores on the training rows.
    random_state : int or RandomState, default=None
        Seeds the strategy, the folds, and each step whose own ``random_state`` is unset.
    pre_dispatch : int or str, default="2*n_jobs"
        Accepted as in ``GridSearchCV``. No value changes anything, since a worker gets the data
        once and holds one fit at a time.

    Attributes
    ----------
    best_estimator_ : Pipeline or estimator
        The winner, fitted on all rows. It takes the same raw input as `fit`. With
        `param_distributions` it is a clone of your estimator, with the same class and step names.
    refitted_ : bool
        False where `time_budget` left no time for a fit on all rows. `best_estimator_` then
        averages the models that the same candidates fitted on their folds.
    best_params_, best_score_, best_index_ : dict, float, int
        The decisions, mean validation score and row of the best single candidate. With
        `param_distributions`, `best_params_` has your keys and values, and suits ``set_params``.
    cv_results_ : dict
        As in ``GridSearchCV``, and also ``status``, ``error``, ``pipeline``, ``estimate`` and
        ``elapsed``, which are as in `Trial`.
    grammar_ : Grammar
        What was searched. ``grammar_.build(params)`` gives any candidate, seeded and unfitted.
    learned_grammar_ : Grammar
        With ``"pge"``: the grammar with the learned probabilities as its weights.
    ensemble_ : list of (Pipeline, float)
        With `ensemble_size` above 1: the fitted members and their weights.
    ensemble_score_ : float
        The ensemble's mean validation score, with each fold's weights chosen on the other folds.
        It is never below `best_score_`.
    scorer_, n_splits_, refit_time_, multimetric_ : object
        As in ``GridSearchCV``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> grammar = Grammar('''
    ...     Pipeline := Scale Model
    ...     Scale    := none | StandardScaler()
    ...     Model    := SVC(C=log(0.1, 100)) | GaussianNB()
    ... ''')
    >>> X, y = load_iris(return_X_y=True)
    >>> search = GrammarSearchCV(grammar, n_iter=10, random_state=0).fit(X, y)
    >>> search.best_score_ > 0.9
    True
    >>> search.predict(X[:2])
    array([0, 0])

    In place of ``RandomizedSearchCV``:

    >>> from scipy.stats import loguniform
    >>> from sklearn.svm import SVC
    >>> space = {"C": loguniform(0.1, 100), "kernel": ["linear", "rbf"]}
    >>> search = GrammarSearchCV(SVC(), space, n_iter=10, random_state=0).fit(X, y)
    >>> sorted(search.best_params_)
    ['C', 'kernel']
    """

    pre_dispatch: int | str | None = "2*n_jobs"  # for pickles that lack it

    def __init__(
        self,
        grammar: Any = None,
        param_distributions: Any = None,
        *,
        strategy: Any = "pge",
        n_iter: int | None = None,
        time_budget: float | None = None,
        scoring: Any = None,
        cv: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        racing: bool | str = "auto",
        max_latency: float | None = None,
        ensemble_size: int = 1,
        n_jobs: int | None = None,
        trial_timeout: float | None = None,
        memory_limit: int | None = None,
        cache_size: int = CACHE_SIZE,
        checkpoint: str | os.PathLike[str] | None = None,
        callbacks: Sequence[Callable[[Trial], Any]] | None = None,
        verbose: int = 0,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: int | np.random.RandomState | None = None,
        pre_dispatch: int | str | None = "2*n_jobs",
    ) -> None:
        self.grammar = grammar
        self.param_distributions = param_distributions
        self.pre_dispatch = pre_dispatch
        self.strategy = strategy
        self.n_iter = n_iter
        self.time_budget = time_budget
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.racing = racing
        self.max_latency = max_latency
        self.ensemble_size = ensemble_size
        self.n_jobs = n_jobs
        self.trial_timeout = trial_timeout
        self.memory_limit = memory_limit
        self.cache_size = cache_size
        self.checkpoint = checkpoint
        self.callbacks = callbacks
        self.verbose = verbose
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.random_state = random_state

    def _grammar(self, X: Any, y: Any, use: Use) -> Grammar:
        if any(map(is_classifier, self._models())) and any(map(is_regressor, self._models())):
            raise ValueError("The grammar has both classifiers and regressors as its models.")
        if self._has_estimator() or self.param_distributions is not None:
            return distributions.estimator_grammar(self.grammar, self.param_distributions)
        if isinstance(self.grammar, Grammar):
            warn_of_other_columns(self.grammar, X)
            return self.grammar
        if (task := self._builtin_name()) not in ("classification", "regression"):
            raise ValueError(
                "grammar must be 'classification', 'regression', an AutoGrammar for one of those, "
                "None, an estimator with param_distributions, or a Grammar, as made by "
                f"Grammar(text); got {self.grammar!r}."
            )
        return write_grammar(X, y, task, use, self._constraints())

    def _constraints(self) -> Constraints:
        if not isinstance(self.grammar, AutoGrammar):
            return Constraints()
        return Constraints.checked(**self.grammar.get_params(deep=False))

    def _readings(self, X: Any) -> Any:
        return by_column(self._constraints().columns, X, "columns")

    def _has_estimator(self) -> bool:
        return is_estimator(self.grammar) and hasattr(self.grammar, "fit")

    def _is_grid_search(self) -> bool:
        space = self.param_distributions
        is_open = (self.n_iter, self.time_budget, self.strategy) == (None, None, "pge")
        return is_open and 0 < distributions.count_combinations(space) <= LARGEST_FULL_GRID

    def _strategy(self) -> Strategy:
        if not self._has_estimator() or self.strategy != "pge":
            return super()._strategy()
        return Exhaustive() if self._is_grid_search() else RefiningPGE()

    def _offers(self, name: str) -> bool:
        """Whether a model has a method may hang on a parameter, so the winner has the last word."""
        winner = vars(self).get("best_estimator_")
        if winner is None or not self._has_estimator():
            return super()._offers(name)
        return hasattr(winner, name) or (name == "decision_function" and super()._offers(name))

    def _models(self) -> list[Any]:
        if self._has_estimator():
            grids = distributions.grids_of(self.param_distributions) or [{}]
            return [model for grid in grids for model in final_steps(self.grammar, grid)]
        if isinstance(self.grammar, Grammar):
            return self.grammar.models
        is_classification = self._builtin_name() == "classification"
        return [DummyClassifier() if is_classification else DummyRegressor()]

    def _space(self) -> Any:
        if self._has_estimator():
            return [self.grammar, self.param_distributions]
        if stated := self._constraints().stated():
            return [self._builtin_name(), stated]
        return self._builtin_name() or self.grammar

    def _given_objects(self) -> list[Any]:
        if self._has_estimator():
            return [self.grammar, *distributions.listed_values(self.param_distributions)]
        return list(self.grammar.namespace.values()) if isinstance(self.grammar, Grammar) else []

    def _builtin_name(self) -> str | None:
        if isinstance(self.grammar, Grammar) or self._has_estimator():
            return None
        task = self.grammar.task if isinstance(self.grammar, AutoGrammar) else self.grammar
        return "classification" if self.grammar is None else str(task)

    def _guesses_task(self) -> bool:
        return self.grammar is None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._has_estimator():
            with suppress(AttributeError):  # a step may be a placeholder
                tags.input_tags = deepcopy(get_tags(self.grammar).input_tags)
            return tags
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = not isinstance(self.grammar, Grammar)
        if isinstance(self.grammar, Grammar):
            with suppress(Exception):  # that candidate's trial reports why
                tags.input_tags.pairwise = get_tags(self.grammar.build({})[0]).input_tags.pairwise
        if tags.classifier_tags:
            tags.classifier_tags.poor_score = tags.classifier_tags.multi_label = False
        if tags.regressor_tags:
            tags.regressor_tags.poor_score = False
        return tags


class DataPipelineSearchCV(BaseSearch):
    """Find the best preprocessing for a model by cross-validation.

    The first candidate is the baseline: only what the estimator needs in order to accept the
    data. Nothing that scores below it wins, and of two that tie the simpler does. Under
    ``"auto"``, a candidate must beat it by more than luck could.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. Its parameters stay as they are, except those in
        `param_distributions`, and that a ``random_state`` of None is seeded.
    space : {"auto", "dolap2019", "ngrams"}, Grammar or dict, default="auto"
        The preprocessing to search: steps chosen for the data, the two spaces of Quemy (DOLAP
        2019), a grammar of the steps before the model, or alternatives by step name.
    param_distributions : dict or list of dict, default=None
        Parameters of `estimator` to tune together with the preprocessing, as ``RandomizedSearchCV``
        takes them. ``best_params_`` has them under these keys. The baseline keeps its own values.
    strategy : {"pge", "smbo", "random", "exhaustive"}, Strategy or Optuna sampler, default="pge"
        How candidates are chosen. Here ``"pge"`` is ``PGE(population=4)``, which learns sooner.
    n_iter, time_budget, scoring, cv, refit, racing, max_latency, ensemble_size, n_jobs : object
        As in `GrammarSearchCV`.
    trial_timeout, memory_limit, cache_size, checkpoint, callbacks : object
        As in `GrammarSearchCV`.
    verbose, error_score, return_train_score, random_state : object
        As in `GrammarSearchCV`.

    Attributes
    ----------
    baseline_score_ : float
        The mean validation score of the baseline, which is row 0 of ``cv_results_``. The other
        attributes are those of `GrammarSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import MinMaxScaler, StandardScaler
    >>> from sklearn.svm import SVC
    >>> from sklearn_pge import DataPipelineSearchCV
    >>> space = {"scale": [None, StandardScaler(), MinMaxScaler()]}
    >>> search = DataPipelineSearchCV(SVC(), space, random_state=0)
    >>> search = search.fit(*load_wine(return_X_y=True))
    >>> search.best_score_ > search.baseline_score_ + 0.2
    True
    """

    _has_baseline = True

    def __init__(
        self,
        estimator: Any,
        space: Any = "auto",
        *,
        param_distributions: Any = None,
        strategy: Any = "pge",
        n_iter: int | None = None,
        time_budget: float | None = None,
        scoring: Any = None,
        cv: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        racing: bool | str = "auto",
        max_latency: float | None = None,
        ensemble_size: int = 1,
        n_jobs: int | None = None,
        trial_timeout: float | None = None,
        memory_limit: int | None = None,
        cache_size: int = CACHE_SIZE,
        checkpoint: str | os.PathLike[str] | None = None,
        callbacks: Sequence[Callable[[Trial], Any]] | None = None,
        verbose: int = 0,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.param_distributions = param_distributions
        self.strategy = strategy
        self.n_iter = n_iter
        self.time_budget = time_budget
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.racing = racing
        self.max_latency = max_latency
        self.ensemble_size = ensemble_size
        self.n_jobs = n_jobs
        self.trial_timeout = trial_timeout
        self.memory_limit = memory_limit
        self.cache_size = cache_size
        self.checkpoint = checkpoint
        self.callbacks = callbacks
        self.verbose = verbose
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.random_state = random_state

    def _grammar(self, X: Any, y: Any, use: Use) -> Grammar:
        use = use._replace(objective=Objective())
        grammar = preprocessing_grammar(self.estimator, self.space, X, y, use)
        if self.param_distributions is None:
            return grammar
        return distributions.with_tuned_model(grammar, self.estimator, self.param_distributions)

    def _models(self) -> list[Any]:
        return [self.estimator]

    def _strategy(self) -> Strategy:
        return PGE(population=4) if self.strategy == "pge" else super()._strategy()

    def _needs_clear_gain(self) -> bool:
        return isinstance(self.space, str) and self.space == "auto"

    def _reads_columns(self) -> bool:
        return isinstance(self.space, str)

    def _space(self) -> Any:
        tuned = [] if self.param_distributions is None else [self.param_distributions]
        return [self.estimator, self.space, *tuned]

    def _given_objects(self) -> list[Any]:
        models = [self.estimator, *distributions.listed_values(self.param_distributions)]
        if isinstance(self.space, Grammar):
            return [*models, *self.space.namespace.values()]
        values = self.space.values() if isinstance(self.space, dict) else ()
        listed = (value if isinstance(value, list) else [value] for value in values)
        return [*models, *(step for steps in listed for step in steps)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = self.space == "auto"
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags
