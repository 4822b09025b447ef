"""How the updated prior yields to a model of the table alone."""

from dataclasses import replace

import numpy as np

from mixopt.fitting.prior.posterior import Forecast
from mixopt.surrogates.arrays import Floats

ALONE_BELOW, DROPPED_ABOVE = 8, 100  # mixes
REJECTED = 1.5  # the prior's held-out RMSE over the other model's
REACH = 2.0  # model scales


def data_share(mixes: int) -> float:
    """The share of the table's own model. It follows a schedule: weights stacked on so few mixes did worse."""
    return float(np.interp(mixes, [ALONE_BELOW, 30], [0.25, 0.5]))


def blend(forecast: Forecast, prediction: Floats, share: float) -> Forecast:
    """Move the centre towards another model's prediction in MPa, as far as the prior finds that credible."""
    reach = REACH * forecast.model_scale
    gap = np.log(np.maximum(prediction, 1e-6)) - forecast.centre
    return replace(forecast, centre=forecast.centre + share * np.clip(gap, -reach, reach))
