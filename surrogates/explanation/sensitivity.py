"""How a model's output follows its inputs: sweeps and connection weights."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from mixopt.surrogates.arrays import Floats, Predict
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.predictors.network import Network
from mixopt.surrogates.samples import Samples


def sweep(predict: Predict, around: Floats, levels: Mapping[int, Floats]) -> Floats:
    """The mean prediction on the rows `around`, with the given inputs set to every combination of levels.

    The result has one axis per swept input. With one row it is a what-if; with many, a partial dependence.
    """
    grid = np.array(list(product(*levels.values())))
    rows = np.repeat(around[None], len(grid), axis=0)
    rows[:, :, list(levels)] = grid[:, None]
    means = predict(rows.reshape(-1, around.shape[1])).reshape(len(grid), -1).mean(axis=1)
    return means.reshape([len(values) for values in levels.values()])


def sweep_importance(curves: Sequence[Floats]) -> Floats:
    """Each input's mean absolute change between neighbouring levels, as a share of the sum over inputs.

    Inputs compare fairly only at equal numbers of levels, so a shorter curve's change is spread over as many
    steps as the longest has. The number of steps then cancels.
    """
    return shares(np.array([np.abs(np.diff(curve)).sum() for curve in curves]))


def connection_weights(network: Network) -> Floats:
    """Olden's importance: per input, the sum of its paths' weight products, as a signed share."""
    first, second = network.weights
    return shares(first @ second[:, 0])


def restarted_connection_weights(samples: Samples, restarts: int, seed: int, **settings: object) -> Floats:
    """Shape (restarts, inputs). The first network is the one that `seed` trains; the rest keep its width."""
    first = fit_estimator(make_estimator("ann", seed, **settings), samples)
    settings = {**settings, "hidden": first.hidden_}
    others = [fit_estimator(make_estimator("ann", seed + k, **settings), samples) for k in range(1, restarts)]
    return np.array([connection_weights(fitted.network_) for fitted in (first, *others)])


def shares(amounts: Floats) -> Floats:
    """Each amount over the sum of their sizes."""
    return amounts / (np.abs(amounts).sum() or 1.0)
