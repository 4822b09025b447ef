"""The tables of an explanation, one function each."""

import numpy as np
import pandas as pd

from mixopt.analysis.model_view import ModelView
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.explanation import outliers, sensitivity
from mixopt.surrogates.explanation.shapley import Shapley

LEVELS = 21
RESTARTS = 10


def shap_table(view: ModelView, X: Floats, shapley: Shapley, rows: list[str]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"row": rows, "input": name, "value": view.shown(i, X[:, i]), "shap": effects})
        for i, (name, effects) in enumerate(zip(view.names, shapley.values.T, strict=True))
    ]
    return pd.concat(parts, ignore_index=True)


def sweep_table(view: ModelView, around: Floats) -> pd.DataFrame:
    parts = []
    for i, name in enumerate(view.names):
        levels = view.levels(i, LEVELS)
        curve = sensitivity.sweep(view.predict, around, {i: levels})
        parts.append(pd.DataFrame({"input": name, "value": view.shown(i, levels), "predicted": curve}))
    return pd.concat(parts, ignore_index=True)


def pair_table(view: ModelView, around: Floats, pair: list[str]) -> pd.DataFrame:
    levels = {i: view.levels(i, LEVELS) for i in map(view.names.index, pair)}
    grid = pd.MultiIndex.from_product([view.shown(i, values) for i, values in levels.items()], names=pair)
    predicted = sensitivity.sweep(view.predict, around, levels)
    return pd.Series(predicted.ravel(), grid, name=view.response).reset_index()


def importance_table(view: ModelView, shapley: Shapley, sweeps: pd.DataFrame) -> pd.DataFrame:
    curves = [sweeps["predicted"][sweeps["input"] == name].to_numpy() for name in view.names]
    # A category's levels have no order of their own.
    curves = [np.sort(c) if name in view.labels else c for name, c in zip(view.names, curves, strict=True)]
    size = np.abs(shapley.values).mean(axis=0)
    shares = {"shap_share": sensitivity.shares(size), "sweep_share": sensitivity.sweep_importance(curves)}
    table = pd.DataFrame({"input": view.names, "mean_abs_shap": size, **shares})
    return table.sort_values("mean_abs_shap", ascending=False, kind="stable", ignore_index=True)


def correlation_table(view: ModelView) -> pd.DataFrame:
    """Pearson's r for every ordered pair of the numeric inputs and the response."""
    frame = pd.DataFrame(view.tested, columns=view.names).drop(columns=list(view.labels))
    if view.response in view.dataset.columns:
        frame[view.response] = view.dataset.columns[view.response][view.rows]
    pairs = pd.MultiIndex.from_product([frame.columns] * 2, names=["first", "second"])
    return pd.Series(frame.corr().to_numpy().ravel(), pairs, name="r").reset_index()


def outlier_table(surrogate: CalibratedSurrogate, rows: list[str]) -> pd.DataFrame:
    measured, forecast = surrogate.samples.y, surrogate.validation().forecast
    # Where the model expects more scatter, it takes a larger error to be suspect.
    width = np.maximum(forecast.quantile(0.84) - forecast.quantile(0.16), 1e-9 * np.ptp(measured) or 1.0)
    score = outliers.error_scores((measured - forecast.mean) / width)
    far, fall = np.abs(score) > outliers.OUTLIER_SCORE, outliers.falls(surrogate.samples)
    fell = fall > 2 * width  # about four standard deviations
    reason = np.where(score > 0, "far above its held-out prediction", "far below its held-out prediction")
    table = pd.DataFrame({"row": rows, "measured": measured, "predicted": forecast.mean, "score": score})
    table["reason"] = np.where(fell, "far below the same mix at an earlier age", reason)
    return table[far | fell].sort_values("score", key=abs, ascending=False, kind="stable", ignore_index=True)


def connection_table(surrogate: CalibratedSurrogate, seed: int) -> pd.DataFrame:
    """Signed shares in percent, over networks restarted from other weights."""
    samples, settings = surrogate.samples, surrogate.settings
    percent = 100 * sensitivity.restarted_connection_weights(samples, RESTARTS, seed, **settings)
    leaders = np.bincount(np.abs(percent).argmax(axis=1), minlength=percent.shape[1])
    table = pd.DataFrame(
        {"input": samples.names, "mean": percent.mean(axis=0), "sd": percent.std(axis=0, ddof=1)}
    )
    return table.assign(min=percent.min(axis=0), max=percent.max(axis=0), ranked_first=leaders / RESTARTS)
