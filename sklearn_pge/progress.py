"""The progress bar that `verbose` turns on."""

import math
import warnings

from sklearn_pge.trials import Trial

with warnings.catch_warnings(action="ignore"):  # a notebook without widgets gets a text bar
    from tqdm.auto import tqdm


class Progress:
    """A callback that counts candidates, or seconds if only `time_budget` is set."""

    def __init__(self, n_candidates: float | None, time_budget: float | None, verbose: int) -> None:
        self._by_time = n_candidates is None
        self._verbose = verbose
        self._best = -math.inf
        if self._by_time:
            layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}"
            self._bar = tqdm(total=time_budget, desc="Searching", bar_format=layout)
        else:
            self._bar = tqdm(total=n_candidates, desc="Searching", unit="candidate")

    def __call__(self, trial: Trial) -> None:
        if self._verbose > 1:
            outcome = trial.error or f"{trial.estimate:.5g}"
            self._bar.write(f"{trial.number} {trial.status} {outcome}  {trial.pipeline}")
        if trial.score > self._best:
            self._best = trial.score
        if self._best > -math.inf:
            tried = f" of {trial.number + 1}" if self._by_time else ""
            self._bar.set_postfix_str(f"best score {self._best:.5g}{tried}", refresh=False)
        done = min(trial.elapsed, self._bar.total) if self._by_time else trial.number + 1
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        self._bar.close()
