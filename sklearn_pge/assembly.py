"""Turn the parameters of a search and its data into the parts that the loop works with."""

import math
from abc import abstractmethod
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import get_tags

from sklearn_pge import inputs
from sklearn_pge.checkpoint import Call, Checkpoint, open_journal
from sklearn_pge.evaluation.budget import Budget
from sklearn_pge.evaluation.problem import Problem, make_problem
from sklearn_pge.evaluation.schedule import Schedule
from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.evaluation.tasks import Candidate
from sklearn_pge.evaluation.workers.pools import Pool
from sklearn_pge.grammar import Grammar
from sklearn_pge.metric import Objective, Probe, find_objective
from sklearn_pge.rows import Dependence, find_dependence
from sklearn_pge.search import Search
from sklearn_pge.selection import Ensemble, Selection, Winner, thresholds
from sklearn_pge.spaces.target import Effort, Use
from sklearn_pge.strategies import PGE, Strategy, make_strategy
from sklearn_pge.strategies.proposals import Proposer
from sklearn_pge.trials import Trial, results_table

DEFAULT_N_ITER = 50
_LEAST_SCREENED_SECONDS, _LEAST_SCREENED_TRIALS = 4, 6
_SCREENING_SHARE = 0.2  # of the budget


class SearchAssembly(BaseEstimator):
    """The parameters that both searches have, and the hooks by which they differ."""

    strategy: Any
    n_iter: int | None
    time_budget: float | None
    cv: Any
    racing: bool | str
    ensemble_size: int
    n_jobs: int | None
    trial_timeout: float | None
    memory_limit: int | None
    cache_size: int
    checkpoint: Any
    callbacks: Any
    verbose: int
    error_score: Any
    return_train_score: bool
    random_state: Any
    # With defaults, for pickles that lack them.
    param_distributions: Any = None
    max_latency: float | None = None
    _has_baseline = False

    @abstractmethod
    def _grammar(self, X: Any, y: Any, use: Use) -> Grammar:
        """The grammar to search on this data."""

    @abstractmethod
    def _space(self) -> Any:
        """What the user asked to have searched."""

    @abstractmethod
    def _given_objects(self) -> list[Any]:
        """The user's own estimators, which may carry metadata requests."""

    def _builtin_name(self) -> str | None:
        return None

    def _reads_columns(self) -> bool:
        """Whether the steps that first see X are ours to choose."""
        return bool(self._builtin_name())

    def _readings(self, X: Any) -> Any:
        """How the user wants some columns to be read."""
        return None

    def _guesses_task(self) -> bool:
        return False

    def _needs_clear_gain(self) -> bool:
        """Whether the baseline wins against a gain that may be luck."""
        return False

    def _is_grid_search(self) -> bool:
        """Whether the call is one that GridSearchCV could have been given, and is done as that."""
        return False

    def _set_up(
        self, X: Any, y: Any, metadata: dict[str, Any], started: float, stack: ExitStack
    ) -> Search:
        inputs.check_parameters(self.get_params(deep=False))
        strategy, task = self._strategy(), get_tags(self).estimator_type
        data = inputs.checked_data(X, y, metadata, task, guessed=self._guesses_task())
        use, dependence = self._use(data, task)
        use = use._replace(effort=self._effort(data, dependence, strategy, started))
        grammar = self._grammar(data.X, data.y, use)
        inputs.check_with_first_step(grammar, data)
        is_listed = not isinstance(self.cv, Integral | None) and not hasattr(self.cv, "split")
        cv = list(self.cv) if is_listed else self.cv
        seconds, seed = float(self.time_budget or math.inf), inputs.as_seed(self.random_state)
        journal = None
        if self.checkpoint is not None:
            fixed_seed = None if self.random_state is None else seed
            call = Call(
                *(self._space(), grammar, self._builtin_name(), strategy, self.cv, self.scoring),
                *(fixed_seed, partial(self._problem, data, cv), self._pool, started + seconds),
            )
            journal, seed = open_journal(self.checkpoint, call, seed)
            stack.callback(journal.close)
        if cv is None:
            data = data._replace(times=dependence.times, copies=dependence.copies)
            dependence.warn(data.class_numbers)
        problem, grammar = self._problem(data, cv, seed), grammar.with_seed(seed)
        proposed, tune = grammar, None
        if thresholds.can_tune(grammar, problem):
            problem = replace(
                problem,
                keep_predictions=True,
                tunes_threshold=True,
                races_on_log_loss=self._is_raced(),
            )
            proposed = thresholds.without_rule(grammar)
            tune = partial(thresholds.tune, grammar, problem)
        inputs.warn_of_unweighted_scorers(problem, grammar)
        if self.ensemble_size > 1:
            inputs.check_ensemble(problem, grammar, task, refit=bool(self.refit))
        n_iter, pool = self._n_iter(strategy), stack.enter_context(closing(self._pool(problem)))
        is_seeded = self.n_iter is not None or self.time_budget is None
        budget = Budget(problem, started, seconds, pool.size, is_seeded)
        selection = self._selection(problem, budget, use.objective, tune)
        callbacks = list(self.callbacks or ())
        if self.verbose:
            from sklearn_pge.progress import Progress  # tqdm is slow to import

            total = min(n_iter or math.inf, grammar.count()) if is_seeded else None
            bar = stack.enter_context(closing(Progress(total, self.time_budget, self.verbose)))
            callbacks.insert(0, bar)
        schedule = Schedule(
            problem,
            budget,
            selection,
            racing=self._is_raced(),
            trial_timeout=self.trial_timeout,
            may_drop_folds=self.cv is None,
        )
        return Search(
            grammar=grammar,
            proposer=Proposer(proposed, strategy, seed),
            checkpoint=Checkpoint(
                journal, proposed, problem, [self.trial_timeout, self.time_budget]
            ),
            problem=problem,
            schedule=schedule,
            selection=selection,
            budget=budget,
            pool=pool,
            n_iter=n_iter,
            has_baseline=self._has_baseline,
            callbacks=callbacks,
        )

    def _use(self, data: inputs.Data, task: str | None) -> tuple[Use, Dependence]:
        """What the metric rewards, and how the rows depend on each other."""
        weighted, groups = "sample_weight" in data.metadata, data.metadata.get("groups")
        if task not in ("classifier", "regressor"):
            return Use(weighted=weighted), Dependence()
        probe = Probe(Scoring(self.scoring, self.refit), data.X, data.metadata, data.classes)
        is_needed = self._builtin_name() or self.ensemble_size > 1
        objective = find_objective(probe, data.y) if is_needed else Objective()
        columns = self._readings(data.X)
        dependence = find_dependence(data.X, data.y, columns) if groups is None else Dependence()
        rows = "ordered" if isinstance(self.cv, TimeSeriesSplit) else dependence.kind(groups)
        return Use(weighted, objective, rows), dependence

    def _effort(
        self, data: inputs.Data, dependence: Dependence, strategy: Strategy, started: float
    ) -> Effort | None:
        """What the screening of derived features gets. The shortest searches do without."""
        seconds = float(self.time_budget or math.inf)
        if seconds < _LEAST_SCREENED_SECONDS or (self.n_iter or math.inf) < _LEAST_SCREENED_TRIALS:
            return None
        # With `n_iter`, the clock may steer only where the limit itself is at risk.
        share = _SCREENING_SHARE if self.n_iter is None else 0.5
        return Effort(
            started + share * seconds,
            (strategy if isinstance(strategy, PGE) else PGE()).learning_rate,
            data.metadata.get("sample_weight"),
            data.metadata.get("groups"),
            dependence.times,
        )

    def _strategy(self) -> Strategy:
        return make_strategy(self.strategy)

    def _n_iter(self, strategy: Strategy) -> int | None:
        is_endless = self.n_iter is None and self.time_budget is None and not strategy.ends_itself
        return DEFAULT_N_ITER if is_endless else self.n_iter

    def _is_raced(self) -> bool:
        is_wanted = not self._is_grid_search() if self.racing == "auto" else self.racing
        # Nobody knows which candidates cannot win under a callable refit.
        return bool(is_wanted) and not callable(self.refit)

    def _problem(self, data: inputs.Data, cv: Any, seed: int) -> Problem:
        return make_problem(
            *(data, cv, self.scoring, self.refit, seed),
            subsample=self._is_raced(),
            raise_errors=self.error_score == "raise",
            return_train_score=self.return_train_score,
            keep_predictions=self.ensemble_size > 1,
            keep_models=bool(self.time_budget and self.refit),
            # A built-in grammar caps its solvers on purpose, and the user chose none of its steps.
            show_warnings=not self._builtin_name(),
            cache_size=int(self.cache_size),
            memory_limit=self.memory_limit and int(self.memory_limit),
            max_latency=self.max_latency,
        )

    def _pool(self, problem: Problem) -> Pool:
        has_limits = bool(self.time_budget or self.trial_timeout or self.memory_limit)
        return Pool(problem, self.n_jobs, has_limits=has_limits)

    def _selection(
        self, problem: Problem, budget: Budget, objective: Objective, tune: Any
    ) -> Selection:
        size = self.ensemble_size
        kind = partial(Ensemble, size=size, objective=objective) if size > 1 else Winner
        choose = self._ask_refit if callable(self.refit) else None
        return kind(
            problem,
            budget,
            refit=bool(self.refit),
            choose=choose,
            tune=tune,
            prefer_simple=self._has_baseline,
            needs_clear_gain=self._needs_clear_gain(),
        )

    def _ask_refit(self, finished: list[Candidate]) -> Candidate:
        finished = sorted(finished, key=lambda candidate: candidate.number)
        index = self.refit(self._table(list(map(Trial.of, finished)), len(finished[0].folds)))
        if not isinstance(index, Integral):
            raise TypeError(f"A callable refit must return an integer; got {index!r}.")
        if not 0 <= int(index) < len(finished):
            raise IndexError(f"refit returned {index}, out of range for {len(finished)} rows.")
        return finished[int(index)]

    def _table(self, trials: list[Trial], n_folds: int) -> dict[str, Any]:
        rounded = self._has_baseline
        return results_table(trials, n_folds, error_score=self.error_score, rounded=rounded)
