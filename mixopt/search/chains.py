"""Kernels of the default search: one trial move for every chain, and which trials to keep."""

import numpy as np

from mixopt.problems.moves import CHOICES, STEP, WIDTH, settle, uniform
from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel

ATTEMPTS = 4


@kernel(inline="always")
def _pick(state: np.ndarray, count: int) -> int:
    return int(uniform(state) * count)


@kernel(inline="always")
def _neighbour(state: np.ndarray, i: int, count: int, span: float) -> int:
    """Chains are ordered along the front; nearer ones are likelier."""
    u = 2 * uniform(state) - 1
    other = abs(i + int(u * abs(u) * span) + (1 if u > 0 else -1))
    return other if other < count else max(2 * count - 2 - other, 0)


@kernel
def propose(
    states: Floats,
    trials: Floats,
    movers: Ints,
    box: Floats,
    A: Floats,
    B: Floats,
    leeway: Floats,
    equalities: int,
    mix: Floats,
    state: np.ndarray,
) -> None:
    """Fill `trials` with a feasible neighbour of each state. `mix` holds the shares and sizes of the kinds of move."""
    count, n = states.shape
    differences, copies, cling, longest, shortest, span = mix[0], mix[1], mix[2], mix[3], mix[4], mix[5]
    pending = np.ones(count, np.bool_)
    tried = np.ones(count, np.bool_)
    for _ in range(ATTEMPTS):
        for i in range(count):
            tried[i] = pending[i]
            if not pending[i]:
                continue
            for j in range(n):
                trials[i, j] = states[i, j]
            kind = uniform(state)
            if kind < differences:  # the gap between two neighbours points along valleys and faces
                a, b = _neighbour(state, i, count, span), _neighbour(state, i, count, span)
                b = i if uniform(state) < 0.5 else b
                factor = 1.5 * uniform(state) - 0.5
                for j in range(n):
                    if box[CHOICES, j] == 0:
                        trials[i, j] += factor * (states[a, j] - states[b, j])
            elif kind < differences + copies:
                a, share = _neighbour(state, i, count, span), 0.3 + uniform(state)
                for j in range(n):
                    if uniform(state) < share:
                        trials[i, j] = states[a, j]
            else:
                length = longest * np.exp(uniform(state) * shortest)
                while True:
                    j = movers[_pick(state, len(movers))]
                    if box[CHOICES, j] > 0:
                        trials[i, j] = _pick(state, int(box[CHOICES, j]))
                    else:
                        size = max(length * box[WIDTH, j] * (0.5 + uniform(state)), box[STEP, j])
                        trials[i, j] += size if uniform(state) < 0.5 else -size
                    if uniform(state) > mix[6]:
                        break
        settle(trials, states, pending, box, A, B, leeway, equalities, cling, state)
        for i in range(count):
            if tried[i] and not pending[i]:
                moved = False
                for j in range(n):
                    moved |= abs(trials[i, j] - states[i, j]) > 1e-10 * box[WIDTH, j]
                pending[i] = not moved
    for i in range(count):
        if pending[i]:
            for j in range(n):
                trials[i, j] = states[i, j]


@kernel
def accept(
    trials: Floats,
    values: Floats,
    states: Floats,
    energies: Floats,
    weights: Floats,
    caps: Floats,
    penalties: Floats,
    temperature: float,
    state: np.ndarray,
) -> None:
    """The Metropolis rule on each chain's own energy: weighted goals, plus a penalty on each value above its cap."""
    for i in range(trials.shape[0]):
        energy = 0.0
        for k in range(values.shape[1]):
            energy += weights[i, k] * values[i, k] + penalties[i, k] * max(values[i, k] - caps[i, k], 0.0)
        if not abs(energy) < np.inf:
            continue
        rise = energy - energies[i]
        if rise <= 0 or (rise < 12 * temperature and uniform(state) < np.exp(-rise / temperature)):
            energies[i] = energy
            for j in range(trials.shape[1]):
                states[i, j] = trials[i, j]
