"""How much of a model's out-of-fold errors a new feature would explain, without fitting on it."""

import itertools
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy.stats import chi2

_ROWS_A_BIN = 250
_MOST_BINS = 8
_TAIL = 0.005  # of a feature's values at each end, which must not carry a slope alone
_CLEAR = 5  # standard deviations
_PRIOR_ROWS = 5  # a level with this many rows is trusted by half


class Residuals:
    """The gradients and Hessians of a loss at the model's raw predictions, a column an output.

    A gain is on the scale of a chi-squared statistic: twice the log-likelihood that is won.
    """

    def __init__(self, gradients: np.ndarray, hessians: np.ndarray, raw: np.ndarray) -> None:
        self.gradients, self.hessians, self.raw = gradients, hessians, raw - raw.mean(axis=0)
        self.effects: dict[Hashable, np.ndarray] = {}
        self._n_bins = int(np.clip(len(raw) // _ROWS_A_BIN, 2, _MOST_BINS))

    @classmethod
    def of(cls, values: np.ndarray) -> "Residuals":
        """To ask what explains `values` themselves."""
        centred = values - values.mean(axis=0)
        return cls(centred / (centred.std() + 1e-12), np.ones_like(values), np.zeros_like(values))

    def head(self, n_rows: int) -> "Residuals":
        return Residuals(self.gradients[:n_rows], self.hessians[:n_rows], self.raw[:n_rows])

    def separate(self, features: Mapping[Hashable, np.ndarray]) -> None:
        """Move each feature's own effect out of `raw` into `effects`, by backfitting."""
        left = Residuals(self.hessians * self.raw, self.hessians, np.zeros_like(self.raw))
        for _, (name, values) in itertools.product(range(2), features.items()):
            step = left._step(values, ())[0]
            left.gradients -= self.hessians * step
            self.effects[name] = self.effects.get(name, 0) + step
            self.raw = self.raw - step

    def chance(self, n_tried: int) -> float:
        """The `gain` that one of so many useless features reaches in one case of twenty."""
        return float(chi2.isf(0.05 / n_tried, (2 * self._n_bins + 1) * self.raw.shape[1]))

    def gain(self, values: np.ndarray, replaced: Sequence[Hashable] = ()) -> float:
        """What a broken line in `values` wins, if it may also stand in for part of the model.

        That part is `raw` with the `effects` of the `replaced` features. It matters where the
        model has already learned the same thing, but roughly.
        """
        return self._fit(values, self._raw(replaced))[0]

    def remove(self, values: np.ndarray, replaced: Sequence[Hashable] = ()) -> None:
        """Take out what `values` explain, so that the next feature must explain more."""
        step, weight = self._step(values, replaced)
        self.gradients, self.raw = self.gradients - self.hessians * step, self.raw * (1 + weight)
        self.effects |= {name: self.effects[name] * (1 + weight) for name in replaced}

    def calibrate(self) -> None:
        """Take out what a curve in the predictions explains, or any feature would gain from it."""
        for raw in self.raw.T.copy():
            step = self._step(raw, ())[0]
            self.gradients, self.raw = self.gradients - self.hessians * step, self.raw + step

    def key_gain(self, codes: np.ndarray) -> float:
        """The squared z-score of predicting each row's error from the other rows of its level."""
        total = 0.0
        for g, h in zip(self.gradients.T, self.hessians.T, strict=True):
            others = np.bincount(codes, h)[codes] - h + _PRIOR_ROWS * h.mean()
            products = g * (np.bincount(codes, g)[codes] - g) / others
            # Each pair of rows counts twice.
            total += max(products.sum(), 0) ** 2 / (2 * products @ products + 1e-300)
        return total

    def linear_gain(self, X: np.ndarray) -> float:
        """What a ridge regression on X wins beyond chance, or 0 unless that is clear."""
        X = X - X.mean(axis=0)
        excess, variance = 0.0, 0.0
        for g, h in zip(self.gradients.T, self.hessians.T, strict=True):
            # By the gradients' own squares, or a few large ones would pass for a signal.
            spread = (X.T * g**2) @ X
            inverse = np.linalg.inv(spread + h.mean() * np.eye(len(spread)))
            pull, hat = g @ X, inverse @ spread
            excess += pull @ inverse @ pull - np.trace(hat)
            variance += 2 * np.sum(hat * hat.T)
        return float(excess) if excess > _CLEAR * variance**0.5 else 0.0

    def _raw(self, replaced: Sequence[Hashable]) -> np.ndarray:
        return sum((self.effects[name] for name in replaced), self.raw)

    def _step(self, values: np.ndarray, replaced: Sequence[Hashable]) -> tuple:
        raw = self._raw(replaced)
        _, rows, x, levels, slopes, weight = self._fit(values, raw)
        lines = levels[:, None] + slopes[:, None] * x[..., None, None]
        step = np.zeros_like(raw)
        step[rows] = lines[:, :, 0] + weight * (raw[rows] - lines[:, :, 1])
        return step, weight

    def _fit(self, values: np.ndarray, raw: np.ndarray) -> tuple:
        """Weighted least squares of the gradients and of `raw`, on a line in each bin."""
        weighted = self.hessians * raw
        g_raw, raw_raw = (np.einsum("ij,ij->j", raw, part) for part in (self.gradients, weighted))
        order = np.argsort(values)  # missing values come last
        n_rows, n_present = len(order), len(order) - int(np.isnan(values).sum())
        if n_present < 4:
            values, n_present = np.zeros(n_rows), n_rows
        cut = int(_TAIL * n_present) + 1
        low, high = values[order[cut]], values[order[n_present - 1 - cut]]
        rows = order[: n_rows - n_rows % self._n_bins].reshape(self._n_bins, -1)
        x = (np.fmin(np.maximum(values[rows], low), high) - low) / (high - low + 1e-300)
        x -= x.mean(axis=1, keepdims=True)
        powers = np.stack([np.ones_like(x), x, x * x], axis=1)
        # By bin, power of x, kind of sum and output.
        sums = (
            powers @ np.hstack([self.gradients, weighted, self.hessians]).take(rows, axis=0)
        ).reshape(self._n_bins, 3, 3, -1)
        h, hx, hxx = (sums[:, power, 2:] for power in range(3))
        u, h = sums[:, 0, :2], h + 1e-9
        ux = sums[:, 1, :2] - u * hx / h
        slopes = ux / (hxx * (1 + 1e-6) - hx**2 / h + 1e-30)
        gg, gr, rr = (
            (u[:, a] * u[:, b] / h[:, 0] + ux[:, a] * slopes[:, b]).sum(axis=0)
            for a, b in ((0, 0), (0, 1), (1, 1))
        )
        left = g_raw - gr
        weight = left / (np.maximum(raw_raw - rr, 0) + 1e-3 * raw_raw + 1e-9)
        gain = float((gg + left * weight).sum())
        return gain, rows, x, (u - slopes * hx) / h, slopes, weight
