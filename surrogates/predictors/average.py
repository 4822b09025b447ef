"""The prediction that ignores the mix."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor


@dataclass(frozen=True, eq=False)
class Average(Predictor, tag="average", state="time times values"):
    """Straight lines between the average results at some times."""

    time: int | None  # its column
    times: Floats  # rising
    values: Floats
    cost = 0.02
    smooth = True

    def predict(self, X: Floats) -> Floats:
        return np.interp(np.ones(len(X)) if self.time is None else X[:, self.time], self.times, self.values)
