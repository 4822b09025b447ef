"""From the errors of new mixes in the table's laboratories to those in the laboratory in hand."""

from dataclasses import replace

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.bounds.forecast import CalibratedForecast
from mixopt.surrogates.bounds.skill import fit_average
from mixopt.surrogates.bounds.spread import NORMAL_90, LaboratoryVariance, Spread
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.laboratories import LaboratoryEffects, fit_effects
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples

PRIOR_MIXES = 5  # how many of a laboratory's own errors weigh as much as what the table leads one to expect


def transfer(
    spread: Spread,
    samples: Samples,
    held_out: Floats,
    effects: LaboratoryEffects,
    folds: list[Fold],
    flat: bool,
) -> tuple[Spread, float]:
    """The spread and the RMSE for `samples.own`. `held_out` comes from folds by mix, and is for that laboratory.

    What the mixed model doubts of that laboratory, beyond what it doubted of the held-out rows, is added.
    If `flat`, that is its average over the table, whatever the mix.
    """
    laboratories, doubts = np.asarray(samples.laboratories), np.empty(len(held_out))
    for seen, unseen in folds:
        fitted = fit_effects(samples, seen)
        for laboratory in np.unique(laboratories[unseen]):
            rows = unseen[laboratories[unseen] == laboratory]
            doubts[rows] = fitted.variance(laboratory).predict(samples.X[rows])
    own, count = laboratories == samples.own, max(len(effects.labels), 2)
    # The variance between few laboratories is itself uncertain, most of all for a new one, as in Student's t.
    gain = (count / (count - 1)) ** (1 if own.any() else 2)
    posterior: Predictor = effects.variance(samples.own)
    if flat:
        posterior = fit_average(replace(samples, y=posterior.predict(samples.X)))
    added = LaboratoryVariance(posterior, float(doubts.mean()), gain, effects.rooted)
    errors = effects.to_own(samples.y, samples) - held_out
    if not own.any():
        extra = added.beyond_usual(posterior.predict(samples.X), held_out)
        return replace(spread, laboratory=added), float(np.sqrt(np.mean(errors**2 + extra)))

    mixes, extra = len(np.unique(samples.groups[own])), added.beyond_usual(doubts, held_out)
    weight = mixes / (mixes + PRIOR_MIXES)
    # Laboratories differ in precision, so its own errors are set against the table's, each over its scale.
    forecast = CalibratedForecast(samples.X, held_out, spread, samples.floor, held_out=True)
    deviations = (forecast.quantile(0.9) - forecast.quantile(0.1)) / (2 * NORMAL_90)
    scores = np.abs(errors) / np.sqrt(deviations**2 + extra + 1e-300)
    ratio = 1 - weight + weight * (scores[own].mean() / (scores.mean() or 1.0)) ** 2
    added = replace(added, gain=gain * max(ratio, 1.0))
    spread = replace(spread, scores=spread.scores * np.sqrt(ratio), laboratory=added)
    expected = np.mean(errors**2) + extra[own].mean()
    return spread, float(np.sqrt((1 - weight) * expected + weight * np.mean(errors[own] ** 2)))
