"""The allowance for the optimiser's curse: how far a prediction outruns that of a linear model."""

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.bounds.spread import ReferenceModel
from mixopt.surrogates.design_points import design_columns, standard_scales, time_origin, times_of
from mixopt.surrogates.folds import Fold, out_of_fold
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.log_time import LogTime, log_time
from mixopt.surrogates.predictors.polynomial import Plane
from mixopt.surrogates.predictors.wrappers import Unwarped
from mixopt.surrogates.samples import Samples

PENALTY = 1.0  # on the standardised slopes, in rows
HALVED_AT = 25  # mixes per input, at which the allowance has half its variance


def _fit_ridge(samples: Samples) -> Predictor:
    """Ridge regression on the inputs, with time by its log, of the results or, if none is negative, their roots."""
    origin, power = time_origin(times_of(samples)), 0.5 if samples.y.min() >= 0 else 1.0
    X, y = log_time(samples.X, samples.time, origin), samples.y**power
    centre, scales = X.mean(axis=0), standard_scales(X)
    Z = (X - centre) * scales
    slopes = scales * np.linalg.solve(Z.T @ Z + PENALTY * np.eye(len(scales)), Z.T @ (y - y.mean()))
    return Unwarped(
        LogTime(Plane(slopes, float(y.mean() - centre @ slopes)), samples.time, origin), power, 0.0
    )


def fit_rival(samples: Samples, folds: list[Fold], held_out: list[Floats]) -> ReferenceModel:
    """The ridge, weighted by the least error of the `held_out` predictions over its own.

    The weight fades as the data show that the curvature is real, and as mixes per input grow.
    """
    predicted, _, ridge = out_of_fold(lambda seen: _fit_ridge(seen).predict, samples, folds, _fit_ridge)
    own, *errors = np.abs(np.array([predicted, *held_out]) - samples.y).mean(axis=1)
    ratio = min(errors) / own if min(errors) < own else 1.0
    density = len(np.unique(samples.groups)) / max(len(design_columns(samples)) - samples.derived, 1)
    return ReferenceModel(ridge, predicted, float(ratio / np.sqrt(1 + density / HALVED_AT)))
