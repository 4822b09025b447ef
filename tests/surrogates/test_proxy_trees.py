"""Proxy trees against the libraries that they stand in for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixopt.surrogates.catalogue import make_estimator
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.proxy_trees import ENSEMBLES, has_proxy, proxy_errors
from mixopt.surrogates.tuning.scoring import library_errors


def both(model, seed, inputs, rows=200, **given):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, inputs)).round(2)
    y = 10 * np.sin(5 * X[:, 0]) + 6 * X[:, -1] ** 2 + rng.normal(size=rows)
    samples = Samples(X, y, np.arange(rows), ("x",) * inputs)
    fold = np.arange(rows // 3, rows), np.arange(rows // 3)
    estimator = make_estimator(model, seed, **given)
    ours = proxy_errors(model, estimator.get_params(), X, y, fold, seed)
    return ours, library_errors(model, estimator, samples, fold)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 30), st.integers(2, 40), st.integers(4, 120))
def test_boosting_without_chance_or_ties_equals_scikit_learn(seed, depth, leaf, split, rows):
    tree = {"max_depth": depth, "min_samples_leaf": leaf, "min_samples_split": split}
    ours, theirs = both(
        "gradient_boosting", seed, 1, rows, n_estimators=6, learning_rate=0.3, subsample=1.0, **tree
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


def test_boosting_picks_the_same_inputs_as_scikit_learn():
    plain = {"subsample": 1.0, "max_features": 4, "min_samples_leaf": 15, "learning_rate": 0.2}
    ours, theirs = both("gradient_boosting", 0, 4, n_estimators=20, **plain)
    assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("model", ENSEMBLES)
@pytest.mark.parametrize("leaf", [1, 12])
def test_random_ensembles_match_their_library_on_average(model, leaf):
    tree = {"min_child_weight": leaf} if model == "xgboost" else {"min_samples_leaf": leaf, "max_features": 2}
    errors = np.array([both(model, seed, 4, 300, n_estimators=30, **tree) for seed in range(6)])
    ours, theirs = errors[:, :, 0, -1].mean(axis=0)
    assert ours == pytest.approx(theirs, rel=0.06)


def test_slow_boosting_in_long_strides_ends_near_the_library():
    ours, theirs = both("gradient_boosting", 0, 3, n_estimators=200, learning_rate=0.01, max_features=3)
    assert ours.shape == theirs.shape
    assert ours[0, -1] == pytest.approx(theirs[0, -1], rel=0.06)


@pytest.mark.parametrize("model", ENSEMBLES)
def test_the_rules_cover_the_catalogues_defaults_and_nothing_unknown(model):
    estimator = make_estimator(model, 0)
    stock = type(estimator)(random_state=0).get_params()
    changed = {key: value for key, value in estimator.get_params().items() if repr(value) != repr(stock[key])}
    changed.pop("n_jobs", None)
    assert has_proxy(model, changed)
    assert not has_proxy(model, {"ccp_alpha": 0.1})
    assert not has_proxy(model, {"max_features": "sqrt"})
