"""From samples to a validated, calibrated model."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.folds import group_folds
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.spread import Spread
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
    from mixopt.surrogates.catalogue import fit_estimator, make_estimator
    from mixopt.surrogates.conversion import compile_predictor

    settings, history = dict(settings or {}), {}

    def fit(part: Samples) -> Predictor:
        estimator = make_estimator(model, seed, **settings)
        fit_estimator(estimator, part)
        return compile_predictor(estimator)

    if tuner is None:
        held_out = np.empty(len(samples.y))
        for seen, unseen in group_folds(samples.groups, seed):
            held_out[unseen] = fit(samples.take(seen)).predict(samples.X[unseen])
    else:
        from mixopt.surrogates.tuning.nested import tune_nested

        tuned = tune_nested(samples, model, tuner, seed, settings)
        settings, held_out, history = {**settings, **tuned.settings}, tuned.held_out, tuned.history
    plain = calibrate(fit(samples), samples, held_out, model)
    return replace(plain, samples=samples, settings=settings, tuning=history)


def calibrate(predictor: Predictor, samples: Samples, held_out: Floats, model: str) -> Surrogate:
    """Bounds for any predictor, from its held-out predictions. It gets no physical shape."""
    error = max(float(np.sqrt(np.mean((samples.y - held_out) ** 2))), 1e-12)
    samples = replace(samples, rising=False, non_negative=False)
    return Surrogate(model, {}, predictor, samples, held_out, Spread(error))
