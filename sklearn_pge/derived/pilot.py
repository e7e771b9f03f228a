"""A quick boosting model on a sample of the rows, whose errors guide the screening."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from sklearn_pge.derived.expressions import LARGEST
from sklearn_pge.derived.residuals import Residuals

_LEAST_ROWS = 100
_OUTLIER = 4  # root mean squares, beyond which a residual must not decide alone


class Outcome(NamedTuple):
    """For the validation rows, in the order of `Pilot.rows`."""

    losses: np.ndarray
    residuals: Residuals

    def beats(self, other: "Outcome", errors: float) -> bool:
        """Whether the loss is lower by so many standard errors."""
        saved = other.losses - self.losses
        return bool(saved.mean() > errors * saved.std() / len(saved) ** 0.5)


class Pilot:
    """Fits on each half of the rows and predicts the other, or only the later half of `times`.

    `y` holds the numbers of the classes, if there are any. An additive pilot stands for a linear
    model: it learns each feature's curve, but no interaction.
    """

    def __init__(
        self,
        y: np.ndarray,
        *,
        is_classification: bool,
        is_additive: bool,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        times: np.ndarray | None,
    ) -> None:
        self.y, self.is_classification, self.is_additive = y, is_classification, is_additive
        self.weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        self.groups = groups
        self._is_weighted = weights is not None
        if times is not None:
            self.folds = [tuple(np.array_split(np.argsort(times, kind="stable"), 2))]
        else:
            self.folds = list((KFold if groups is None else GroupKFold)(2).split(y, groups=groups))
        tested = np.concatenate([test for _, test in self.folds])
        self._order = np.argsort(tested)
        self.rows = tested[self._order]
        sizes = [len(test) for _, test in self.folds]
        self.fold_of_rows = np.repeat(np.arange(len(sizes)), sizes)[self._order]

    def is_possible(self) -> bool:
        """Whether each fold has enough rows and groups, and trains on every class."""
        for train, test in self.folds:
            n_groups = len(train) if self.groups is None else len(set(self.groups[train]))
            lacks_class = self.is_classification and len(set(self.y[train])) <= self.y.max()
            if lacks_class or n_groups < 2 or min(len(train), len(test)) < _LEAST_ROWS:
                return False
        return True

    def run(self, features: Collection[Sequence[np.ndarray]]) -> Outcome:
        """Fit on these features, each of which has its values for all rows in each fold."""
        parts = []
        for fold, (train, test) in enumerate(self.folds):
            X = np.column_stack([feature[fold] for feature in features])
            X = np.nan_to_num(X, nan=-LARGEST)  # boosting refuses a column with no value
            weights = {
                "sample_weight": self.weights[train],
                "sample_weight_val": self.weights[test],
            }
            model = self._model(len(train)).fit(
                *(X[train], self.y[train]),
                X_val=X[test],
                y_val=self.y[test],
                **(weights if self._is_weighted else {}),
            )
            parts.append(getattr(model, "predict_proba", model.predict)(X[test]))
        outcome = self._outcome(np.concatenate(parts)[self._order])
        outcome.residuals.calibrate()
        return outcome

    def constant(self) -> Outcome:
        """That of predicting the same for all rows."""
        y, weights = self.y[self.rows], self.weights[self.rows]
        if not self.is_classification:
            return self._outcome(np.full(len(y), np.average(y, weights=weights)))
        shares = np.bincount(y, weights, self.y.max() + 1) / weights.sum()
        return self._outcome(np.tile(shares, (len(y), 1)))

    def _outcome(self, predicted: np.ndarray) -> Outcome:
        y, weights = self.y[self.rows], self.weights[self.rows, None]
        if not self.is_classification:
            errors = (y - predicted)[:, None]
            scale = np.sqrt(np.mean(errors**2)) + 1e-12 * y.std()
            g = weights * np.clip(errors / scale, -_OUTLIER, _OUTLIER)
            residuals = Residuals(g, weights, predicted[:, None] / scale)
            return Outcome((weights * errors**2).ravel(), residuals)
        p = np.clip(predicted, 1e-3, 1 - 1e-3)
        is_true = y[:, None] == np.arange(p.shape[1])
        kept = [1] if p.shape[1] == 2 else np.argsort(-(p * (1 - p)).sum(axis=0))[:3]
        g, h, raw = weights * (is_true - p), weights * p * (1 - p), np.log(p / (1 - p))
        g *= np.sqrt(h.sum(axis=0) / (g**2).sum(axis=0))  # an overconfident model inflates gains
        residuals = Residuals(g[:, kept], h[:, kept], raw[:, kept])
        return Outcome(-weights.ravel() * np.log(p[is_true]), residuals)

    def _model(self, n_rows: int) -> Any:
        from sklearn import ensemble  # slow to import

        kind = "Classifier" if self.is_classification else "Regressor"
        n_classes = int(self.y.max()) + 1 if self.is_classification else 1
        return getattr(ensemble, f"HistGradientBoosting{kind}")(
            learning_rate=0.25,
            max_iter=60 if n_classes <= 2 else max(100 // n_classes, 12),
            max_leaf_nodes=int(np.clip(n_rows**0.5 / 4, 4, 20)),
            min_samples_leaf=int(np.clip(n_rows / 100, 4, 20)),
            l2_regularization=1.0,
            max_bins=127,
            interaction_cst="no_interactions" if self.is_additive else None,
            early_stopping=True,
            n_iter_no_change=4,
            random_state=0,
        )
