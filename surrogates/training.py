"""From samples to a validated, calibrated model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.calibration import fit_spread
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.folds import Fold, group_folds
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.surrogate import Surrogate


def train(
    samples: Samples,
    model: str = "auto",
    *,
    tuner: str | None = None,
    settings: dict[str, Any] | None = None,
    seed: int = 0,
) -> Surrogate:
    """Fit a model of the catalogue, validate it by group and calibrate its bounds."""
    from mixopt.surrogates.conversion import compile_predictor

    settings, history, held_out = dict(settings or {}), {}, None
    if tuner is not None:
        from mixopt.surrogates.tuning.nested import tune_nested

        tuned = tune_nested(samples, model, tuner, seed, settings)
        settings, held_out, history = {**settings, **tuned.settings}, tuned.held_out, tuned.history

    estimator, folds = make_estimator(model, seed, **settings), group_folds(samples.groups, seed)
    with threadpool_limits(1):  # threads would change the order of sums, and so the model
        fitted = fit_estimator(estimator, samples)
        if (predictor := compile_predictor(fitted)) is None:
            raise ValueError(f"{model} cannot be compiled with the settings {settings}")
        if held_out is None:
            held_out = getattr(fitted, "held_out_", None)
        if held_out is None:
            held_out = _by_row(run_all(partial(_predict, estimator, samples), folds), folds)
        if samples.non_negative:
            held_out = np.maximum(held_out, 0.0)
        numbers = _by_row([np.full(len(unseen), k) for k, (_, unseen) in enumerate(folds)], folds)
        hints = getattr(fitted, "scales_", None), getattr(fitted, "scatter_", 0.0)
        spread, notes = fit_spread(samples, held_out, numbers, *hints)
    return Surrogate(model, settings, predictor, samples, held_out, spread, notes, history)


def calibrate(predictor: Predictor, samples: Samples, held_out: Floats, model: str) -> Surrogate:
    """Bounds for any predictor, from its held-out predictions. It gets no physical shape."""
    samples = replace(samples, rising=False, non_negative=False)
    # The folds are unknown. Taking each row to have missed only its own group errs wide.
    groups = np.unique(samples.groups, return_inverse=True)[1]
    with threadpool_limits(1):
        spread, notes = fit_spread(samples, held_out, groups)
    return Surrogate(model, {}, predictor, samples, held_out, spread, notes)


def _predict(estimator: Any, samples: Samples, fold: Fold) -> Floats:
    return fit_estimator(estimator, samples.take(fold[0])).predict(samples.X[fold[1]])


def _by_row(values: list[np.ndarray], folds: list[Fold]) -> np.ndarray:
    """Each fold's values for its held-out rows, in the rows' order."""
    return np.concatenate(values)[np.argsort(np.concatenate([unseen for _, unseen in folds]))]
