"""Whether a model predicts better than the average result."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.design_points import times_of
from mixopt.surrogates.folds import Fold, out_of_fold
from mixopt.surrogates.predictors.average import Average
from mixopt.surrogates.samples import Samples

TIMES = 8  # at most this many stretches of time have an average each
LEAST_LOG_RATIO = 2.0  # of the likelihoods


def fit_average(samples: Samples, centre: Callable[[Floats], float] = np.mean) -> Average:
    """The `centre` of the results at each tested time. Rare times join the next."""
    times = times_of(samples)
    stretch = np.searchsorted(np.quantile(times, np.arange(1, TIMES) / TIMES, method="lower"), times)
    members = [stretch == each for each in np.unique(stretch)]
    points = np.array([(times[rows].mean(), centre(samples.y[rows])) for rows in members])
    return Average(samples.time, *points.T.copy())


def held_out_average(
    samples: Samples, folds: list[Fold], centre: Callable[[Floats], float] = np.mean
) -> Floats:
    fit = partial(fit_average, centre=centre)
    return out_of_fold(lambda seen: fit(seen).predict, samples, folds, parallel=False, pool=False).predicted


def has_skill(samples: Samples, held_out: Floats, folds: list[Fold]) -> bool:
    """Whether these predictions clearly beat both the held-out mean and median, by a likelihood ratio.

    Errors are taken as Laplace's, so that a slip in the table decides nothing, and a mix counts once.
    With laboratories, telling one laboratory's mixes apart is skill, and knowing its offset is not.
    """
    predictions = [held_out, *(held_out_average(samples, folds, each) for each in (np.mean, np.median))]
    errors, mixes = samples.y - np.array(predictions), len(np.unique(samples.groups))
    if samples.laboratories is None:
        return _beats(errors, mixes)
    sizes = np.bincount(np.unique([samples.laboratories, samples.groups], axis=1)[0])
    if samples.by_laboratory and _beats(errors, int(np.count_nonzero(sizes))):
        return True
    # A laboratory's only mix was predicted without its offset, so all such are compared with each other.
    labels = np.where(sizes[samples.laboratories] > 1, samples.laboratories + 1, 0)
    within = np.array([_centred(each, labels) for each in errors])
    return _beats(within, sizes.sum() - len(np.unique(labels)))


def _beats(errors: Floats, count: int) -> bool:
    """Whether the first row of errors is clearly the least."""
    first, *others = np.abs(errors).mean(axis=1)
    return count > 0 and bool(first < min(others) * np.exp(-LEAST_LOG_RATIO / count))


def _centred(values: Floats, labels: Ints) -> Floats:
    return values - np.bincount(labels, values)[labels] / np.bincount(labels)[labels]
