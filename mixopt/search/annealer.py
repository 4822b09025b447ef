"""The default search: many annealing chains inside the polytope, each on its own stretch of the front."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from mixopt.problems import moves
from mixopt.problems.linear import Row
from mixopt.problems.polytope import Polytope
from mixopt.search import chains
from mixopt.search.archive import Archive, spread_out
from mixopt.surrogates.arrays import Floats

P = dict(
    chains=96,
    first=12,
    growth=1.5,
    longest=200,
    hot=0.02,
    cold=0.0005,
    diff=0.15,
    copy=0.1,
    cling=0.5,
    big=0.4,
    small=0.003,
    span=12,
    more=0.3,
    tie=0.02,
    keep=0.0,
    pen=3.0,
    quench=0.15,
)


EFFORT = 250_000  # microseconds of model time, by the models' own estimates, for a search of typical size


class Objective(Protocol):
    """Maps points to goals to minimise, followed by values to keep at or below zero."""

    linear: list[Row | None]  # one for each goal: its row, if it is linear
    cost: float  # rough microseconds a point

    def __call__(self, points: Floats) -> Floats: ...


def default_evaluations(polytope: Polytope, objective: Objective) -> int:
    """More for more variables and goals, and fewer for slow models."""
    size = (
        max(np.count_nonzero(polytope.box[moves.WIDTH]), 2)
        / 7
        * (0.5, 1, 1.5)[min(len(objective.linear), 3) - 1]
    )
    return int(size * np.clip(EFFORT / (objective.cost + 1), 40_000, 150_000))


class Annealer:
    """Minimises an objective over a polytope. The answer is in `archive`.

    The work comes in cycles. In each, every chain minimises one goal under caps on the others, from the best known
    point under those caps, while it cools. The schedule depends on neither the clock nor the budget, so a search
    cut short can be replayed from its count of evaluations. The caps on a linear goal are faces of the polytope.
    """

    def __init__(
        self,
        polytope: Polytope,
        evaluate: Objective,
        seed: int,
        starts: Floats | None = None,
    ) -> None:
        linear = evaluate.linear
        self.polytope, self.evaluate, self.goals, self.linear = polytope, evaluate, len(linear), linear
        self.rng = np.random.default_rng(seed)
        self.chains = count = P["chains"]
        optima = [polytope.program.minimise(row.weights) for row in linear if row is not None]
        known = np.vstack(
            [
                polytope.centre,
                *(point for point in optima if point is not None),
                *([] if starts is None else starts),
            ]
        )
        points = np.vstack([polytope.repair(known, self.rng), polytope.sample(2 * count, self.rng)])
        values = evaluate(points)
        self.evaluations = len(points)
        self.scales = _spread(values)
        self.archive = Archive(points.shape[1], self.goals, self.scales, len(points))
        self.archive.offer(points, values)
        self._points, self._values = points, values
        self._stream = self.rng.integers(2**63, size=1, dtype=np.uint64)
        self._movers = np.flatnonzero(polytope.box[moves.WIDTH])
        self._sweeps = self._all_sweeps()

    def run(
        self, evaluations: float, deadline: float = np.inf, progress: Callable[[float], None] | None = None
    ) -> "Annealer":
        """Go on until this many evaluations in all, or until `time.perf_counter()` passes the deadline."""
        start = time.perf_counter()
        while (
            self.evaluations < evaluations and len(self._movers) and (now := time.perf_counter()) < deadline
        ):
            if next(self._sweeps) == 0 and progress is not None:
                progress(max(self.evaluations / evaluations, (now - start) / (deadline - start)))
        return self

    def _all_sweeps(self) -> Iterator[int]:
        for cycle in itertools.count():
            length = min(P["first"] * P["growth"] ** min(cycle, 50), P["longest"])
            yield from self._cycle(int(length * max(1, len(self._movers) / 7) ** 0.5))

    def _cycle(self, length: int) -> Iterator[int]:
        polytope, archive, stream = self.polytope, self.archive, self._stream
        weights, caps, penalties = self._assign()
        points, values = np.vstack([archive.points, self._points]), np.vstack([archive.values, self._values])
        table = _energies(values, weights, caps, penalties)
        chosen = table.argmin(axis=1)
        if P["keep"] and len(self._points) == self.chains:
            own = len(archive.points) + table[:, len(archive.points) :].argmin(axis=1)
            chosen = np.where(self.rng.random(self.chains) < P["keep"], own, chosen)
        states, energies = points[chosen], table[np.arange(self.chains), chosen]
        A, B, leeway = self._faces(caps, states)
        trials = np.empty_like(states)
        mix = np.array(
            [P["diff"], P["copy"], P["cling"], P["big"], np.log(P["small"] / P["big"]), P["span"], P["more"]]
        )
        temperatures = np.geomspace(P["hot"], P["cold"], length)
        temperatures[length - int(P["quench"] * length) :] = 1e-12
        for sweep, temperature in enumerate(temperatures.tolist()):
            chains.propose(
                states, trials, self._movers, polytope.box, A, B, leeway, polytope.equalities, mix, stream
            )
            values = self.evaluate(trials)
            chains.accept(trials, values, states, energies, weights, caps, penalties, temperature, stream)
            archive.offer(trials, values)
            self.evaluations += self.chains
            yield sweep
        self._points, self._values = states, self.evaluate(states)

    def _assign(self) -> tuple[Floats, Floats, Floats]:
        """Each chain's weights, caps and penalties, for goals and then limits."""
        count, goals, rng, archive = self.chains, self.goals, self.rng, self.archive
        weights, caps = np.zeros((count, len(self.scales))), np.zeros((count, len(self.scales)))
        penalties = P["pen"] * np.exp(rng.uniform(-1, 1.5, (count, 1))) / self.scales
        caps[:, :goals] = np.inf
        if not archive.feasible:
            return weights, caps, 4 * penalties
        front = archive.values[:, :goals]
        ideal, nadir = front.min(axis=0), front.max(axis=0)
        span = np.maximum(nadir - ideal, 0.1 * self.scales[:goals])
        main = next((k for k, row in enumerate(self.linear) if row is None), 0)
        weights[:, :goals] = P["tie"] / span
        weights[:, main] = 1 / self.scales[main]
        if goals == 1:
            return weights, caps, penalties
        others = [k for k in range(goals) if k != main]
        if goals == 2:
            shares = (np.arange(count) + rng.random(count)) / count
            caps[:, others] = ideal[others] + 1.15 * shares[:, np.newaxis] * span[others]
        else:
            spread = spread_out(front, count)[0]
            picked = front[spread[np.arange(count) % len(spread)]][:, others]
            reach = (1 / len(spread)) ** (1 / (goals - 1))
            picked = np.maximum(
                picked + reach * rng.uniform(-0.5, 1.5, picked.shape) * span[others], ideal[others]
            )
            caps[:, others] = picked[_snake((picked - ideal[others]) / span[others])]
        ends = max(2, count // 32)
        caps[-ends:, :goals] = np.inf
        for number, k in enumerate(others):
            if self.linear[k] is None or len(self.scales) > goals:  # else a linear program has found its best
                rows = slice(number * ends, (number + 1) * ends)
                caps[rows, :goals], weights[rows, :goals] = np.inf, P["tie"] / span
                weights[rows, k] = 1 / self.scales[k]
        return weights, caps, penalties

    def _faces(self, caps: Floats, states: Floats) -> tuple[Floats, Floats, Floats]:
        """The polytope's rows, and one for each linear goal's cap."""
        polytope = self.polytope
        A, B, leeway = [polytope.A], [np.tile(polytope.b, (self.chains, 1))], [polytope.leeway]
        for k, row in enumerate(self.linear):
            if row is not None and row.weights.any() and np.isfinite(caps[:, k]).any():
                norm = np.linalg.norm(row.weights * polytope.box[moves.SCALE])
                A.append(row.weights[np.newaxis] / norm)
                B.append(
                    np.maximum(caps[:, k] + row.most, (states * row.weights).sum(axis=1))[:, np.newaxis]
                    / norm
                )
                leeway.append(np.array([[0], [max(1e-7, np.abs(A[-1][0]) @ polytope.steps)]]))
        return np.vstack(A), np.hstack(B), np.hstack(leeway)


def _spread(values: Floats) -> Floats:
    """A typical range of each column, which outliers do not sway."""
    spread = np.ones(values.shape[1])
    for k, column in enumerate(values.T):
        if len(finite := np.sort(column[np.isfinite(column)])):
            tail = len(finite) // 10
            spread[k] = (finite[-1 - tail] - finite[tail]) or (finite[-1] - finite[0]) or abs(finite[0]) or 1
    return spread


def _energies(values: Floats, weights: Floats, caps: Floats, penalties: Floats) -> Floats:
    """Of every point for every chain: (chains, points)."""
    defined = np.isfinite(values).all(axis=1)
    table = np.zeros((len(weights), len(values)))
    for k, column in enumerate(np.where(defined[:, np.newaxis], values, 0).T):
        table += weights[:, [k]] * column + penalties[:, [k]] * np.maximum(column - caps[:, [k]], 0)
    return np.where(defined, table, np.inf)


def _snake(points: Floats) -> np.ndarray:
    """An order that keeps points of the unit square near their neighbours."""
    band = np.floor(points[:, 0] * 6)
    return np.lexsort((np.where(band % 2, -points[:, 1], points[:, 1]), band))
