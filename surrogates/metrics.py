"""How far predictions are from measurements."""

import math

import numpy as np
from numpy.typing import ArrayLike


def metrics(measured: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Errors in the response's unit, except `mape` and `sep`, which are percentages.

    `r` is Pearson's correlation and `r2` the share of variance explained, which can be negative.
    A figure that the data leave undefined, such as `mape` with a measured zero, is NaN.
    """
    y, fit = np.asarray(measured, dtype=float), np.asarray(predicted, dtype=float)
    if y.ndim != 1 or y.shape != fit.shape or not len(y):
        raise ValueError(
            f"metrics need two equally long, non-empty lists; got shapes {y.shape} and {fit.shape}"
        )
    error = fit - y
    mse = float(np.mean(error**2))
    rmse = math.sqrt(mse)
    size = abs(float(y.mean()))
    # A constant's variance is rounding noise, not zero, so test its range.
    variance, fit_variance = (float(v.var()) if np.ptp(v) else 0.0 for v in (y, fit))
    covariance = float(np.mean((y - y.mean()) * (fit - fit.mean())))
    r = float(np.clip(_ratio(covariance, math.sqrt(variance) * math.sqrt(fit_variance)), -1, 1))
    return {
        "r": r,
        "r2": 1 - _ratio(mse, variance),
        "mse": mse,
        "rmse": rmse,
        "mae": float(np.mean(np.abs(error))),
        "mape": 100 * float(np.mean(np.abs(error / y))) if y.all() else math.nan,
        "performance_index": _ratio(rmse, size * (1 + r)),
        "sep": 100 * _ratio(rmse, size),
        "chi_square": float(np.sum(error**2 / fit)) if (fit > 0).all() else math.nan,
    }


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan
