"""One pipeline as the result of a search."""

from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.tasks import Candidate
from sklearn_pge.selection.base import Selected, Selection


class Winner(Selection):
    def members(self) -> dict[Candidate, float]:
        if self._choose and self.ranked:  # it may choose any, so expect the slowest
            return {max(self.ranked, key=self._budget.refit_seconds): 1.0}
        return dict.fromkeys(self.ranked[:1], 1.0)

    def _final_members(self, best: Candidate) -> dict[Candidate, float]:
        return {best: 1.0}

    def _assemble(self, selected: Selected, models: dict[Candidate, Pipeline]) -> Selected:
        return selected._replace(estimator=models[selected.best])
