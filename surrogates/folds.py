"""Folds that keep each group whole."""

import numpy as np

from mixopt.surrogates.arrays import Ints

LEAVE_ONE_OUT_UP_TO = 30  # groups

Fold = tuple[Ints, Ints]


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
