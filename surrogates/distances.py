"""Distances from points to many sites, which every safeguard of the search pays for."""

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel


@kernel(fastmath={"contract"})
def squared_distances(point: np.ndarray, sites: np.ndarray, out: np.ndarray) -> None:
    """From one point to each column of `sites`, in the arrays' own precision."""
    d, count = sites.shape
    for j in range(count):
        out[j] = 0.0
    for i in range(0, d - 3, 4):  # four inputs a pass: `out` is the bottleneck
        p, q, r, s = point[i], point[i + 1], point[i + 2], point[i + 3]
        for j in range(count):
            a, b, c, e = sites[i, j] - p, sites[i + 1, j] - q, sites[i + 2, j] - r, sites[i + 3, j] - s
            out[j] += a * a + b * b + c * c + e * e
    for i in range(d - d % 4, d):
        p = point[i]
        for j in range(count):
            out[j] += (sites[i, j] - p) * (sites[i, j] - p)


def single(values: Floats) -> np.ndarray:
    """Single precision is ample for a distance, and twice as fast."""
    return np.ascontiguousarray(np.clip(values, -1e15, 1e15), dtype=np.float32)


@kernel
def least_distances(points: np.ndarray, sites: np.ndarray, are_sites: bool) -> Floats:
    """From each row of `points` to its nearest site; if they are the sites, to the nearest other one."""
    distances, squares = np.empty(len(points)), np.empty(sites.shape[1], dtype=np.float32)
    # Floats that are not negative order as their bits do, and integers vectorise.
    bits = squares.view(np.uint32)
    for row in range(len(points)):
        squared_distances(points[row], sites, squares)
        if are_sites:
            squares[row] = np.inf
        least = bits[0]
        for j in range(len(squares)):
            least = min(least, bits[j])
        bits[0] = least
        distances[row] = np.sqrt(squares[0])
    return distances


@kernel(fastmath=True)
def soft_log_distances(
    points: np.ndarray, without: Ints, sites: np.ndarray, folds: Ints, blur: float
) -> Floats:
    """The log of a soft minimum over the sites outside each row's fold. Distances well below `blur` are alike."""
    logs, squares = np.empty(len(points)), np.empty(len(folds), dtype=np.float32)
    floor, one, zero = np.float32(blur * blur), np.float32(1), np.float32(0)
    for row in range(len(points)):
        squared_distances(points[row], sites, squares)
        total, own = np.float32(1e-35), without[row]
        for j in range(len(folds)):
            near = one / (squares[j] + floor)
            total += zero if folds[j] == own else (near * near) * (near * near)
        logs[row] = -np.log(total) / 8
    return logs
