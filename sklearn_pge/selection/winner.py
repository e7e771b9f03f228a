"""One pipeline as the result of a search."""

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.scoring import log_losses
from sklearn_pge.evaluation.tasks import Candidate, joined_predictions
from sklearn_pge.selection.base import Selected, Selection


class Winner(Selection):
    def add(self, candidate: Candidate) -> None:
        """Under a noisy metric on labels, clearly worse probabilities can win only by luck."""
        if self._problem.races_on_log_loss:
            best = max([*self.ranked, candidate], key=lambda rival: rival.merit)
            for rival in self.ranked if best is candidate else [candidate]:
                if self._is_outclassed(rival, best):
                    rival.status = "dropped"
                    rival.release()
            self.ranked = [rival for rival in self.ranked if rival.status == "ok"]
        if candidate.status == "ok":
            super().add(candidate)

    def _is_outclassed(self, candidate: Candidate, best: Candidate) -> bool:
        rows = self._problem.validation_rows(len(best.folds))
        y, classes = np.asarray(self._problem.y)[rows], self._problem.classes
        ours, theirs = (
            log_losses(joined_predictions(rival.folds), y, classes) for rival in (candidate, best)
        )
        return bool(best.merit - candidate.merit > (ours - theirs).std() / len(rows) ** 0.5)

    def members(self) -> dict[Candidate, float]:
        if self._choose and self.ranked:  # it may choose any, so expect the slowest
            return {max(self.ranked, key=self._budget.refit_seconds): 1.0}
        return dict.fromkeys(self.ranked[:1], 1.0)

    def _final_members(self, best: Candidate) -> dict[Candidate, float]:
        return {best: 1.0}

    def _assemble(self, selected: Selected, models: dict[Candidate, Pipeline]) -> Selected:
        return selected._replace(estimator=models[selected.best])
