"""scikit-learn's distance-based regressors, on standardised inputs."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVR

from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.estimators.compiled import CompiledRegressor, standardise
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.neighbours import Neighbours
from mixopt.surrogates.predictors.wrappers import LinkedOutput, RescaledInputs
from mixopt.surrogates.samples import Samples


@dataclass(eq=False, repr=False)
class NearestNeighbours(CompiledRegressor):
    """k nearest neighbours. Rows with the same inputs count as one neighbour, with their mean."""

    n_neighbors: int = 5
    weights: str = "distance"
    p: int = 2

    def _train(self, samples: Samples) -> Predictor:
        if self.weights not in ("uniform", "distance") or self.p not in (1, 2):
            raise ValueError('weights must be "uniform" or "distance", and p must be 1 or 2')
        scores, centre, spread = standardise(samples.X)
        points, run = np.unique(scores, axis=0, return_inverse=True)
        means = np.bincount(run, samples.y) / np.bincount(run)
        count = min(int(self.n_neighbors), len(points))
        neighbours = Neighbours(points, means, count, self.weights == "distance", bool(self.p == 1))
        return RescaledInputs(neighbours, centre, spread)


@dataclass(eq=False, repr=False)
class SupportVectors(CompiledRegressor):
    """Support vector regression. `C` and `epsilon` are in standard deviations of the response."""

    C: float = 10.0
    epsilon: float = 0.1
    gamma: float | str = "scale"
    kernel: str = "rbf"

    def _train(self, samples: Samples) -> Predictor:
        scores, centre, spread = standardise(samples.X)
        target, y_centre, y_spread = standardise(samples.y)
        machine = compile_predictor(SVR(**self.get_params()).fit(scores, target))
        if machine is None:
            raise ValueError('kernel must be "rbf", "linear", "poly" or "sigmoid"')
        in_real_units = LinkedOutput(machine, "identity", float(y_spread), float(y_centre))
        return RescaledInputs(in_real_units, centre, spread)
