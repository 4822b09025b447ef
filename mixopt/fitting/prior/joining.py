"""How the updated prior yields to a model of the table alone."""

from dataclasses import replace

import numpy as np

from mixopt.fitting.prior.posterior import Forecast
from mixopt.surrogates.arrays import Floats

ALONE_BELOW, DROPPED_ABOVE = 8, 100  # mixes
REJECTED = 1.5  # the prior's held-out RMSE over the other model's
REACH = 2.0  # model scales


def data_share(mixes: int, prior_errors: Floats, data_errors: Floats) -> float:
    """The share of the table's own model, from both models' errors in MPa on the same held-out folds.

    At 0 the table's model need not be fitted; at 1 it is used alone, with its own bounds. The share follows
    a schedule, because stacking weights from so few mixes were less accurate.
    """
    if mixes < ALONE_BELOW:
        return 0.0
    if mixes > DROPPED_ABOVE or np.linalg.norm(prior_errors) > REJECTED * np.linalg.norm(data_errors):
        return 1.0
    return float(np.interp(mixes, [ALONE_BELOW, 30], [0.25, 0.5]))


def blend(forecast: Forecast, prediction: Floats, share: float) -> Forecast:
    """Move the centre towards another model's prediction in MPa, as far as the prior finds that credible."""
    reach = REACH * forecast.model_scale
    gap = np.log(np.maximum(prediction, 1e-6)) - forecast.centre
    return replace(forecast, centre=forecast.centre + share * np.clip(gap, -reach, reach))
