"""An average of models that were each fitted to a power of the response."""

from dataclasses import dataclass, replace

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.wrappers import Wrapper


@dataclass(frozen=True, eq=False)
class Unwarped(Wrapper):
    """y, from a model of (y + shift) ** power. With a power of exactly 1, y may be negative."""

    power: float
    shift: float

    def predict(self, X: Floats) -> Floats:
        warped = self.inner.predict(X)
        return (warped if self.power == 1 else np.maximum(warped, 0.0) ** (1 / self.power)) - self.shift


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    members: tuple[Predictor, ...]
    shares: Floats  # they sum to 1

    def predict(self, X: Floats) -> Floats:
        total = np.zeros(len(X))
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * member.predict(X)
        return total

    @property
    def cost(self) -> float:
        return sum(member.cost for member in self.members)

    @property
    def smooth(self) -> bool:
        return all(member.smooth for member in self.members)

    def within(self, lower: Floats, upper: Floats) -> Predictor:
        return replace(self, members=tuple(member.within(lower, upper) for member in self.members))
