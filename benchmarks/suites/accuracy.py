"""The default model's error on unseen mixes, beside stock models on the same folds."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from mixopt.benchmarks.harness import Findings, Settings, fastest
from mixopt.benchmarks.held_out import measured_cases, predict_folds, stock_predictions
from mixopt.benchmarks.race import boosted_trees
from mixopt.surrogates.samples import Samples

METHOD = (
    "RMSE over five folds that keep each mix whole. mixopt is fitted by `mixopt.fit` on the training rows alone, "
    "with an empty cache; its time is the median over folds, with validation and calibration. Stock models are "
    "scikit-learn's and XGBoost's on the table's own columns, untuned. The design of the default model was "
    "chosen with these tables in view. Growth is timed on synthetic rows, which say nothing of accuracy."
)


def run(settings: Settings) -> Findings:
    rows = []
    for case in measured_cases(settings):
        measured, ours = case.frame[case.response].to_numpy(), predict_folds(case)
        with warnings.catch_warnings(action="ignore"):  # a stock model that stops early is scored as it is
            stock = {
                name: _rmse(stock_predictions(case, model) - measured)
                for name, model in _stock_models(settings.quick, len(measured)).items()
            }
        error = _rmse(ours.frame["predicted"].to_numpy() - measured)
        rows.append(
            {
                "table": case.name,
                "rows": len(measured),
                "mixopt": error,
                **stock,
                "below best stock, %": 100 * (1 - error / min(stock.values())),
                "fit, s": ours.fit_seconds,
            }
        )
    sizes = (200,) if settings.quick else (100, 1000, 10_000)
    growth = pd.DataFrame({"synthetic rows": sizes, "fit, s": [_fit_seconds(size) for size in sizes]})
    return Findings(METHOD, {"RMSE on unseen mixes": pd.DataFrame(rows), "Growth of the fit's time": growth})


def _rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _stock_models(quick: bool, rows: int) -> dict[str, Any]:
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBRegressor

    trees = 20 if quick else 300
    models = {
        "boosted trees": boosted_trees(80 if quick else 800),
        "extra trees": ExtraTreesRegressor(trees, random_state=0),
        "random forest": RandomForestRegressor(trees, random_state=0),
        "XGBoost": XGBRegressor(n_estimators=trees, learning_rate=0.1, max_depth=4, n_jobs=1),
    }
    if rows <= 3000:  # its time grows with the cube of the rows
        kernel = kernels.ConstantKernel() * kernels.Matern(nu=2.5) + kernels.WhiteKernel(0.1)
        process = GaussianProcessRegressor(kernel, normalize_y=True)
        models["Gaussian process"] = make_pipeline(StandardScaler(), process)
    return models


def _fit_seconds(rows: int) -> float:
    """On synthetic mixes of seven inputs, each tested at four ages."""
    from mixopt.surrogates.training import train

    rng = np.random.default_rng(0)
    groups = np.arange(rows) // 4
    X, age = rng.uniform(size=(rows, 7))[groups], np.resize([3.0, 7, 28, 90], rows)
    y = (
        (20 + 40 * X[:, 0] * X[:, 1] + 8 * np.sin(5 * X[:, 2]))
        * age
        / (4 + age)
        * rng.lognormal(0, 0.08, rows)
    )
    samples = Samples(np.column_stack([X, age]), y, groups, (*"abcdefg", "age"), 7, True, True)
    return fastest(lambda: train(samples), repeats=1)
