"""How much of a model's out-of-fold errors a new feature would explain, without fitting on it."""

import numpy as np
from scipy.stats import chi2

_ROWS_A_BIN = 250
_MOST_BINS = 8
_TAIL = 0.005  # of a feature's values at each end, which must not carry a slope alone
_PRIOR_ROWS = 5  # a level with this many rows is trusted by half


class Residuals:
    """The gradients and Hessians of a loss at the model's raw predictions, a column an output.

    A gain is on the scale of a chi-squared statistic: twice the log-likelihood that is won.
    """

    def __init__(self, gradients: np.ndarray, hessians: np.ndarray, raw: np.ndarray) -> None:
        self.gradients, self.hessians, self.raw = gradients, hessians, raw - raw.mean(axis=0)
        self._n_bins = int(np.clip(len(raw) // _ROWS_A_BIN, 2, _MOST_BINS))
        self._stack()

    def head(self, n_rows: int) -> "Residuals":
        return Residuals(self.gradients[:n_rows], self.hessians[:n_rows], self.raw[:n_rows])

    def chance(self, n_tried: int) -> float:
        """The `gain` that one of so many useless features reaches in one case of twenty."""
        return float(chi2.isf(0.05 / n_tried, (2 * self._n_bins + 1) * self.raw.shape[1]))

    def gain(self, values: np.ndarray) -> float:
        """What a broken line in `values` wins, while the model's own prediction is reweighed.

        The reweighing matters where the model has already learned the same thing, but roughly.
        """
        return self._fit(values)[0]

    def remove(self, values: np.ndarray) -> None:
        """Take out what `values` explain, so that the next feature must explain more."""
        _, rows, x, levels, slopes, weight = self._fit(values)
        lines = levels[:, None] + slopes[:, None] * x[..., None, None]
        step = np.zeros_like(self.raw)
        step[rows] = lines[:, :, 0] + weight * (self.raw[rows] - lines[:, :, 1])
        self.gradients, self.raw = self.gradients - self.hessians * step, self.raw + step
        self._stack()

    def key_gain(self, codes: np.ndarray) -> float:
        """The squared z-score of predicting each row's error from the other rows of its level."""
        total = 0.0
        for g, h in zip(self.gradients.T, self.hessians.T, strict=True):
            others = np.bincount(codes, h)[codes] - h + _PRIOR_ROWS * h.mean()
            products = g * (np.bincount(codes, g)[codes] - g) / others
            # Each pair of rows counts twice.
            total += max(products.sum(), 0) ** 2 / (2 * products @ products + 1e-300)
        return total

    def _stack(self) -> None:
        parts = self.gradients, self.hessians * self.raw, self.hessians
        self._sums = np.stack(parts, axis=1).reshape(len(self.raw), -1)
        self._g_raw = (self.gradients * self.raw).sum(axis=0)
        self._raw_raw = (self.hessians * self.raw**2).sum(axis=0)

    def _fit(self, values: np.ndarray) -> tuple:
        """Weighted least squares of the gradients and of `raw`, on a line in each bin."""
        order = np.argsort(values)  # missing values come last
        n_rows, n_present = len(order), len(order) - int(np.isnan(values).sum())
        cut = int(_TAIL * n_present) + 1
        low, high = values[order[cut]], values[order[n_present - 1 - cut]]
        rows = order[: n_rows - n_rows % self._n_bins].reshape(self._n_bins, -1)
        x = (np.fmin(np.maximum(values[rows], low), high) - low) / (high - low + 1e-300)
        x -= x.mean(axis=1, keepdims=True)
        powers = np.stack([np.ones_like(x), x, x * x], axis=1)
        # By bin, power of x, kind of sum and output.
        sums = (powers @ self._sums.take(rows, axis=0)).reshape(self._n_bins, 3, 3, -1)
        h, hx, hxx = (sums[:, power, 2:] for power in range(3))
        u, h = sums[:, 0, :2], h + 1e-9
        ux = sums[:, 1, :2] - u * hx / h
        slopes = ux / (hxx * (1 + 1e-6) - hx**2 / h + 1e-30)
        gg, gr, rr = (
            (u[:, a] * u[:, b] / h[:, 0] + ux[:, a] * slopes[:, b]).sum(axis=0)
            for a, b in ((0, 0), (0, 1), (1, 1))
        )
        left = self._g_raw - gr
        weight = left / (np.maximum(self._raw_raw - rr, 0) + 1e-3 * self._raw_raw + 1e-9)
        gain = float((gg + left * weight).sum())
        return gain, rows, x, (u - slopes * hx) / h, slopes, weight
