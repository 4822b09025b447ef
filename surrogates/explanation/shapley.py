"""SHAP values for any function of a table."""

from math import comb
from typing import NamedTuple

import numpy as np

from mixopt.surrogates.arrays import Floats, Predict

_ROWS_AT_ONCE = 2**16


class Shapley(NamedTuple):
    values: Floats  # (rows, inputs); each row adds up to its prediction less `base`
    base: float  # the mean prediction on the background
    exact: bool


def shapley_values(
    predict: Predict, rows: Floats, background: Floats, budget: int = 500_000, seed: int = 0
) -> Shapley:
    """Interventional Shapley values: an input that is left out takes its values from the background rows.

    They are exact if `budget` predictions cover every subset of the inputs. Otherwise each row walks to each
    background row in random orders and their reverses, which is still exact for interactions of two inputs.
    """
    inputs, pairs = rows.shape[1], len(rows) * len(background)
    exact = pairs * 2**inputs <= budget or inputs <= 3
    rng = np.random.default_rng(seed)
    orders = max(1, budget // (2 * pairs * (inputs + 1)))
    values = [
        _by_subsets(predict, row, background) if exact else _by_orders(predict, row, background, orders, rng)
        for row in rows
    ]
    return Shapley(np.array(values), float(predict(background).mean()), exact)


def _by_subsets(predict: Predict, row: Floats, background: Floats) -> Floats:
    inputs = len(row)
    present = (np.arange(2**inputs)[:, None] >> np.arange(inputs) & 1).astype(bool)
    step = max(1, _ROWS_AT_ONCE // len(background))
    blends = (np.where(present[i : i + step, None], row, background) for i in range(0, len(present), step))
    worth = np.concatenate([predict(b.reshape(-1, inputs)).reshape(len(b), -1).mean(axis=1) for b in blends])
    weight = np.array([1 / (inputs * comb(inputs - 1, size)) for size in range(inputs)])
    sizes = present.sum(axis=1)
    return np.array([weight[sizes[~has]] @ (worth[has] - worth[~has]) for has in present.T])


def _by_orders(
    predict: Predict, row: Floats, background: Floats, orders: int, rng: np.random.Generator
) -> Floats:
    inputs = len(row)
    starts = np.tile(background, (2, 1))[:, None]
    total = np.zeros(inputs)
    for _ in range(orders):
        turn = rng.permuted(np.tile(np.arange(inputs), (len(background), 1)), axis=1)
        # The step at which each input switches to the row's value.
        turn = np.vstack([turn, inputs - 1 - turn])
        walks = np.where(turn[:, None] < np.arange(inputs + 1)[:, None], row, starts)
        gains = np.diff(predict(walks.reshape(-1, inputs)).reshape(len(turn), -1))
        total += np.take_along_axis(gains, turn, axis=1).mean(axis=0)
    return total / orders
