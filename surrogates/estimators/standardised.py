"""scikit-learn's distance-based regressors, on standardised inputs."""

import numpy as np
from sklearn.svm import SVR

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.estimators.compiled import CompiledRegressor, standardise
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.neighbours import Neighbours
from mixopt.surrogates.predictors.wrappers import LinkedOutput, RescaledInputs


class NearestNeighbours(CompiledRegressor):
    """k nearest neighbours. Rows with the same inputs count as one neighbour, with their mean."""

    def __init__(self, n_neighbors: int = 5, weights: str = "distance", p: int = 2) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p

    def _train(self, X: Floats, y: Floats, groups: Ints) -> Predictor:
        if self.weights not in ("uniform", "distance") or self.p not in (1, 2):
            raise ValueError('weights must be "uniform" or "distance", and p must be 1 or 2')
        scores, centre, spread = standardise(X)
        points, run = np.unique(scores, axis=0, return_inverse=True)
        means = np.bincount(run, y) / np.bincount(run)
        count = min(int(self.n_neighbors), len(points))
        neighbours = Neighbours(points, means, count, self.weights == "distance", bool(self.p == 1))
        return RescaledInputs(neighbours, centre, spread)


class SupportVectors(CompiledRegressor):
    """Support vector regression. `C` and `epsilon` are in standard deviations of the response."""

    def __init__(
        self, C: float = 10.0, epsilon: float = 0.1, gamma: float | str = "scale", kernel: str = "rbf"
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.kernel = kernel

    def _train(self, X: Floats, y: Floats, groups: Ints) -> Predictor:
        scores, centre, spread = standardise(X)
        target, y_centre, y_spread = standardise(y)
        machine = compile_predictor(SVR(**self.get_params()).fit(scores, target))
        if machine is None:
            raise ValueError('kernel must be "rbf", "linear", "poly" or "sigmoid"')
        return RescaledInputs(
            LinkedOutput(machine, "identity", float(y_spread), float(y_centre)), centre, spread
        )
