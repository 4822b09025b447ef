"""Predictions with their distributions."""

from functools import cached_property

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.spread import LOGITS, Spread

EARLY_POWER = 0.5  # before the first tested time, a rising response grows from zero with this power of time


class Forecast:
    """What is expected of some rows. `mean` is the plain prediction; the spread is worked out on first use."""

    def __init__(
        self, X: Floats, raw: Floats, spread: Spread, floor: float, without: Ints | None = None
    ) -> None:
        self._X, self._spread, self._floor, self._without = X, spread, floor, without
        self._centre = np.maximum(raw, floor)
        self._scales: dict[bool, Floats] = {}
        self.mean = self._centre

    def quantile(self, p: float, of_mean: bool = False) -> Floats:
        """The value that a single test (or, with `of_mean`, the true mean) stays below with chance `p`."""
        if p == 0.5:
            return self.mean
        return self._at(self._spread.score(p), self._scale(of_mean))

    def chance_below(self, value: float | Floats, of_mean: bool = False) -> Floats:
        """The inverse of `quantile`. `value` broadcasts against the rows."""
        return np.where(value <= self._floor, 0.0, self._chance(np.asarray(value), self._scale(of_mean)))

    def _at(self, score: float | Floats, scale: Floats) -> Floats:
        return np.maximum(self._centre + score * scale, self._floor)

    def _chance(self, value: Floats, scale: Floats) -> Floats:
        return self._spread.chance((value - self._centre) / scale)

    def _scale(self, of_mean: bool) -> Floats:
        if of_mean not in self._scales:
            self._scales[of_mean] = self._spread.scales(self._distance, self._centre, self._times(), of_mean)
        return self._scales[of_mean]

    def _times(self) -> Floats | None:
        return None if self._spread.time is None else self._X[:, self._spread.time]

    @cached_property
    def _distance(self) -> Floats:
        return self._spread.remoteness.logs(self._X, self._without)


class RisingForecast(Forecast):
    """Every quantile is the greatest reached at the tested times so far, joined by lines in log time.

    After the last tested time, only the upper bounds go on rising. `nearest_only` looks at no earlier times than
    the two around each row's, which is quicker and can only give less.
    """

    def __init__(
        self, X: Floats, predictor: Predictor, spread: Spread, floor: float, knots: Floats, nearest_only: bool
    ) -> None:
        logs = np.log(knots - spread.origin)
        when = np.log(np.maximum(X[:, spread.time] - spread.origin, 1e-300))
        self._outside = when - np.clip(when, logs[0], logs[-1])
        place = np.interp(when, logs, np.arange(len(knots)))
        ends = np.array([np.floor(place), np.ceil(place)], dtype=np.int64)
        self._share = place - ends[0]
        if nearest_only:
            self._knots, self._ends = knots[ends], np.broadcast_to([[0], [1]], ends.shape)
        else:
            self._knots, self._ends = knots[: ends.max(initial=0) + 1, None], ends

        moved, raw = X.copy(), np.empty((len(self._knots), len(X)))
        for k, times in enumerate(self._knots):
            moved[:, spread.time] = times
            raw[k] = predictor.predict(moved)
        super().__init__(X, raw, spread, floor)
        self.mean = self._at(0.0, np.zeros_like(raw))

    def _at(self, score: float | Floats, scale: Floats) -> Floats:
        rows = np.arange(len(self._X))
        reached = np.maximum.accumulate(
            self._centre + np.expand_dims(np.atleast_1d(score), -2) * scale, axis=-2
        )
        before, after = reached[..., self._ends[0], rows], reached[..., self._ends[1], rows]
        value = np.minimum(before + self._share * (after - before), after)
        outside = np.clip(self._outside, -10, 10)
        value = value + scale[self._ends[1], rows] * np.maximum(score * np.sign(outside), 0.0) * outside
        if self._floor < 0:
            return value
        return np.maximum(value, 0.0) * np.exp(EARLY_POWER * np.minimum(self._outside, 0.0))

    def _chance(self, value: Floats, scale: Floats) -> Floats:
        logit = np.zeros(np.broadcast_shapes(value.shape, self.mean.shape))
        for step in LOGITS[-1] / 2.0 ** np.arange(1, 33):  # bisection
            below = self._at(np.interp(logit, LOGITS, self._spread.scores), scale) < value
            logit += np.where(below, step, -step)
        return 1 / (1 + np.exp(-logit))

    def _times(self) -> Floats:
        return self._knots
