"""Which rows are one mix: the same recipe and curing, at any age, rounded or not."""

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints

SHARE_OF_RANGE = 0.005
LARGEST_SHARE = 0.2


def mix_numbers(recipes: Floats, least_tolerance: Floats) -> Ints:
    """A number for each row. Rows share one if every column agrees within its tolerance, or through such rows."""
    if recipes.shape[1] == 0:
        return np.arange(len(recipes))
    distinct, index = np.unique(recipes, axis=0, return_inverse=True)
    tolerance = np.maximum(np.maximum(SHARE_OF_RANGE * np.ptp(distinct, axis=0), least_tolerance), 1e-12)
    # In a finely stepped series every row is near the next, and they would all chain into one mix.
    for shrink in (1, 4, 16, 64, 1e9):
        labels = _components(len(distinct), _close_pairs(distinct * (shrink / tolerance)))
        if np.bincount(labels).max() <= max(4, LARGEST_SHARE * len(distinct)):
            break
    return np.unique(labels, return_inverse=True)[1][index.ravel()]


def _close_pairs(points: Floats) -> Ints:
    """Pairs within 1 in every column, found by a sweep along the column that tells most rows apart."""
    columns = np.argsort([-len(np.unique(np.floor(column))) for column in points.T], kind="stable")
    order = np.argsort(points[:, columns[0]], kind="stable")
    ordered = points[order].T[columns]
    pairs, found = [np.empty((2, 0), dtype=np.int64)], 0
    starts = np.arange(len(points))
    for offset in range(1, len(points)):
        starts = starts[starts + offset < len(points)]
        close = starts = starts[ordered[0][starts + offset] - ordered[0][starts] <= 1 + 1e-9]
        if not len(starts) or found > 20 * len(points):  # that many links have chained the rows already
            break
        for column in ordered[1:]:
            close = close[np.abs(column[close + offset] - column[close]) <= 1 + 1e-9]
        pairs.append(order[np.stack([close, close + offset])])
        found += len(close)
    return np.concatenate(pairs, axis=1)


def _components(count: int, pairs: Ints) -> Ints:
    labels = np.arange(count)
    while (labels[pairs[0]] != labels[pairs[1]]).any():
        roots = labels[pairs]
        np.minimum.at(labels, roots.max(axis=0), roots.min(axis=0))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels
