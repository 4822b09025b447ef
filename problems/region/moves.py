"""The kernel that brings trial points back inside the polytope and onto its weighable steps."""

from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Bools, Floats
from mixopt.surrogates.jit import kernel

LOWER, UPPER, STEP, SCALE, WIDTH, CHOICES = range(6)  # the rows of a box
# The rows of `leeway`: an equality's relative tolerance, and the slack that counts as none.
PLAY, NEAR = range(2)
TINY = 1e-11


@kernel(inline="always")
def uniform(stream: np.ndarray) -> float:
    """The next number in [0, 1) of a SplitMix64 stream."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel(inline="always")
def _snap(value: float, step: float) -> float:
    return np.rint(value / step) / (1 / step) if step > 0 else value


@kernel(inline="always")
def equality_play(tolerance: Any, magnitude: Any, bound: Any) -> Any:
    """How far weights @ x may be from `bound`, where `magnitude` is |weights| @ |x|.

    It is never more than that share of `Comparison.size`, however the row's terms were shared between the two sides.
    """
    return tolerance * (
        np.minimum(np.abs(bound), (magnitude + np.abs(bound)) / 2) + (bound == 0) * magnitude / 2
    )


@kernel
def settle(
    trials: Floats,
    origins: Floats,
    pending: Bools,
    box: Floats,
    A: Floats,
    B: Floats,
    leeway: Floats,
    equalities: int,
    cling: float,
    stream: np.ndarray,
) -> None:
    """Mend each pending trial in place, and clear its flag if that worked.

    Row i must end with A @ x == B[i] on the first `equalities` rows and <= on the rest. Each row that is held to
    its face gets one variable to make up the difference, picked at random from those that the trial left as they
    were in its origin. Held rows are the equalities, each row that is broken on the way, and, with chance `cling`,
    each row that the origin lies on. So a move touches few variables, lands on faces and slides along them.
    """
    m, n = A.shape
    held, pivots, push = np.empty(m + 1, np.int64), np.empty(m + 1, np.int64), np.empty(m + 1)
    matrix, rank = np.empty((m + 1, n + 1)), np.empty(n)
    for i in range(trials.shape[0]):
        if not pending[i]:
            continue
        for j in range(n):
            value, low, high = _snap(trials[i, j], box[STEP, j]), box[LOWER, j], box[UPPER, j]
            rank[j] = uniform(stream)  # the lowest makes up a difference; 9 never does
            if value < low or value > high or low == high:
                rank[j] = 9
            elif value != origins[i, j]:
                rank[j] += 1
            elif not low < value < high:
                rank[j] *= 1.6
            trials[i, j] = min(max(value, low), high)
        count = 0
        for row in range(m):
            keep = row < equalities
            if not keep and uniform(stream) < cling:
                slack = B[i, row]
                for j in range(n):
                    slack -= A[row, j] * origins[i, j]
                keep = slack <= leeway[NEAR, row]
            if keep:
                held[count], push[count] = row, 0.0
                count += 1

        for _ in range(8 + n):
            for p in range(count):
                gap = B[i, held[p]] - push[p]
                for j in range(n):
                    matrix[p, j] = A[held[p], j]
                    gap -= A[held[p], j] * trials[i, j]
                matrix[p, n] = gap
            for p in range(count):
                pivot, best = -1, 9.0
                for j in range(n):
                    weight = abs(matrix[p, j])
                    coarse = p < equalities and weight * box[STEP, j] > 0.01
                    if weight * box[SCALE, j] > 1e-9 and rank[j] + 3 * coarse < best:
                        pivot, best = j, rank[j] + 3 * coarse
                pivots[p] = pivot
                if pivot < 0:
                    continue
                for q in range(count):
                    if q != p and matrix[q, pivot] != 0:
                        factor = matrix[q, pivot] / matrix[p, pivot]
                        for j in range(n + 1):
                            matrix[q, j] -= factor * matrix[p, j]
                        matrix[q, pivot] = 0
            clipped = False
            for p in range(count):
                j = pivots[p]
                if j >= 0 and abs(matrix[p, n]) > 1e-14:
                    value = _snap(trials[i, j] + matrix[p, n] / matrix[p, j], box[STEP, j])
                    trials[i, j] = min(max(value, box[LOWER, j]), box[UPPER, j])
                    if trials[i, j] != value:
                        rank[j], clipped = 9, True
            if clipped:
                continue

            broken, excess = -1, 0.0
            for row in range(m):
                over = -B[i, row]
                for j in range(n):
                    over += A[row, j] * trials[i, j]
                if row < equalities and abs(over) > TINY:
                    magnitude = 0.0
                    for j in range(n):
                        magnitude += abs(A[row, j] * trials[i, j])
                    over = (
                        np.inf if abs(over) > equality_play(leeway[PLAY, row], magnitude, B[i, row]) else 0.0
                    )
                if not over <= max(excess, TINY):
                    broken, excess = row, over
            if broken < equalities:
                pending[i] = broken >= 0
                break
            p = 0
            while p < count and held[p] != broken:
                p += 1
            if p == count:
                held[p], push[p] = broken, 0.0
                count += 1
            elif pivots[p] < 0:
                break
            else:  # rounding carried it over its face: aim further inside
                push[p] += excess + abs(A[broken, pivots[p]]) * box[STEP, pivots[p]] / 2
