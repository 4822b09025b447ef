"""From samples to a validated, calibrated model."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.bounds.calibration import fit_spread, stacking_weight
from mixopt.surrogates.bounds.spread import ReferenceModel, Spread
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.conversion import require_compiled
from mixopt.surrogates.estimators.process_fit import FittedProcess, Prior, Process
from mixopt.surrogates.folds import fold_numbers, group_folds, out_of_fold
from mixopt.surrogates.parallel import single_threaded
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.nested import tune_nested


def train(
    samples: Samples,
    model: str = "auto",
    *,
    tuner: str | None = None,
    settings: dict[str, Any] | None = None,
    seed: int = 0,
) -> CalibratedSurrogate:
    """Fit a model of the catalogue, validate it by group and calibrate its bounds."""
    settings, history, held_out = dict(settings or {}), {}, None
    if tuner is not None:
        tuned = tune_nested(samples, model, tuner, seed, settings)
        settings, held_out, history = {**settings, **tuned.settings}, tuned.held_out, tuned.history

    estimator, folds = make_estimator(model, seed, **settings), group_folds(samples.groups, seed)
    with single_threaded():  # threads would change the order of sums, and so the model
        fitted = fit_estimator(estimator, samples)
        predictor = require_compiled(fitted, model, settings)
        if held_out is None:
            held_out = getattr(fitted, "held_out_", None)
        if held_out is None:
            held_out = out_of_fold(
                lambda seen: fit_estimator(estimator, seen).predict, samples, folds
            ).predicted
        held_out, numbers = np.maximum(held_out, samples.floor), fold_numbers(folds)
        if hasattr(fitted, "scales_"):  # a Gaussian process needs no reference model
            spread, notes = fit_spread(samples, held_out, numbers, fitted.scales_, fitted.scatter_, None)
        else:
            spread, notes = _spread_with_reference(samples, held_out, numbers, seed)
    return CalibratedSurrogate(model, settings, predictor, samples, held_out, spread, notes, history)


def calibrate(predictor: Predictor, samples: Samples, held_out: Floats, model: str) -> CalibratedSurrogate:
    """Bounds for any predictor, from its held-out predictions. It gets no physical shape."""
    samples = replace(samples, rising=False, non_negative=False)
    # The folds are unknown. Taking each row to have missed only its own group errs wide.
    groups = np.unique(samples.groups, return_inverse=True)[1]
    with single_threaded():
        spread, notes = _spread_with_reference(samples, held_out, groups, seed=0)
    return CalibratedSurrogate(model, {}, predictor, samples, held_out, spread, notes)


def _spread_with_reference(
    samples: Samples, held_out: Floats, numbers: Ints, seed: int
) -> tuple[Spread, tuple[str, ...]]:
    """A spread with a Gaussian process as its reference model."""
    if not np.isfinite(held_out).all():
        raise ValueError("the model's held-out predictions are not all finite")

    def fit(part: Samples) -> FittedProcess:
        return Process(part, seed).fit(Prior())

    folds = group_folds(samples.groups, seed)
    predicted, _, whole = out_of_fold(lambda seen: fit(seen).predictor.predict, samples, folds, fit)
    reference = ReferenceModel(whole.predictor, predicted, stacking_weight(samples, held_out, predicted))
    return fit_spread(samples, held_out, numbers, whole.scales, whole.scatter, reference)
