"""What the regressors of a built-in grammar are trained on, so that they suit the metric."""

from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from sklearn_pge.spaces.draft import Draft, call
from sklearn_pge.spaces.target import Target

_NEAR_MEDIAN = 0.1


class Losses:
    """Writes the rule Target, and puts each kind of regressor inside what its metric needs."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self.draft, self.target, self.objective = draft, target, target.objective
        aim = self.objective.aim
        self.is_deviance = self.objective.power >= 1
        #: Whether the metric is a quantile so far out that a model of the mean is of no use alone.
        self.is_tail = aim == "quantile" and abs(self.objective.quantile - 0.5) > _NEAR_MEDIAN
        scaled = "StandardScaler()"
        if target.floor is not None:
            scaled = draft.put("bounded_target", make_pipeline(self._floor(), StandardScaler()))
            draft.put("floor", self._floor())
        draft.put("log_target", self._logarithm(np.log, np.exp))
        draft.put("log1p_target", self._logarithm(np.log1p, np.expm1, self._floor()))
        draft.put("log1p", make_pipeline(self._floor(), _invertible(np.log1p, np.expm1)))
        draft.put("logarithm", _invertible(np.log, np.exp))
        logarithm = "log_target" if target.positive else target.not_negative and "log1p_target"
        if aim == "log" and target.not_negative:
            draft.add("Target", "log1p_target")
        elif aim == "mean":
            draft.add("Target", f"{scaled} @ 2", target.positive and "log_target @ 1")
        else:  # the median of a skewed y is near the mean of its logarithm
            weight = 4 if aim == "relative" else 1
            draft.add("Target", f"{scaled} @ 2", logarithm and f"{logarithm} @ {weight}")
        quantile = self.objective.quantile
        if aim == "relative":  # a percentage error favours a little less than the median
            draft.add("Quantile", "f(0.2, 0.5, mean=0.42)")
        elif self.objective.is_exact:
            draft.add("Quantile", f"{quantile:g}")
        else:
            low, high = quantile - 0.5 * min(quantile, 0.3), quantile + 0.5 * min(1 - quantile, 0.3)
            draft.add("Quantile", f"f({low:.3g}, {high:.3g}, mean={quantile:.3g})")

    def scaled(self, model: str) -> str:
        """For a model that needs a standardised y."""
        return model if self.target.classification else _transformed(model, "Target")

    def unit_scaled(self, model: str) -> str:
        """For a model with a log link, which needs a y of about 1 that keeps its sign."""
        scale = make_pipeline(self._floor(), StandardScaler(with_mean=False))
        return _transformed(model, self.draft.put("unit_target", scale))

    def averaging(self, model: str) -> str:
        """For a model that predicts means of y, and so stays in its range."""
        if self.objective.aim in ("log", "relative") and self.target.not_negative:
            return _transformed(model, "logarithm" if self._is_relative else "log1p")
        return _transformed(model, "floor") if self.objective.domain == "positive" else model

    def unscaled(self, model: str) -> str:
        """For a model that takes y as it is, but may predict outside its range."""
        averaging = self.averaging(model)
        is_bounded = averaging != model or self.target.floor is None
        return averaging if is_bounded else _transformed(model, "floor")

    def boosting_loss(self) -> str:
        """The arguments of HistGradientBoostingRegressor that choose its loss."""
        objective, positive = self.objective, self.target.positive
        if self.target.classification or objective.aim == "log":
            return ""
        if objective.aim == "mean":
            if self.is_deviance:
                gamma = positive and objective.power > 1.5
                return 'loss="gamma" @ 2 | "poisson"' if gamma else 'loss="poisson"'
            others = ' | "poisson" | "gamma"' if positive else ' | "poisson"'
            return f'loss="squared_error" @ 3{others}' if self.target.not_negative else ""
        if objective.aim == "quantile" and objective.quantile == 0.5:
            # With light tails the mean is the median, and is easier to learn.
            return 'loss="absolute_error" @ 3 | "squared_error"'
        if self.is_tail:
            return 'loss="quantile", quantile=Quantile'
        return 'loss="quantile" @ 3 | "squared_error", quantile=Quantile'

    def boosted(self, model: str) -> str:
        if self.is_deviance:  # it has a log link
            return model
        if self.objective.aim == "quantile" and self.target.positive:
            # Quantiles commute with the logarithm, on which a skewed y is easier to learn.
            plain = "None" if self.target.floor is None else "floor"
            return _transformed(model, f"{plain} @ 2 | logarithm")
        return self.unscaled(model)

    def linear(self, rows: int, width: int) -> str:
        """A linear model with the metric's own loss, if there is one that is quick enough."""
        if self.is_deviance:
            power = f"power={self.objective.power:g}"
            model = call(
                "TweedieRegressor", power, 'link="log"', "alpha=log(0.00001, 1, mean=0.002)"
            )
            return self.unit_scaled(model)
        if self.objective.aim in ("quantile", "relative") and rows * width <= 300_000:
            alpha = "alpha=log(0.00001, 0.03, mean=0.0005)"
            return self.scaled(
                call("QuantileRegressor", "quantile=Quantile", alpha, 'solver="highs-ipm"')
            )
        return ""

    def network_loss(self) -> str:
        return 'loss="poisson"' if self.is_deviance else ""

    def network(self, model: str) -> str:
        return self.unit_scaled(model) if self.is_deviance else self.scaled(model)

    def shifted(self, model: str) -> str:
        """A tail's quantile as a straight line in the out-of-fold predictions of the mean."""
        if not self.is_tail:
            return model
        # StackingRegressor gives its splitter no groups.
        folds = self.target.rows != "grouped" and self.target.inner_folds(2)
        if not (folds and self.target.supervised_steps):
            return ""
        line = 'QuantileRegressor(quantile=Quantile, alpha=0, solver="highs-ipm")'
        stack = call(
            "StackingRegressor", f'[("mean", {model})]', f"final_estimator={line}", f"cv={folds}"
        )
        return stack if self.target.floor is None else _transformed(stack, "floor")

    @property
    def _is_relative(self) -> bool:
        return self.objective.aim == "relative" and self.target.positive

    def _floor(self) -> FunctionTransformer:
        return _clip(self.target.floor or 0, None)

    def _logarithm(self, forward: Any, back: Any, *first: Any) -> Any:
        """Bounded near the training range, or one odd row could get an absurd prediction."""
        steps = _invertible(forward, back), MinMaxScaler(), _clip(-0.1, 1.1), StandardScaler()
        return make_pipeline(*first, *steps)


def _invertible(forward: Any, back: Any) -> FunctionTransformer:
    return FunctionTransformer(forward, back, check_inverse=False)


def _clip(low: float, high: float | None) -> FunctionTransformer:
    limits = {"a_min": low, "a_max": high}
    return FunctionTransformer(inverse_func=np.clip, inv_kw_args=limits, check_inverse=False)


def _transformed(model: str, transformer: str) -> str:
    arguments = (f"regressor={model}", f"transformer={transformer}", "check_inverse=False")
    return call("TransformedTargetRegressor", *arguments)
