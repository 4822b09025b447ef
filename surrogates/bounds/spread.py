"""The error model: a heteroscedastic scale, a tabulated distribution and a shrinkage of the prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.distances import single, soft_log_distances
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.stored import Stored

LOGITS = np.linspace(-20, 20, 801)  # the chances at which `Spread.scores` is tabulated
NEAR = 0.2  # distances much below this, against a spread of 1 among the design points, are all alike
LEAST_OF_MEAN = 0.25  # of the variance of a test: the mean is never taken as known
NORMAL_90 = 1.2816  # standard deviations


@dataclass(frozen=True, eq=False)
class SoftDistance(Stored, tag="soft_distance", state="columns scales points folds"):
    """The soft minimum of the distances to the design points, so that several near ones count for more than one."""

    columns: Ints  # (d,), every input but time
    scales: Floats  # (d,)
    points: Floats  # (d, points), scaled
    folds: Ints  # (points,)

    def __post_init__(self) -> None:
        # The kernel checks no index, and these arrays may come from a file.
        size = len(self.columns)
        if self.points.shape != (size, len(self.folds)) or self.scales.shape != (size,):
            raise ValueError("the arrays do not form a set of design points")

    def logs(self, X: Floats, without: Ints | None = None) -> Floats:
        """The log distance of each row, leaving out the design points of one fold per row."""
        rows = single(X[:, self.columns] * self.scales)
        without = np.full(len(X), -1) if without is None else without
        return soft_log_distances(rows, without, self._points, self.folds, NEAR)

    @cached_property
    def _points(self) -> np.ndarray:
        return single(self.points)

    @property
    def cost(self) -> float:
        return 0.1 + len(self.folds) * (0.0002 + 0.00003 * len(self.columns))


@dataclass(frozen=True, eq=False)
class ReferenceModel(Stored, tag="reference_model", state="predictor held_out weight"):
    """A second model of the same samples, against which the first one's predictions are judged."""

    predictor: Predictor
    held_out: Floats
    weight: float  # from 0 to 1: how much of their disagreement counts


@dataclass(frozen=True, eq=False)
class LaboratoryVariance(Stored, tag="laboratory_variance", state="posterior usual gain rooted"):
    """What is unknown of the laboratory in hand, beyond what errors validated by mix already hold."""

    posterior: Predictor  # the mixed model's variance of that laboratory's true mean
    usual: float  # the same for the held-out rows, on average
    gain: float
    rooted: bool  # those are variances of the response's square root

    def beyond_usual(self, posterior: Floats, mean: Floats) -> Floats:
        """The variance to add to that of a prediction `mean`, in the response's unit."""
        variance = self.gain * np.maximum(posterior - self.usual, 0.0)
        return variance * (4 * np.maximum(mean, 0.0) + 2 * variance) if self.rooted else variance


@dataclass(frozen=True, eq=False)
class Spread(
    Stored,
    tag="spread",
    state="distance folds time origin offset ranges slopes extent scatter scores average shrinkage reference "
    "laboratory rival",
):
    """The scale of an error, log-linear in distance, predicted level and time; and the errors' distribution."""

    distance: SoftDistance
    folds: Ints  # of each training row: the design points that its held-out prediction did not see
    time: int | None
    origin: float  # of time
    offset: float  # added to a prediction before its log is taken
    ranges: Floats  # (3, 3): the least, typical and greatest log distance, log level and log time calibrated
    slopes: Floats  # (5,): on 1, those three, and the square of the last
    extent: Floats  # the least and greatest results, and their standard deviation
    scatter: float  # the share of a typical error's variance that is the scatter of one test
    scores: Floats  # errors over their scales at the chances LOGITS; rising, and 0 at one half
    average: Floats  # (3,): the average prediction, as a quadratic in log time
    shrinkage: float  # the shrinkage slope towards that average, from 0 to 1: one less the calibration slope
    reference: ReferenceModel | None
    laboratory: LaboratoryVariance | None = None
    rival: ReferenceModel | None = (
        None  # a linear model: a prediction is doubted by as much as it outruns that
    )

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

    def expected(self, mean: Floats, other: Floats | None, times: Floats | None) -> Floats:
        """The recalibrated prediction: stacked with the reference model's `other`, then shrunk to the average."""
        if self.reference is not None and other is not None:
            mean = mean + self.reference.weight * (other - mean)
        constant, slope, curve = self.average.tolist()
        when = 0.0 if times is None else self._when(times)[0]
        return mean + self.shrinkage * (constant + when * (slope + curve * when) - mean)

    def _when(self, times: Floats) -> tuple[Floats, Floats]:
        """Log time from the typical, held within the tested range, and how far outside that it lies."""
        first, midway, last = self.ranges[2].tolist()
        when = np.log(np.maximum(times - self.origin, 1e-300))
        inside = np.minimum(np.maximum(when, first), last)
        return inside - midway, np.minimum(np.abs(when - inside), 10.0)

    @property
    def cost(self) -> float:
        others = sum(each.predictor.cost for each in (self.reference, self.rival) if each)
        return self.distance.cost + others + (self.laboratory.posterior.cost if self.laboratory else 0.0)

    @cached_property
    def shift_scores(self) -> tuple[float, float]:
        """The scores at which a lower and an upper bound have moved all the way with `expected`."""
        return self.score(0.1), self.score(0.9)

    def score(self, p: float) -> float:
        """The `p` quantile of an error over its scale."""
        if not 0 < p < 1:
            raise ValueError(f"a chance lies between 0 and 1, not {p}")
        return float(np.interp(np.log(p / (1 - p)), LOGITS, self.scores))

    def chance(self, score: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.interp(score, self.scores, LOGITS)))
