"""A trained model with calibrated bounds."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.spread import Spread
from mixopt.surrogates.storage import Stored


@dataclass(frozen=True, eq=False)
class Forecast:
    """What is expected of some rows."""

    mean: Floats  # the plain prediction
    scale: Floats
    floor: float

    def quantile(self, p: float, of_mean: bool = False) -> Floats:
        """The value that a single test (or, with `of_mean`, the true mean) stays below with chance `p`."""
        if p == 0.5:
            return self.mean
        return np.maximum(
            self.mean + NormalDist().inv_cdf(p) * self.scale * (0.9 if of_mean else 1), self.floor
        )

    def chance_below(self, value: float | Floats, of_mean: bool = False) -> Floats:
        """The inverse of `quantile`."""
        from scipy.special import ndtr

        return ndtr((value - self.mean) / (self.scale * (0.9 if of_mean else 1)))


@dataclass(frozen=True, eq=False)
class Surrogate(Stored):
    """A trained model, what it was trained on, and how far to trust it."""

    model: str
    settings: dict[str, Any]
    predictor: Predictor  # the raw model
    samples: Samples
    held_out: Floats  # each row's prediction from folds that never saw its group, nor tuned on it
    spread: Spread
    notes: tuple[str, ...] = ()
    tuning: dict[str, Any] = field(default_factory=dict)  # the tuner's history

    def forecast(self, X: Floats) -> Forecast:
        X = np.ascontiguousarray(X, dtype=float)
        floor = 0.0 if self.samples.non_negative else -np.inf
        return Forecast(np.maximum(self.predictor.predict(X), floor), self.spread.scales(X), floor)

    def held_out_forecast(self) -> Forecast:
        """The forecast of each training row as an unseen one, for coverage plots."""
        floor = 0.0 if self.samples.non_negative else -np.inf
        return Forecast(np.maximum(self.held_out, floor), self.spread.scales(self.samples.X), floor)

    def within(self, lower: Floats, upper: Floats) -> "Surrogate":
        """A faster equal for inputs inside this box. Fixed inputs have lower == upper; ends may be infinite."""
        return replace(self, predictor=self.predictor.within(lower, upper))

    @property
    def cost(self) -> float:
        """Rough microseconds a row."""
        return self.predictor.cost

    @property
    def smooth(self) -> bool:
        return self.predictor.smooth
