"""Outliers: rows with a large held-out error, or that break a rising series. Nothing here removes one."""

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.samples import Samples

OUTLIER_SCORE = 3.5  # robust standard deviations; normal scatter passes it once in 2,000 rows
_MAD_TO_SD = 1.4826


def error_scores(errors: Floats) -> Floats:
    """Modified z-scores: errors from their median, in standard deviations estimated by the MAD."""
    centred = errors - np.median(errors)
    spread = _MAD_TO_SD * np.median(np.abs(centred)) or centred.std()
    return centred / (spread or 1.0)


def falls(samples: Samples) -> Floats:
    """How far each row lies below the best earlier result of its group, for a response that should rise."""
    drop = np.zeros(len(samples.y))
    if samples.time is None or not samples.rising:
        return drop
    time = samples.X[:, samples.time]
    order = np.lexsort((samples.y, time, samples.groups))  # equal times rise, so they never count as falls
    for rows in np.split(order, np.flatnonzero(np.diff(samples.groups[order])) + 1):
        drop[rows] = np.maximum.accumulate(samples.y[rows]) - samples.y[rows]
    return drop
