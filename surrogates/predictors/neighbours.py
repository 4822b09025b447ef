"""k nearest neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.base import Predictor, checked_rows


@dataclass(frozen=True, eq=False)
class Neighbours(Predictor, tag="neighbours", state="points values count by_distance manhattan"):
    """The mean of the `count` nearest values. Of points equally far away, the earlier is nearer."""

    points: Floats  # (points, inputs)
    values: Floats
    count: int
    by_distance: bool  # weigh by inverse distance
    manhattan: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.count <= len(self.points) == len(self.values):
            raise ValueError(f"cannot take {self.count} neighbours from {len(self.points)} points")

    def predict(self, X: Floats) -> Floats:
        X = checked_rows(X, self.points.shape[1])
        return _predict(X, self._columns, self.values, self.count, self.by_distance, self.manhattan)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.points.T)

    @property
    def cost(self) -> float:
        return 0.1 * self.count + 0.00015 * self.points.size


@kernel
def _predict(
    X: Floats, columns: Floats, values: Floats, count: int, by_distance: bool, manhattan: bool
) -> Floats:
    out = np.empty(len(X))
    distance = np.empty(len(values))
    nearest = np.empty(count)
    found = np.zeros(count)
    for row in range(len(X)):
        for point in range(len(values)):
            distance[point] = 0.0
        for column in range(len(columns)):
            x = X[row, column]
            for point in range(len(values)):
                gap = x - columns[column, point]
                distance[point] += abs(gap) if manhattan else gap * gap
        for k in range(count):
            nearest[k] = np.inf
        farthest = np.inf
        for point in range(len(values)):
            if distance[point] < farthest:
                k = count - 1
                while k > 0 and nearest[k - 1] > distance[point]:
                    nearest[k], found[k] = nearest[k - 1], found[k - 1]
                    k -= 1
                nearest[k], found[k] = distance[point], values[point]
                farthest = nearest[count - 1]
        total = weights = 0.0
        for k in range(count):
            weight = 1.0
            if by_distance and nearest[0] == 0:
                weight = 1.0 if nearest[k] == 0 else 0.0
            elif by_distance:
                weight = 1 / (nearest[k] if manhattan else np.sqrt(nearest[k]))
            total += weight * found[k]
            weights += weight
        out[row] = total / weights
    return out
