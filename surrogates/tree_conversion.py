"""Libraries' tree ensembles as node arrays. Each function gives None for what it cannot reproduce exactly."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.trees import TreeEnsemble
from mixopt.surrogates.predictors.wrappers import LinkedOutput

_HISTOGRAM_LINKS = {"IdentityLink": "identity", "LogLink": "exp"}
_XGBOOST_LINKS = {
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "count:poisson": "exp",
    "reg:logistic": "logistic",
}


def from_tree(tree: Any) -> Predictor | None:
    return from_trees([tree], 1.0, 0.0)


def from_forest(forest: Any) -> Predictor | None:
    return from_trees(forest.estimators_, 1 / len(forest.estimators_), 0.0)


def from_histogram_boosting(boosting: Any) -> Predictor | None:
    link = _HISTOGRAM_LINKS.get(type(boosting._loss.link).__name__)
    if link is None or boosting.is_categorical_ is not None:
        return None
    parts = [stage[0].nodes for stage in boosting._predictors]
    nodes = _join(parts)
    trees = _assemble(
        np.array([len(part) for part in parts]),
        np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
        nodes["num_threshold"],
        nodes["left"],
        nodes["right"],
        nodes["value"],
        boosting._baseline_prediction.item(),
        boosting.n_features_in_,
    )
    return _linked(trees, link)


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
    ensemble = _assemble(
        np.array([len(tree["left_children"]) for tree in trees]),
        np.where(left < 0, -1, field("split_indices", np.int64)),
        _last_that_rounds_to(np.nextafter(condition, np.float32(-np.inf))),  # XGBoost tests with <
        left,
        field("right_children", np.int64),
        condition,  # at a leaf, this field holds the value
        base,
        int(shape["num_feature"]),
    )
    return _linked(ensemble, link)


def from_trees(estimators: Sequence[Any], weight: float, offset: float) -> Predictor | None:
    if estimators[0].n_outputs_ != 1 or getattr(estimators[0], "is_categorical_", None) is not None:
        return None
    states = [estimator.tree_.__getstate__() for estimator in estimators]
    nodes = _join([state["nodes"] for state in states])
    threshold = np.ascontiguousarray(nodes["threshold"])
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    return _assemble(
        np.array([state["node_count"] for state in states]),
        np.maximum(nodes["feature"], -1),
        _last_that_rounds_to(single),
        nodes["left_child"],
        nodes["right_child"],
        weight * np.concatenate([state["values"] for state in states]).ravel(),
        offset,
        estimators[0].n_features_in_,
    )


def _join(records: list[np.ndarray]) -> np.ndarray:
    """np.concatenate, without its slow field-by-field handling of each record array."""
    return np.frombuffer(b"".join([part.tobytes() for part in records]), records[0].dtype)


def _last_that_rounds_to(single: np.ndarray) -> Floats:
    """The largest float64 that becomes each float32. The libraries round inputs before they compare them."""
    halfway = (single.astype(np.float64) + np.nextafter(single, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == single, halfway, np.nextafter(halfway, -np.inf))


def _assemble(
    sizes: Ints,
    feature: Ints,
    threshold: Floats,
    left: Ints,
    right: Ints,
    value: Floats,
    offset: float,
    inputs: int,
) -> TreeEnsemble:
    """`left` and `right` count from each tree's own root."""
    roots = np.cumsum(sizes, dtype=np.int64) - sizes
    root_of = np.repeat(roots, sizes)
    split = feature >= 0
    return TreeEnsemble(
        feature.astype(np.int64),
        threshold.astype(np.float64),
        np.where(split, left + root_of, -1),
        np.where(split, right + root_of, -1),
        value.astype(np.float64),
        roots,
        float(offset),
        int(inputs),
    )


def _linked(trees: TreeEnsemble, link: str) -> Predictor:
    return trees if link == "identity" else LinkedOutput(trees, link)
