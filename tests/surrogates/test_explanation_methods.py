import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.inspection import partial_dependence

from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.explanation.outliers import OUTLIER_SCORE, error_scores, falls
from mixopt.surrogates.explanation.sensitivity import restarted_connection_weights, sweep, sweep_importance
from mixopt.surrogates.explanation.shapley import shapley_values
from mixopt.surrogates.samples import Samples

rng = np.random.default_rng(0)
X = rng.integers(0, 64, (200, 6)) / 32 - 1
y = 3 * X[:, 0] * X[:, 1] * X[:, 2] + X[:, 3] - 2 * X[:, 4]
MODEL = GradientBoostingRegressor(n_estimators=40, max_depth=4, random_state=0).fit(X, y)
predict = compile_predictor(MODEL).predict


def test_shap_values_match_the_shap_library():
    import shap

    rows, background = X[:8], X[100:130]
    oracle = shap.TreeExplainer(MODEL, background, feature_perturbation="interventional")
    expected = oracle.shap_values(rows)
    exact = shapley_values(predict, rows, background)
    assert exact.exact
    assert exact.base == pytest.approx(oracle.expected_value)
    np.testing.assert_allclose(exact.values, expected, atol=1e-6)
    sampled = shapley_values(predict, rows, background, budget=15_000)
    assert not sampled.exact
    np.testing.assert_allclose(sampled.values, expected, atol=0.03)


@given(st.integers(1, 30), st.integers(0, 1000))
def test_sampled_shap_values_are_exact_for_pairwise_interactions(inputs, seed):
    rng = np.random.default_rng(seed)
    A, rows, background = (rng.normal(size=(size, inputs)) for size in (inputs, 2, 5))
    found = shapley_values(lambda X: ((X @ A) * X).sum(axis=1), rows, background, budget=1, seed=seed)
    expected = [((row - background) * ((row + background) / 2 @ (A + A.T))).mean(axis=0) for row in rows]
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


def test_sweeps_match_scikit_learns_partial_dependence():
    expected = partial_dependence(MODEL, X[:30], [3, 0], grid_resolution=5, method="brute")
    levels = dict(zip([3, 0], expected["grid_values"], strict=True))
    np.testing.assert_allclose(sweep(predict, X[:30], levels), expected["average"][0])


def test_sweep_importance_counts_change_in_both_directions():
    curves = [np.array(curve) for curve in ([0, 1, 2], [0, 3, 0], [5, 5, 5], [2, 0])]
    assert sweep_importance(curves) == pytest.approx([0.2, 0.6, 0, 0.2])


def test_connection_weights_find_the_signs_and_differ_between_restarts():
    samples = Samples(X, X[:, 3] - 2 * X[:, 4], np.arange(200), tuple("abcdef"))
    weights = restarted_connection_weights(samples, 4, 0, max_hidden=3)
    assert weights.mean(axis=0) == pytest.approx([0, 0, 0, 1 / 3, -2 / 3, 0], abs=0.05)
    assert len(np.unique(weights[:, 3])) == 4


def test_gross_errors_do_not_hide_each_other():
    errors = np.r_[np.linspace(-2, 2, 40), np.full(8, 50.0)]
    assert np.flatnonzero(np.abs(error_scores(errors)) > OUTLIER_SCORE).tolist() == list(range(40, 48))
    assert not error_scores(np.zeros(5)).any()


def test_falls_are_measured_within_a_group_and_between_different_times():
    age, strength = np.array([[28.0], [7], [7], [90], [3], [28]]), np.array([20.0, 30, 25, 35, 50, 60])
    samples = Samples(age, strength, np.array([0, 0, 0, 0, 1, 1]), ("age",), time=0, rising=True)
    assert falls(samples).tolist() == [10, 0, 0, 0, 0, 0]
