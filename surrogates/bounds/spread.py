"""How far results may lie from a prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.distances import single, soft_log_distances
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.storage import Stored

LOGITS = np.linspace(-20, 20, 801)  # the chances at which `Spread.scores` is tabulated
NEAR = 0.2  # distances much below this, against a spread of 1 among the sites, are all alike
LEAST_OF_MEAN = 0.25  # of the variance of a test: the mean is never taken as known


@dataclass(frozen=True, eq=False)
class Remoteness(Stored):
    """The distance to the nearest tested sites: a soft minimum, so that several count for more than one."""

    columns: Ints  # (d,), every input but time
    scales: Floats  # (d,)
    sites: Floats  # (d, sites), scaled
    folds: Ints  # (sites,)

    def __post_init__(self) -> None:
        # The kernel checks no index, and these arrays may come from a file.
        if (
            self.sites.shape != (len(self.columns), len(self.folds))
            or self.scales.shape != self.columns.shape
        ):
            raise ValueError("the arrays do not form a set of sites")

    def logs(self, X: Floats, without: Ints | None = None) -> Floats:
        """The log distance of each row, leaving out the sites of one fold per row."""
        points, without = (
            single(X[:, self.columns] * self.scales),
            np.full(len(X), -1) if without is None else without,
        )
        return soft_log_distances(points, without, self._sites, self.folds, NEAR)

    @cached_property
    def _sites(self) -> np.ndarray:
        return single(self.sites)

    @property
    def cost(self) -> float:
        return 0.1 + len(self.folds) * (0.0002 + 0.00003 * len(self.columns))


@dataclass(frozen=True, eq=False)
class SecondOpinion(Stored):
    """Another model of the same samples. An optimiser finds the places where the first is alone in its hopes."""

    predictor: Predictor
    held_out: Floats
    weight: float  # the share of a disagreement that turned out to be the first model's error


@dataclass(frozen=True, eq=False)
class Spread(Stored):
    """The scale of an error, log-linear in remoteness, predicted level and time; and the errors' distribution."""

    remoteness: Remoteness
    folds: Ints  # of each training row: the sites that its held-out prediction did not see
    time: int | None
    origin: float  # of time
    offset: float  # added to a prediction before its log is taken
    ranges: Floats  # (3, 3): the least, typical and greatest log distance, log level and log time calibrated
    slopes: Floats  # (5,): on 1, those three, and the square of the last
    extent: Floats  # the least and greatest results, and their standard deviation
    scatter: float  # the share of a typical error's variance that is the scatter of one test
    scores: Floats  # errors over their scales at the chances LOGITS; rising, and 0 at one half
    average: Floats  # (3,): the average prediction, as a quadratic in log time
    excess: float  # the share of a prediction's distance from that average which did not come true
    second: SecondOpinion | None

    def scales(self, distance: Floats, mean: Floats, times: Floats | None, of_mean: bool = False) -> Floats:
        """The scale of the error of a test, or of the mean, at these log distances. Arguments broadcast."""
        (near, usual, far), (low, middle, high), _ = self.ranges.tolist()
        constant, by_distance, by_level, by_time, by_square = self.slopes.tolist()
        least, greatest, deviation = self.extent.tolist()
        level = np.log(np.maximum(mean + self.offset, 1e-300))
        log = constant + by_level * (np.minimum(np.maximum(level, low), high) - middle)
        widening = by_distance * (np.maximum(distance, near) - usual)
        # Past what was calibrated, errors are taken to grow in proportion.
        widening = widening + max(1 - by_distance, 0.0) * np.maximum(distance - far, 0.0)
        factor = np.exp(widening) * (
            1 + np.maximum(np.maximum(mean - greatest, least - mean), 0.0) / deviation
        )
        if times is not None:
            when, outside = self._when(times)
            log = log + when * (by_time + by_square * when)
            factor = factor * (1 + outside)
        if of_mean:
            factor = np.sqrt(np.maximum(factor**2 - self.scatter, LEAST_OF_MEAN * factor**2))
        return np.exp(log) * factor

    def expected(self, mean: Floats, opinion: Floats | None, times: Floats | None) -> Floats:
        """Where held-out results lay for such a prediction: nearer to the second opinion, and to the average."""
        if self.second is not None and opinion is not None:
            mean = mean + self.second.weight * (opinion - mean)
        constant, slope, curve = self.average.tolist()
        when = 0.0 if times is None else self._when(times)[0]
        return mean + self.excess * (constant + when * (slope + curve * when) - mean)

    def _when(self, times: Floats) -> tuple[Floats, Floats]:
        """Log time from the typical, held within the tested range, and how far outside that it lies."""
        first, midway, last = self.ranges[2].tolist()
        when = np.log(np.maximum(times - self.origin, 1e-300))
        inside = np.minimum(np.maximum(when, first), last)
        return inside - midway, np.minimum(np.abs(when - inside), 10.0)

    @property
    def cost(self) -> float:
        return self.remoteness.cost + (self.second.predictor.cost if self.second else 0.0)

    @cached_property
    def shift_scores(self) -> tuple[float, float]:
        """The scores at which a lower and an upper bound have moved all the way with `expected`."""
        return self.score(0.1), self.score(0.9)

    def score(self, p: float) -> float:
        if not 0 < p < 1:
            raise ValueError(f"a chance lies between 0 and 1, not {p}")
        return float(np.interp(np.log(p / (1 - p)), LOGITS, self.scores))

    def chance(self, score: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.interp(score, self.scores, LOGITS)))
