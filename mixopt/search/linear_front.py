"""The front of goals that are all linear, by linear programs."""

import numpy as np

from mixopt.problems.region.linear import LinearProgram
from mixopt.problems.region.polytope import Polytope
from mixopt.surrogates.arrays import Floats

POINTS = 200
TIE_BREAK = 1e-5  # the weight of the goals' sum, which rules out points that are only weakly best


def linear_front(polytope: Polytope, weights: Floats, rng: np.random.Generator) -> Floats:
    """Points that span the front, steps aside. `weights` holds a row for each goal to minimise.

    Each is the nearest to a target along the diagonal (the Pascoletti-Serafini scalarisation).
    """
    weights = weights / _or_one(np.ptp(polytope.corners @ weights.T, axis=0))[:, np.newaxis]
    ends = [polytope.program.minimise(row + TIE_BREAK * weights.sum(axis=0)) for row in weights]
    points = [point for point in ends if point is not None] or [polytope.centre]
    values = np.array(points) @ weights.T
    span = np.ptp(values, axis=0)
    if span.max() < 1e-9:  # one point is best for every goal
        return np.array(points[:1])
    along = np.linspace(0, 1, POINTS)[1:-1]
    shares = np.column_stack([along, 1 - along]) if len(span) == 2 else rng.random((len(along), len(span)))
    span = np.maximum(span, 1e-3 * span.max())
    A = np.block([[polytope.A, np.zeros((len(polytope.b), 1))], [weights, -span[:, np.newaxis]]])
    least = np.full(len(A), -np.inf)
    least[: polytope.equalities] = polytope.b[: polytope.equalities]
    box = np.append(polytope.lower, -np.inf), np.append(polytope.upper, np.inf)
    costs = np.append(TIE_BREAK * (weights / span[:, np.newaxis]).sum(axis=0), 1)
    for target in values.min(axis=0) + shares * span:
        if (
            point := LinearProgram(A, least, np.append(polytope.b, target), *box).minimise(costs)
        ) is not None:
            points.append(point[:-1])
    return np.array(points)


def rounding_loss(front: Floats, found: Floats) -> float:
    """The largest share of a goal by which the values `found` fall short of a point of the `front`."""
    short = (found - front[:, np.newaxis]) / _or_one(np.abs(front).max(axis=0))
    return float(short.max(axis=2).min(axis=1, initial=np.inf).max())


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 1e-12, sizes, 1)
