"""The posterior mean of our Gaussian process."""

from dataclasses import dataclass, replace

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.distances import squared_distances
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.base import Predictor, checked_rows

BUMPS = 6  # per input, in the additive part
CUSP = 1e-3  # added to squared distances, so that the rough kernel has a slope everywhere


@dataclass(frozen=True, eq=False)
class ProcessMean(
    Predictor, tag="process_mean", state="inputs columns time shape points times weights rough"
):
    """A weighted sum of Matern kernels on the design points, linear terms, radial bumps and a constant.

    The weights are tabulated over time, so a prediction costs one kernel per point however often it was tested.
    """

    inputs: int
    columns: Ints  # (d,), every input but time
    time: int  # its column, or -1
    shape: Floats  # (6, d): centre, 1 / deviation, 1 / length scale, amplitude slope, first bump, 1 / spacing
    points: Floats  # (d, points), in length scales
    times: Floats  # rising
    weights: Floats  # (times, points + d + BUMPS * d + 1)
    rough: bool  # Matern 1/2 in place of 3/2
    smooth = True

    def __post_init__(self) -> None:
        # The kernel checks no index, and these arrays may come from a file.
        d, count = self.points.shape
        sized = (self.columns.shape, self.shape.shape) == ((d,), (6, d)) and len(self.times) > 1
        sized &= self.weights.shape == (len(self.times), count + (BUMPS + 1) * d + 1)
        if not (sized and self.time < self.inputs and all(0 <= i < self.inputs for i in self.columns)):
            raise ValueError("the arrays do not form a Gaussian process")

    def predict(self, X: Floats) -> Floats:
        arrays = self.columns, self.shape, self.points, self.times, self.weights
        return _mean(checked_rows(X, self.inputs), arrays, self.time, self.rough)

    def trend(self) -> "ProcessMean":
        """All but the Matern part."""
        weights = np.ascontiguousarray(self.weights[:, self.points.shape[1] :])
        return replace(self, points=np.empty((len(self.columns), 0)), weights=weights)

    @property
    def cost(self) -> float:
        d, count = self.points.shape
        return 0.05 + 0.005 * d + count * (0.0007 + 0.00005 * d)


@kernel(fastmath=True)
def _mean(X: Floats, arrays: tuple[np.ndarray, ...], time: int, rough: bool) -> Floats:
    columns, shape, points, times, weights = arrays
    d, count = points.shape
    out, point, terms = np.empty(len(X)), np.empty(d), np.empty(weights.shape[1])
    terms[-1] = 1.0
    cusp, rise = (CUSP, 0.0) if rough else (0.0, 1.0)
    for row in range(len(X)):
        level = 0.0
        for i in range(d):
            z = (X[row, columns[i]] - shape[0, i]) * shape[1, i]
            point[i] = z * shape[2, i]
            level += shape[3, i] * z / np.sqrt(1 + z * z / 4)
            terms[count + i] = z
            place = (z - shape[4, i]) * shape[5, i]
            for bump in range(BUMPS):
                height = max(0.0, 1 - (place - bump) * (place - bump) / 9)
                terms[count + d + i * BUMPS + bump] = (height * height) * (height * height)
        amplitude = np.exp(level)
        squared_distances(point, points, terms)
        for j in range(count):
            r = min(np.sqrt(terms[j] + cusp), 40.0)
            x = -r / 64  # exp(-r) as a 64th power, which vectorises where a library call does not
            e = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320))))
            e = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * e)))
            for _ in range(6):
                e *= e
            terms[j] = amplitude * e * (1 + rise * r)

        t = X[row, time] if time >= 0 else times[0]
        k = 0
        while k < len(times) - 2 and times[k + 1] <= t:
            k += 1
        share = min(max((t - times[k]) / (times[k + 1] - times[k]), 0.0), 1.0)
        before = after = 0.0
        for j in range(len(terms)):
            before += terms[j] * weights[k, j]
        if share > 0:
            for j in range(len(terms)):
                after += terms[j] * weights[k + 1, j]
        out[row] = before + share * (after - before)
    return out
