"""Planes and polynomials."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.predictors.base import Predictor


@dataclass(frozen=True, eq=False)
class Plane(Predictor):
    weights: Floats
    intercept: float

    def predict(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept

    @property
    def cost(self) -> float:
        return 0.02

    @property
    def smooth(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Polynomial(Predictor):
    """A weighted sum of products of the coded inputs, (x - centre) / half_range."""

    factors: Ints  # (terms, degree): the inputs that each term multiplies, padded with -1
    coefficients: Floats
    centre: Floats
    half_range: Floats

    def predict(self, X: Floats) -> Floats:
        out = np.empty(len(X))
        step = 1 + 2**16 // len(self.factors)
        for start in range(0, len(X), step):
            coded = (X[start : start + step] - self.centre) / self.half_range
            out[start : start + step] = term_values(coded, self.factors) @ self.coefficients
        return out

    @property
    def cost(self) -> float:
        return 0.1 + 0.0005 * self.factors.size

    @property
    def smooth(self) -> bool:
        return True


def term_values(coded: Floats, factors: Ints) -> Floats:
    """The design matrix, shape (rows, terms)."""
    columns = np.ones((coded.shape[1] + 1, len(coded)))
    columns[:-1] = coded.T
    values = columns[factors[:, 0]]
    for factor in factors.T[1:]:
        values *= columns[factor]
    return values.T
