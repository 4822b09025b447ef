"""Every model by name, with defaults that suit tables of any scale."""

import importlib
from typing import Any

from mixopt.surrogates.samples import Samples

_OURS = "mixopt.surrogates.estimators"
# As a share of the rows: leaves of one row up to 5,000 rows, and a forest of bounded size beyond.
_FOREST = {"n_estimators": 200, "min_samples_leaf": 0.0002}
_BOOSTING = {"n_estimators": 500, "learning_rate": 0.05, "max_depth": 4, "subsample": 0.7}

_MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "auto": (f"{_OURS}.auto", "AutoRegressor", {}),
    "gaussian_process": (f"{_OURS}.gaussian_process", "GaussianProcess", {}),
    "gradient_boosting": (
        "sklearn.ensemble",
        "GradientBoostingRegressor",
        {**_BOOSTING, "max_features": 0.5, "min_samples_leaf": 2},
    ),
    "random_forest": ("sklearn.ensemble", "RandomForestRegressor", {**_FOREST, "max_features": 0.6}),
    "extra_trees": ("sklearn.ensemble", "ExtraTreesRegressor", _FOREST),
    "xgboost": ("xgboost", "XGBRegressor", {**_BOOSTING, "colsample_bynode": 0.6, "n_jobs": 1}),
    "ann": (f"{_OURS}.marquardt", "MarquardtNetwork", {}),
    "deep_network": (f"{_OURS}.deep_network", "DeepNetwork", {}),
    "knn": (f"{_OURS}.standardised", "NearestNeighbours", {}),
    "svr": (f"{_OURS}.standardised", "SupportVectors", {}),
    "linear": (f"{_OURS}.response_surface", "ResponseSurface", {"degree": 1}),
    "logistic": (f"{_OURS}.logistic", "LogisticCurve", {}),
    "quadratic": (f"{_OURS}.response_surface", "ResponseSurface", {"degree": 2}),
    "cubic": (f"{_OURS}.response_surface", "ResponseSurface", {"degree": 3}),
}
MODELS = tuple(_MODELS)


def make_estimator(name: str, seed: int, **settings: Any) -> Any:
    """An unfitted, single-threaded scikit-learn estimator. `settings` replace its constructor's defaults."""
    if name not in _MODELS:
        raise ValueError(f"there is no model called {name!r}; choose from {', '.join(MODELS)}")
    module, class_name, defaults = _MODELS[name]
    estimator = getattr(importlib.import_module(module), class_name)()
    known = estimator.get_params()
    for setting in settings:
        if setting not in known:
            raise ValueError(f"{name} has no setting {setting!r}; it has {', '.join(known)}")
    seeded = {"random_state": seed} if "random_state" in known else {}
    return estimator.set_params(**{**defaults, **seeded, **settings})


def fit_estimator(estimator: Any, samples: Samples) -> Any:
    """A fitted clone, told as much of the samples' structure as it can use."""
    from sklearn.base import clone

    fitted = clone(estimator)
    return fitted.fit_samples(samples) if hasattr(fitted, "fit_samples") else fitted.fit(samples.X, samples.y)
