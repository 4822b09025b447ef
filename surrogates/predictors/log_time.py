"""Functions in which time enters by its log: a plane, a smooth basis, and a variance over that basis."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor, in_batches
from mixopt.surrogates.predictors.polynomial import Plane
from mixopt.surrogates.stored import Stored


@dataclass(frozen=True, eq=False)
class FourierBasis(Stored, tag="fourier_basis", state="time origin centre scales frequencies"):
    """A constant, the standardised inputs and random Fourier features of them. Time enters by its log."""

    time: int | None
    origin: float  # of time
    centre: Floats
    scales: Floats
    frequencies: Floats  # (inputs, waves)

    def __call__(self, X: Floats) -> Floats:
        scores = (log_time(X, self.time, self.origin) - self.centre) * self.scales
        angles = scores @ self.frequencies
        return np.column_stack([np.ones(len(X)), scores, np.cos(angles), np.sin(angles)])


@dataclass(frozen=True, eq=False)
class BasisVariance(Predictor, tag="basis_variance", state="basis covariance"):
    """The variance of basis(x) @ coefficients, for coefficients with this covariance."""

    basis: FourierBasis
    covariance: Floats
    cost = 1.5
    smooth = True

    def predict(self, X: Floats) -> Floats:
        return in_batches(self._variance, X, 512)

    def _variance(self, X: Floats) -> Floats:
        features = self.basis(X)
        return np.sum(features @ self.covariance * features, axis=1)


@dataclass(frozen=True, eq=False)
class LogTime(Predictor, tag="log_time", state="plane time origin"):
    """A plane in which time enters by its log."""

    plane: Plane
    time: int | None
    origin: float
    cost = 0.05
    smooth = True

    def predict(self, X: Floats) -> Floats:
        return self.plane.predict(log_time(X, self.time, self.origin))


def log_time(X: Floats, time: int | None, origin: float) -> Floats:
    if time is not None:
        X = X.copy()
        X[:, time] = np.log(np.maximum(X[:, time] - origin, 1e-300))
    return X
