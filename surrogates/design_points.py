"""Design points: the distinct settings of every input but time, each measured at one or more times."""

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints, varies
from mixopt.surrogates.samples import Samples

SAME_WITHIN = 0.2  # standard deviations: what rounding a record can move an input by


def design_columns(samples: Samples) -> Ints:
    return np.array([i for i in range(samples.X.shape[1]) if i != samples.time], dtype=np.int64)


def times_of(samples: Samples) -> Floats:
    return np.ones(len(samples.y)) if samples.time is None else samples.X[:, samples.time]


def design_points(samples: Samples) -> tuple[Floats, Ints, Ints]:
    """Each design point's inputs and group, and each row's point. A group of rounded copies is one point."""
    X = samples.X[:, design_columns(samples)]
    _, first, group = np.unique(samples.groups, return_index=True, return_inverse=True)
    offsets = X - X[first][group]  # exact zeros for true copies
    centres = np.zeros((len(first), X.shape[1]))
    np.add.at(centres, group, offsets)
    centres /= np.bincount(group)[:, None]
    strays = (np.abs(offsets - centres[group]) > SAME_WITHIN * X.std(axis=0)).any(axis=1)
    merged = np.bincount(group, strays) == 0
    X = np.where(merged[group, None], (X[first] + centres)[group], X)
    points, point = np.unique(np.column_stack([group, X]), axis=0, return_inverse=True)
    return points[:, 1:], points[:, 0].astype(np.int64), point


def time_origin(times: Floats) -> float:
    """Zero, or a little before the first time if that is not positive: times are compared by ratio from here."""
    levels = np.unique(times)
    if levels[0] > 0:
        return 0.0
    lead = max(levels[1] - levels[0], np.ptp(levels) / 1000) / 2 if len(levels) > 1 else 1
    return float(levels[0] - lead)


def standard_scales(X: Floats) -> Floats:
    """One over each column's standard deviation, or 0 where it is constant."""
    varying = varies(X)
    return varying / np.where(varying, X.std(axis=0), 1.0)
