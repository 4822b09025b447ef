"""Libraries' tree ensembles as node arrays. Each function gives None for what it cannot reproduce exactly."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Nodes, Predictor
from mixopt.surrogates.predictors.trees import TreeEnsemble
from mixopt.surrogates.predictors.wrappers import LinkedOutput

SKLEARN_LINKS = {"IdentityLink": "identity", "LogLink": "exp"}
_XGBOOST_LINKS = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "identity"),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("reg:gamma", "reg:tweedie", "count:poisson"), "exp"),
    "reg:logistic": "logistic",
}


def from_tree(tree: Any) -> Predictor | None:
    return from_trees([tree], 1.0, 0.0)


def from_forest(forest: Any) -> Predictor | None:
    return from_trees(forest.estimators_, 1 / len(forest.estimators_), 0.0)


def from_histogram_boosting(boosting: Any) -> Predictor | None:
    link = SKLEARN_LINKS.get(type(boosting._loss.link).__name__)
    if link is None or boosting.is_categorical_ is not None:
        return None
    parts = [stage[0].nodes for stage in boosting._predictors]
    nodes = _join(parts)
    feature, sizes = np.where(nodes["is_leaf"], -1, nodes["feature_idx"]), np.array(list(map(len, parts)))
    arrays = feature, nodes["num_threshold"], nodes["left"], nodes["right"], nodes["value"], sizes
    return _assemble(arrays, boosting._baseline_prediction.item(), boosting.n_features_in_, link)


def from_xgboost(regressor: Any) -> Predictor | None:
    booster = regressor.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    link = _XGBOOST_LINKS.get(learner["objective"]["name"])
    shape = learner["learner_model_param"]
    unmasked = regressor.missing is None or np.isnan(regressor.missing)
    plain = learner["gradient_booster"]["name"] == "gbtree" and unmasked
    if link is None or not plain or shape["num_target"] != "1":
        return None
    model = learner["gradient_booster"]["model"]
    trees = model["trees"]
    if (best := booster.attr("best_iteration")) is not None:
        trees = trees[: model["iteration_indptr"][int(best) + 1]]
    # Newer releases save dart as gbtree with a weight for each tree.
    if not trees or "weight_drop" in model or any(any(tree["split_type"]) for tree in trees):
        return None

    def field(name: str, dtype: type) -> Any:
        return np.array([item for tree in trees for item in tree[name]], dtype)

    left, condition = field("left_children", np.int64), field("split_conditions", np.float32)
    base = float(np.float32(shape["base_score"].strip("[]")))
    if link != "identity":
        base = np.log(base if link == "exp" else base / (1 - base))
    feature = np.where(left < 0, -1, field("split_indices", np.int64))
    threshold = _last_that_rounds_to(np.nextafter(condition, np.float32(-np.inf)))  # XGBoost tests with <
    right, sizes = field("right_children", np.int64), np.array([len(tree["left_children"]) for tree in trees])
    # At a leaf, the condition holds the value.
    return _assemble((feature, threshold, left, right, condition, sizes), base, shape["num_feature"], link)


def from_trees(estimators: Sequence[Any], weight: float, offset: float) -> Predictor | None:
    if estimators[0].n_outputs_ != 1 or getattr(estimators[0], "is_categorical_", None) is not None:
        return None
    states = [estimator.tree_.__getstate__() for estimator in estimators]
    nodes = _join([state["nodes"] for state in states])
    threshold = np.ascontiguousarray(nodes["threshold"])
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    feature, sizes = np.maximum(nodes["feature"], -1), np.array([state["node_count"] for state in states])
    value = weight * np.concatenate([state["values"] for state in states]).ravel()
    arrays = feature, _last_that_rounds_to(single), nodes["left_child"], nodes["right_child"], value, sizes
    return _assemble(arrays, offset, estimators[0].n_features_in_, "identity")


def _join(records: list[np.ndarray]) -> np.ndarray:
    """np.concatenate, without its slow field-by-field handling of each record array."""
    return np.frombuffer(b"".join([part.tobytes() for part in records]), records[0].dtype)


def _last_that_rounds_to(single: np.ndarray) -> Floats:
    """The largest float64 that becomes each float32. The libraries round inputs before they compare them."""
    halfway = (single.astype(np.float64) + np.nextafter(single, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == single, halfway, np.nextafter(halfway, -np.inf))


def _assemble(arrays: Nodes, offset: float, inputs: int, link: str) -> Predictor:
    """From nodes whose children count from their own tree's root, with each tree's size in place of that root."""
    feature, threshold, left, right, value, sizes = arrays
    roots = np.cumsum(sizes, dtype=np.int64) - sizes
    left, right = (np.where(feature >= 0, child + np.repeat(roots, sizes), -1) for child in (left, right))
    nodes = feature.astype(np.int64), threshold.astype(float), left, right, value.astype(float), roots
    trees = TreeEnsemble(*nodes, float(offset), int(inputs))
    return trees if link == "identity" else LinkedOutput(trees, link)
