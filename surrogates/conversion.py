"""Fitted regressors as compiled predictors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixopt.surrogates import tree_conversion
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.expansion import KernelExpansion
from mixopt.surrogates.predictors.neighbours import Neighbours
from mixopt.surrogates.predictors.network import Network
from mixopt.surrogates.predictors.polynomial import Plane
from mixopt.surrogates.predictors.wrappers import LinkedOutput, RescaledInputs, WeightedSum


def compile_predictor(fitted: Any) -> Predictor | None:
    """A predictor equal to `fitted.predict` on finite inputs, or None where we cannot promise that.

    Inputs keep the order that the regressor was fitted with.
    """
    if "predict" in getattr(fitted, "__dict__", ()):
        return None
    if type(fitted).__module__.startswith("mixopt."):
        return getattr(fitted, "predictor_", None)
    convert = _CONVERTERS.get(_library_name(fitted))
    try:
        return convert(fitted) if convert else None
    except (AttributeError, KeyError):  # not fitted, or a release that keeps its state elsewhere
        return None


def require_compiled(fitted: Any, model: str, settings: dict[str, Any]) -> Predictor:
    """`compile_predictor` for a model that we fitted ourselves, and so cannot do without."""
    if (predictor := compile_predictor(fitted)) is None:
        raise ValueError(f"{model} cannot be compiled with the settings {settings}")
    return predictor


def _library_name(thing: Any) -> str:
    """The class's name if it is a library's own. A subclass may change anything, so it has none."""
    library = type(thing).__module__.partition(".")[0]
    return type(thing).__name__ if library in ("sklearn", "xgboost") else ""


def _floats(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, order="C")


def _boosting(boosting: Any) -> Predictor | None:
    zero = isinstance(boosting.init_, str)
    if not zero and _library_name(boosting.init_) != "DummyRegressor":
        return None  # any other first stage is given inputs rounded to float32
    offset = 0.0 if zero else np.ravel(boosting.init_.constant_)[0]
    return tree_conversion.from_trees(boosting.estimators_[:, 0].tolist(), boosting.learning_rate, offset)


def _linear(model: Any) -> Predictor | None:
    if np.ndim(model.coef_) != 1:
        return None
    return Plane(_floats(model.coef_), float(np.ravel(model.intercept_)[0]))


def _generalised_linear(model: Any) -> Predictor | None:
    link = tree_conversion.SKLEARN_LINKS[type(model._base_loss.link).__name__]
    plane = _linear(model)
    return plane and LinkedOutput(plane, link)


def _neighbours(model: Any) -> Predictor | None:
    usual = model.effective_metric_ in ("euclidean", "manhattan") and not model.metric_params
    if not usual or model.weights not in ("uniform", "distance") or not isinstance(model._fit_X, np.ndarray):
        return None
    points, values = _floats(model._fit_X), _floats(model._y)
    if values.ndim != 1 or model.n_neighbors > len(points):
        return None
    if len(np.unique(points, axis=0)) < len(np.unique(np.column_stack([points, values]), axis=0)):
        return None  # repeats that disagree: which of them the library picks is not defined
    manhattan = model.effective_metric_ == "manhattan"
    return Neighbours(points, values, int(model.n_neighbors), model.weights == "distance", manhattan)


def _support_vectors(model: Any) -> Predictor | None:
    kinds = {"rbf": "gaussian", "poly": "power", "sigmoid": "tanh"}
    if model._sparse or model.kernel not in ("linear", *kinds):
        return None
    points, weights = _floats(model.support_vectors_), _floats(model.dual_coef_[0])
    intercept = float(model.intercept_[0])
    if model.kernel == "linear" or not len(points):
        return Plane(weights @ points, intercept)
    scale = float(np.sqrt(model._gamma))
    return KernelExpansion(kinds[model.kernel], points, weights, scale, intercept, model.degree, model.coef0)


def _perceptron(model: Any) -> Predictor | None:
    if model.n_outputs_ != 1 or model.out_activation_ not in ("identity", "exp"):
        return None
    weights, biases = tuple(map(_floats, model.coefs_)), tuple(map(_floats, model.intercepts_))
    network = Network(weights, biases, model.activation)
    return network if model.out_activation_ == "identity" else LinkedOutput(network, "exp")


def _gaussian_process(model: Any) -> Predictor | None:
    if model.alpha_.ndim != 1:
        return None
    mean = _kernel_mean(model.kernel_, _floats(model.X_train_), _floats(model.alpha_))
    scale, offset = float(np.ravel(model._y_train_std)[0]), float(np.ravel(model._y_train_mean)[0])
    return mean and LinkedOutput(mean, "identity", scale, offset)


def _kernel_mean(kernel: Any, points: Floats, weights: Floats) -> Predictor | None:
    """The sum over points of weight * kernel(x, point)."""
    match _library_name(kernel):
        case "Sum":
            first, second = (_kernel_mean(part, points, weights) for part in (kernel.k1, kernel.k2))
            return first and second and WeightedSum((first, second), (1.0, 1.0))
        case "Product":
            for constant, other in ((kernel.k1, kernel.k2), (kernel.k2, kernel.k1)):
                if _library_name(constant) == "ConstantKernel":
                    return _kernel_mean(other, points, weights * constant.constant_value)
        case "WhiteKernel":
            return Plane(np.zeros(points.shape[1]), 0.0)
        case "ConstantKernel":
            return Plane(np.zeros(points.shape[1]), float(kernel.constant_value * weights.sum()))
        case "DotProduct":
            return Plane(weights @ points, float(kernel.sigma_0**2 * weights.sum()))
        case "RationalQuadratic":
            scale = float(1 / (kernel.length_scale * np.sqrt(2 * kernel.alpha)))
            return KernelExpansion("rational", points, weights, scale, power=float(kernel.alpha))
        case "RBF" | "Matern":
            forms = {1.5: ("matern32", 3.0), 2.5: ("matern52", 5.0), np.inf: ("gaussian", 0.5)}
            if form := forms.get(getattr(kernel, "nu", np.inf)):
                scales = np.sqrt(form[1]) / np.ravel(kernel.length_scale)
                return KernelExpansion(form[0], points, weights, scales)
    return None


def _pipeline(pipeline: Any) -> Predictor | None:
    *steps, last = (step for _, step in pipeline.steps if step is not None and step != "passthrough")
    predictor = compile_predictor(last)
    for step in reversed(steps):
        if predictor is None:
            break
        if _library_name(step) == "StandardScaler":
            shift = _floats(step.mean_) if step.with_mean else 0.0
            predictor = RescaledInputs(predictor, shift, _floats(step.scale_) if step.with_std else 1.0)
        elif _library_name(step) == "MinMaxScaler" and not step.clip:
            predictor = RescaledInputs(predictor, factor=_floats(step.scale_), offset=_floats(step.min_))
        else:
            return None
    return predictor


_LINEAR = (
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "Lars"),
    *("LassoLars", "BayesianRidge", "ARDRegression", "HuberRegressor", "QuantileRegressor"),
    *("TheilSenRegressor", "SGDRegressor", "LinearSVR"),
)
_CONVERTERS: dict[str, Callable[[Any], Predictor | None]] = {
    **dict.fromkeys(("DecisionTreeRegressor", "ExtraTreeRegressor"), tree_conversion.from_tree),
    **dict.fromkeys(("RandomForestRegressor", "ExtraTreesRegressor"), tree_conversion.from_forest),
    "GradientBoostingRegressor": _boosting,
    "HistGradientBoostingRegressor": tree_conversion.from_histogram_boosting,
    **dict.fromkeys(("XGBRegressor", "XGBRFRegressor"), tree_conversion.from_xgboost),
    **dict.fromkeys(_LINEAR, _linear),
    **dict.fromkeys(("PoissonRegressor", "GammaRegressor", "TweedieRegressor"), _generalised_linear),
    "KNeighborsRegressor": _neighbours,
    **dict.fromkeys(("SVR", "NuSVR"), _support_vectors),
    "MLPRegressor": _perceptron,
    "GaussianProcessRegressor": _gaussian_process,
    "Pipeline": _pipeline,
}
