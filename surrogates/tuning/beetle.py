"""Beetle antennae search."""

from collections.abc import Generator

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.tuning.space import Settings, Space, settings_at

ITERATIONS = 50
FIRST_LENGTH = 0.5  # of the antennae, in sides of the unit cube
FIRST_STEP = 0.4


def beetle_search(space: Space, seed: int) -> Generator[Settings, float, None]:
    """Yields settings and is sent their errors."""
    path = beetle_path(len(space), np.random.default_rng(seed))
    point = next(path)
    while True:
        error = yield settings_at(space, point)
        try:
            point = path.send(error)
        except StopIteration:
            return


def beetle_path(dimensions: int, rng: np.random.Generator) -> Generator[Floats, float, None]:
    """The start, and then two antennae and the new position for each iteration."""
    position = rng.random(dimensions)
    length, step = FIRST_LENGTH, FIRST_STEP
    yield position
    for _ in range(ITERATIONS):
        direction = rng.normal(size=dimensions)
        direction /= np.linalg.norm(direction)
        ahead = yield np.clip(position + length * direction, 0, 1)
        behind = yield np.clip(position - length * direction, 0, 1)
        position = np.clip(position + (step if ahead <= behind else -step) * direction, 0, 1)
        yield position
        length, step = 0.95 * length + 0.01, 0.95 * step
