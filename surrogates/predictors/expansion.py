"""Weighted sums of kernels: support vector regression and the means of scikit-learn's Gaussian processes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor, in_batches

_PAIRS_AT_ONCE = 2**15
_ON_PRODUCTS = ("power", "tanh")


@dataclass(frozen=True, eq=False)
class KernelExpansion(
    Predictor, tag="kernel_expansion", state="kind points weights scale intercept power shift"
):
    """intercept + sum of weight * k(x * scale, point * scale).

    Of the squared distance d, "gaussian" is exp(-d), "rational" (1 + d) ** -power, and "matern32" and
    "matern52" are Matern's functions of sqrt(d). Of p, the dot product plus `shift`, "power" is p ** power
    and "tanh" is tanh(p).
    """

    kind: str
    points: Floats  # (points, inputs)
    weights: Floats
    scale: Floats | float
    intercept: float = 0.0
    power: float = 1.0
    shift: float = 0.0
    smooth = True

    def predict(self, X: Floats) -> Floats:
        centre, table = self._table
        rows = np.ones((len(X), X.shape[1] + 2))
        rows[:, :-2] = scaled = (X - centre) * self.scale
        rows[:, -2] = np.einsum("ij,ij->i", scaled, scaled)
        step = max(8, _PAIRS_AT_ONCE // len(self.points))
        return in_batches(lambda part: self._kernel(part @ table) @ self.weights, rows, step) + self.intercept

    @cached_property
    def _table(self) -> tuple[Floats | float, Floats]:
        """One matrix product of [x, |x|^2, 1] with this gives every p, or every -d."""
        ones = np.ones(len(self.points))
        if self.kind in _ON_PRODUCTS:
            return 0.0, np.vstack([(self.points * self.scale).T, 0 * ones, self.shift * ones])
        centre = self.points.mean(axis=0)  # limits cancellation in the expanded square
        scaled = (self.points - centre) * self.scale
        return centre, np.vstack([2 * scaled.T, -ones, -(scaled**2).sum(axis=1)])

    def _kernel(self, z: Floats) -> Floats:
        if self.kind == "gaussian":
            return np.exp(z, out=z)
        if self.kind == "tanh":
            return np.tanh(z, out=z)
        if self.kind == "power":
            return z**self.power
        if self.kind == "rational":
            return (1 - z) ** -self.power
        r = np.sqrt(np.abs(z, out=z), out=z)
        return np.exp(-r) * (1 + r if self.kind == "matern32" else 1 + r * (1 + r / 3))

    @property
    def cost(self) -> float:
        return 0.1 + len(self.points) * (0.001 if self.kind == "gaussian" else 0.004)
