"""From samples to a validated, calibrated model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats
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

    estimator = make_estimator(model, seed, **settings)
    [fitted] = run_all(partial(fit_estimator, estimator), [samples])
    if held_out is None:
        held_out = getattr(fitted, "held_out_", None)
    if held_out is None:
        held_out = np.empty(len(samples.y))
        folds = group_folds(samples.groups, seed)
        for (_, unseen), predicted in zip(
            folds, run_all(partial(_predict, estimator, samples), folds), strict=True
        ):
            held_out[unseen] = predicted
    predictor = compile_predictor(fitted)
    if predictor is None:
        raise ValueError(f"{model} cannot be compiled with the settings {settings}")
    if samples.non_negative:
        held_out = np.maximum(held_out, 0.0)
    hints = getattr(fitted, "scales_", None), getattr(fitted, "scatter_", 0.0)
    return replace(
        _calibrated(predictor, samples, held_out, model, *hints), settings=settings, tuning=history
    )


def calibrate(predictor: Predictor, samples: Samples, held_out: Floats, model: str) -> Surrogate:
    """Bounds for any predictor, from its held-out predictions. It gets no physical shape."""
    return _calibrated(predictor, replace(samples, rising=False, non_negative=False), held_out, model)


def _predict(estimator: Any, samples: Samples, fold: Fold) -> Floats:
    return fit_estimator(estimator, samples.take(fold[0])).predict(samples.X[fold[1]])


def _calibrated(
    predictor: Predictor,
    samples: Samples,
    held_out: Floats,
    model: str,
    scales: Floats | None = None,
    scatter: float = 0.0,
) -> Surrogate:
    from mixopt.surrogates.calibration import fit_spread

    [(spread, notes)] = run_all(
        lambda _: fit_spread(samples, held_out, scales, scatter), [None]
    )  # one BLAS thread
    return Surrogate(model, {}, predictor, samples, held_out, spread, notes)
