"""From samples to a validated, calibrated model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.bounds.calibration import fit_spread, opinion_weight
from mixopt.surrogates.bounds.spread import SecondOpinion, Spread
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.estimators.process_fit import FittedProcess, Prior, Process
from mixopt.surrogates.folds import Fold, group_folds
from mixopt.surrogates.parallel import run_all, single_threaded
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
    settings, history, held_out = dict(settings or {}), {}, None
    if tuner is not None:
        from mixopt.surrogates.tuning.nested import tune_nested

        tuned = tune_nested(samples, model, tuner, seed, settings)
        settings, held_out, history = {**settings, **tuned.settings}, tuned.held_out, tuned.history

    estimator, folds = make_estimator(model, seed, **settings), group_folds(samples.groups, seed)
    with single_threaded():  # threads would change the order of sums, and so the model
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
        if hasattr(fitted, "scales_"):  # a Gaussian process needs no second opinion
            spread, notes = fit_spread(samples, held_out, numbers, fitted.scales_, fitted.scatter_, None)
        else:
            spread, notes = _checked_spread(samples, held_out, numbers, seed)
    return Surrogate(model, settings, predictor, samples, held_out, spread, notes, history)


def calibrate(predictor: Predictor, samples: Samples, held_out: Floats, model: str) -> Surrogate:
    """Bounds for any predictor, from its held-out predictions. It gets no physical shape."""
    samples = replace(samples, rising=False, non_negative=False)
    # The folds are unknown. Taking each row to have missed only its own group errs wide.
    groups = np.unique(samples.groups, return_inverse=True)[1]
    with single_threaded():
        spread, notes = _checked_spread(samples, held_out, groups, seed=0)
    return Surrogate(model, {}, predictor, samples, held_out, spread, notes)


def _checked_spread(
    samples: Samples, held_out: Floats, numbers: Ints, seed: int
) -> tuple[Spread, tuple[str, ...]]:
    """A spread with a Gaussian process as its second opinion."""
    if not np.isfinite(held_out).all():
        raise ValueError("the model's held-out predictions are not all finite")
    folds = group_folds(samples.groups, seed)
    parts = [samples, *(samples.take(seen) for seen, _ in folds)]
    whole, *by_fold = run_all(partial(_fit_process, seed=seed), parts)
    pairs = zip(by_fold, folds, strict=True)
    opinion = _by_row([fitted.predictor.predict(samples.X[unseen]) for fitted, (_, unseen) in pairs], folds)
    second = SecondOpinion(whole.predictor, opinion, opinion_weight(samples, held_out, opinion))
    return fit_spread(samples, held_out, numbers, whole.scales, whole.scatter, second)


def _fit_process(samples: Samples, seed: int) -> FittedProcess:
    return Process(samples, seed).fit(Prior())


def _predict(estimator: Any, samples: Samples, fold: Fold) -> Floats:
    return fit_estimator(estimator, samples.take(fold[0])).predict(samples.X[fold[1]])


def _by_row(values: list[np.ndarray], folds: list[Fold]) -> np.ndarray:
    """Each fold's values for its held-out rows, in the rows' order."""
    return np.concatenate(values)[np.argsort(np.concatenate([unseen for _, unseen in folds]))]
