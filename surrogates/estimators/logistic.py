"""Regression through a logistic curve."""

import numpy as np
from scipy.optimize import least_squares

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.estimators.compiled import CompiledRegressor, standardise
from mixopt.surrogates.estimators.terms import free_inputs
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.polynomial import Plane
from mixopt.surrogates.predictors.wrappers import LinkedOutput, sigmoid
from mixopt.surrogates.samples import Samples


class LogisticCurve(CompiledRegressor):
    """y = floor + (ceiling - floor) / (1 + exp(-(w . x + b))), by least squares.

    Each plateau stays within one range of the measurements. The ridge penalty `alpha`, on the standardised
    weights, stops the curve from sharpening into a step.
    """

    def __init__(self, alpha: float = 1e-4) -> None:
        self.alpha = alpha

    def _train(self, samples: Samples) -> Predictor:
        X, y = samples.X, samples.y
        self._require(alpha=(0, np.inf))
        free = free_inputs(X)
        scores, centre, spread = standardise(X[:, free])
        design = np.column_stack([scores, np.ones(len(y))])
        span = np.ptp(y) or 1.0
        target = (y - y.min()) / span
        penalty = np.sqrt(self.alpha) * np.eye(len(free), len(free) + 3)

        def residuals(p: Floats) -> Floats:  # p holds the weights, the bias, the floor and the ceiling
            return np.r_[p[-2] + (p[-1] - p[-2]) * sigmoid(design @ p[:-2]) - target, penalty @ p]

        def jacobian(p: Floats) -> Floats:
            s = sigmoid(design @ p[:-2])
            slope = (p[-1] - p[-2]) * s * (1 - s)
            return np.vstack([np.column_stack([design * slope[:, None], 1 - s, s]), penalty])

        logit = np.log((target + 0.25) / (1.25 - target))
        start = np.r_[np.linalg.lstsq(design, logit)[0], -0.25, 1.25]
        unbounded = np.full(design.shape[1], np.inf)
        bounds = np.r_[-unbounded, -1, 0.5], np.r_[unbounded, 0.5, 2]
        *slopes, bias, floor, ceiling = least_squares(residuals, start, jacobian, bounds).x
        weights = np.zeros(X.shape[1])
        weights[free] = np.array(slopes) / spread
        plane = Plane(weights, float(bias - centre @ weights[free]))
        return LinkedOutput(plane, "logistic", float(span * (ceiling - floor)), float(y.min() + span * floor))
