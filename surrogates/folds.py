"""Grouped k-fold cross-validation: the folds, and the one loop over them."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints, Predict
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.samples import Samples

LEAVE_ONE_OUT_UP_TO = 30  # groups

Fold = tuple[Ints, Ints]


class OutOfFold(NamedTuple):
    predicted: Floats  # (rows, ...), each by the model that was fitted without it
    seconds: float  # of processor time for one fold: the median
    whole: Any  # what `whole` returned


def group_folds(groups: Ints, seed: int, count: int | None = None) -> list[Fold]:
    """(training rows, held-out rows) pairs. By default five, or one per group when groups are few."""
    labels, index = np.unique(groups, return_inverse=True)
    if len(labels) < 2:
        raise ValueError("validation needs at least two groups")
    if count is None:
        count = len(labels) if len(labels) <= LEAVE_ONE_OUT_UP_TO else 5
    count = min(count, len(labels))
    fold = (np.random.default_rng(seed).permutation(len(labels)) % count)[index]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def out_of_fold(
    fit: Callable[[Samples], Predict],
    samples: Samples,
    folds: list[Fold],
    whole: Callable[[Samples], Any] | None = None,
    parallel: bool = True,
) -> OutOfFold:
    """Fit to each fold's training rows and predict its held-out ones. Every row must be held out once.

    `whole` is called on all the samples, as one more job beside the folds.
    """
    jobs: list[Any] = [partial(whole, samples)] if whole else []
    jobs += [partial(_predict_fold, fit, samples, fold) for fold in folds]
    done = run_all(lambda job: job(), jobs) if parallel else [job() for job in jobs]
    predictions, seconds = zip(*done[-len(folds) :], strict=True)
    return OutOfFold(_by_row(predictions, folds), float(np.median(seconds)), done[0] if whole else None)


def fold_numbers(folds: list[Fold]) -> Ints:
    """For each row, the fold that holds it out."""
    return _by_row([np.full(len(unseen), number) for number, (_, unseen) in enumerate(folds)], folds)


def _by_row(values: Sequence[np.ndarray], folds: list[Fold]) -> np.ndarray:
    return np.concatenate(values)[np.argsort(np.concatenate([unseen for _, unseen in folds]))]


def _predict_fold(fit: Callable[[Samples], Predict], samples: Samples, fold: Fold) -> tuple[Floats, float]:
    start = time.thread_time()
    return fit(samples.take(fold[0]))(samples.X[fold[1]]), time.thread_time() - start
