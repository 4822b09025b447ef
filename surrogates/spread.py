"""How far results may lie from a prediction."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.storage import Stored


@dataclass(frozen=True, eq=False)
class Spread(Stored):
    error: float

    def scales(self, X: Floats) -> Floats:
        return np.full(len(X), self.error)
