"""Grouped k-fold cross-validation: the folds, and the one loop over them."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mixopt.surrogates.arrays import Bools, Floats, Ints, Predict
from mixopt.surrogates.laboratories import fit_effects, pooled
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.samples import Samples

LEAVE_ONE_OUT_UP_TO = 30  # groups
FOLDS = 5

Fold = tuple[Ints, Ints]


class OutOfFold(NamedTuple):
    predicted: Floats  # (rows, ...), each by the model that was fitted without it
    seconds: float  # of processor time for one fold: the median
    whole: Any  # what `whole` returned


def group_folds(
    groups: Ints, seed: int, count: int | None = None, spread_out: Bools | None = None
) -> list[Fold]:
    """(training rows, held-out rows) pairs. By default five, or one per group when groups are few.

    The groups of the rows in `spread_out` are dealt evenly among the folds.
    """
    labels, index = np.unique(groups, return_inverse=True)
    if len(labels) < 2:
        raise ValueError("validation needs at least two groups")
    if count is None:
        count = len(labels) if len(labels) <= LEAVE_ONE_OUT_UP_TO else FOLDS
    count = min(count, len(labels))
    places = np.random.default_rng(seed).permutation(len(labels))
    if spread_out is not None:
        places = np.argsort(np.lexsort((places, np.bincount(index, spread_out) == 0)))
    fold = (places % count)[index]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def validation_folds(samples: Samples, seed: int) -> list[Fold]:
    """The folds whose errors are those of the case in hand: a new mix, or a new laboratory."""
    if samples.laboratories is None:
        return group_folds(samples.groups, seed)
    if not samples.by_laboratory:
        return group_folds(samples.groups, seed, spread_out=samples.laboratories == samples.own)
    folds = []
    for seen, unseen in group_folds(samples.laboratories, seed, FOLDS):
        # A mix that laboratories share may be a copied result. If most are shared, it is a round robin.
        apart = seen[~np.isin(samples.groups[seen], samples.groups[unseen])]
        folds.append((apart if 2 * len(apart) > len(seen) else seen, unseen))
    return folds


def out_of_fold(
    fit: Callable[[Samples], Predict],
    samples: Samples,
    folds: list[Fold],
    whole: Callable[[Samples], Any] | None = None,
    parallel: bool = True,
    pool: bool = True,
) -> OutOfFold:
    """Fit to each fold's training rows and predict its held-out ones. Every row must be held out once.

    `whole` is called on all the samples, as one more job beside the folds. With `pool`, both get samples
    that are `pooled` over their laboratories, and a row is predicted with its laboratory's effect in that fold.
    """
    jobs: list[Any] = [lambda: whole(pooled(samples) if pool else samples)] if whole else []
    jobs += [partial(_predict_fold, fit, samples, fold, pool) for fold in folds]
    done = run_all(lambda job: job(), jobs) if parallel else [job() for job in jobs]
    predictions, seconds = zip(*done[-len(folds) :], strict=True)
    return OutOfFold(_by_row(predictions, folds), float(np.median(seconds)), done[0] if whole else None)


def fold_numbers(folds: list[Fold]) -> Ints:
    """For each row, the fold that holds it out."""
    return _by_row([np.full(len(unseen), number) for number, (_, unseen) in enumerate(folds)], folds)


def _by_row(values: Sequence[np.ndarray], folds: list[Fold]) -> np.ndarray:
    return np.concatenate(values)[np.argsort(np.concatenate([unseen for _, unseen in folds]))]


def _predict_fold(
    fit: Callable[[Samples], Predict], samples: Samples, fold: Fold, pool: bool
) -> tuple[Floats, float]:
    start, (seen, unseen) = time.thread_time(), map(samples.take, fold)
    if pool and samples.laboratories is not None:
        effects = fit_effects(samples, fold[0])
        predicted = effects.from_own(fit(pooled(seen, effects))(unseen.X), unseen)
    else:
        predicted = fit(seen)(unseen.X)
    return predicted, time.thread_time() - start
