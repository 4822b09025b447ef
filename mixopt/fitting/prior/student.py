"""Student's t distribution without scipy, which a solve from stored models never imports."""

from functools import cache
from statistics import NormalDist

import numpy as np

from mixopt.surrogates.arrays import Floats

_SCORES = np.linspace(-7, 7, 1401)
_CHANCES = np.array([NormalDist().cdf(score) for score in _SCORES])


def quantile(p: float, degrees: float) -> float:
    return float(np.interp(NormalDist().inv_cdf(p), _SCORES, _table(degrees)))


def chance_below(t: Floats, degrees: float) -> Floats:
    return np.interp(t, _table(degrees), _CHANCES)


@cache
def _table(degrees: float) -> Floats:
    """At each normal score, by the Cornish-Fisher expansion: within 0.1% from 6 degrees, up to p = 0.999."""
    s = _SCORES**2
    series = (
        (s + 1) / 4,
        ((5 * s + 16) * s + 3) / 96,
        (((3 * s + 19) * s + 17) * s - 15) / 384,
        ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160,
    )
    return _SCORES * (1 + sum(term / degrees**order for order, term in enumerate(series, 1)))
