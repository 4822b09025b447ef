"""Planes and polynomials."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.predictors.base import Predictor, in_batches


@dataclass(frozen=True, eq=False)
class Plane(Predictor, tag="plane", state="weights intercept"):
    weights: Floats
    intercept: float
    cost = 0.02
    smooth = True

    def predict(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept


@dataclass(frozen=True, eq=False)
class Polynomial(Predictor, tag="polynomial", state="factors coefficients centre half_range"):
    """A weighted sum of products of the coded inputs, (x - centre) / half_range."""

    factors: Ints  # (terms, degree): the inputs that each term multiplies, padded with -1
    coefficients: Floats
    centre: Floats
    half_range: Floats
    smooth = True

    def predict(self, X: Floats) -> Floats:
        coded, step = (X - self.centre) / self.half_range, 1 + 2**16 // len(self.factors)
        return in_batches(lambda part: term_values(part, self.factors) @ self.coefficients, coded, step)

    @property
    def cost(self) -> float:
        return 0.1 + 0.0005 * self.factors.size


def term_values(coded: Floats, factors: Ints) -> Floats:
    """The design matrix, shape (rows, terms)."""
    columns = np.ones((coded.shape[1] + 1, len(coded)))
    columns[:-1] = coded.T
    values = columns[factors[:, 0]]
    for factor in factors.T[1:]:
        values *= columns[factor]
    return values.T
