"""Compiled predictors against the libraries that trained them."""

import warnings
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from mixopt.benchmarks.harness import Findings, Settings, fastest, timed
from mixopt.benchmarks.race import boosted_trees
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.catalogue import make_estimator
from mixopt.surrogates.conversion import compile_predictor

METHOD = (
    "Each regressor is fitted to Yeh's 1,030 strength results; k nearest neighbours gets their distinct rows. "
    "Both sides then predict the same rows, drawn uniformly from the table's ranges, on one thread with kernels "
    "warm. Times are the least of several passes, and small batches differ from call to call. No input is folded "
    "out. Conversion includes building the lookup tables."
)
_BATCHES = 20  # of a small size, so that neither side gains from a processor that has learnt one batch


def run(settings: Settings) -> Findings:
    table = pd.read_csv(str(files("mixopt.examples") / "concrete.csv")).to_numpy(float)
    X, y = np.ascontiguousarray(table[:, :-1]), table[:, -1]
    sizes = (100, 2_000) if settings.quick else (100, 100_000)
    rows = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (sizes[-1], X.shape[1]))
    distinct = np.unique(X, axis=0, return_index=True)[1]
    lines = []
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for name, regressor in list(_regressors().items())[: 2 if settings.quick else None]:
            seen = distinct if "neighbours" in name else slice(None)
            lines += _race(name, regressor.fit(X[seen], y[seen]), rows, sizes)
    return Findings(METHOD, {"prediction": pd.DataFrame(lines)})


def _regressors() -> dict[str, Any]:
    perceptron = MLPRegressor(hidden_layer_sizes=(18,), activation="tanh", solver="lbfgs", random_state=0)
    return {
        "800 boosted trees (the search race)": boosted_trees(),
        "XGBoost": make_estimator("xgboost", 0),
        "histogram boosting": HistGradientBoostingRegressor(max_iter=300, random_state=0),
        "random forest": make_estimator("random_forest", 0),
        "500 extra trees, unpruned": make_estimator("extra_trees", 0, n_estimators=500),
        "8-18-1 network": make_pipeline(StandardScaler(), perceptron),
        "support vectors": make_pipeline(StandardScaler(), SVR(C=100)),
        "k nearest neighbours": make_pipeline(StandardScaler(), KNeighborsRegressor()),
    }


def _race(name: str, regressor: Any, rows: Floats, sizes: tuple[int, ...]) -> list[dict[str, Any]]:
    def convert() -> Any:
        predictor = compile_predictor(regressor)
        if predictor is None:
            raise ValueError(f"{name} was not compiled")
        predictor.predict(rows[:1])
        return predictor

    predictor, conversion = convert(), fastest(convert, 3)
    lines = []
    for size in sizes:
        batches = np.split(rows, len(rows) // size)[:_BATCHES]
        theirs, ours = (partial(_predict_all, model, batches) for model in (regressor, predictor))
        (expected, first), found = timed(theirs), ours()
        library, compiled = (fastest(job, 2 if first > 0.5 else 5) / len(found) for job in (theirs, ours))
        lines.append(
            {
                "model": name,
                "rows": size,
                "library, us a row": 1e6 * library,
                "mixopt, us a row": 1e6 * compiled,
                "speed-up": library / compiled,
                "largest difference, MPa": float(np.abs(found - expected).max()),
                "conversion, ms": 1e3 * conversion,
            }
        )
    return lines


def _predict_all(model: Any, batches: list[Floats]) -> Floats:
    return np.concatenate([model.predict(batch) for batch in batches])
