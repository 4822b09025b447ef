"""A predictor with no held-out errors, and so no bounds."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.stored import Stored
from mixopt.surrogates.surrogate import Forecast, Surrogate


@dataclass(frozen=True, eq=False)
class PlainSurrogate(Surrogate, Stored, tag="plain_surrogate", state="predictor model"):
    predictor: Predictor
    model: str
    settings: dict[str, Any] = field(default_factory=dict, init=False)
    notes = ()
    has_bounds = False

    def forecast(self, X: Floats) -> Forecast:
        return PointForecast(self.predictor.predict(X))

    def within(self, lower: Floats, upper: Floats) -> Self:
        return replace(self, predictor=self.predictor.within(lower, upper))

    @property
    def cost(self) -> float:
        return self.predictor.cost

    @property
    def smooth(self) -> bool:
        return self.predictor.smooth


@dataclass(frozen=True, eq=False)
class PointForecast(Forecast):
    mean: Floats

    def quantile(self, p: float, of_mean: bool = False) -> Floats:
        if p != 0.5:
            raise ValueError("a model without held-out errors has no bounds")
        return self.mean

    def chance_below(self, value: float | Floats, of_mean: bool = False) -> Floats:
        return np.full(len(self.mean), np.nan)
