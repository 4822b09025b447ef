import numpy as np
import pytest
from scipy.optimize import approx_fprime

from mixopt.surrogates.estimators import marquardt
from mixopt.surrogates.estimators.deep_network import DeepNetwork, backpropagate, blank_network
from mixopt.surrogates.estimators.logistic import LogisticCurve
from mixopt.surrogates.estimators.marquardt import MarquardtNetwork, Rows, normal_equations, residuals

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
y = np.tanh(2 * X[:, 0] - X[:, 1]) + np.tanh(X[:, 1] + 2 * X[:, 2]) - np.tanh(2 * X[:, 0] + 2)


def test_marquardts_jacobian_matches_finite_differences(monkeypatch):
    monkeypatch.setattr(marquardt, "_JACOBIAN_ROWS", 64)
    rows, weights = Rows(np.column_stack([X, np.ones(200)]), y), np.random.default_rng(1).normal(size=21)
    jacobian = approx_fprime(weights, lambda w: residuals(w, rows)[0])
    curvature, gradient = normal_equations(weights, rows)
    np.testing.assert_allclose(curvature, jacobian.T @ jacobian, atol=1e-4)
    np.testing.assert_allclose(gradient, jacobian.T @ residuals(weights, rows)[0], atol=1e-4)


def test_the_sweep_finds_enough_units_for_a_known_network():
    model = MarquardtNetwork(max_hidden=6, decay=1e-6).fit(X[:150], y[:150])
    assert [trial.hidden for trial in model.sweep_] == [1, 2, 3, 4, 5, 6]
    assert model.hidden_ >= 3
    assert model.predict(X[150:]) == pytest.approx(y[150:], abs=0.01)


def test_a_table_too_long_for_the_sweep_is_still_used_whole(monkeypatch):
    monkeypatch.setattr(marquardt, "SWEEP_ROWS", 20)
    model = MarquardtNetwork(hidden=6, decay=1e-6, final_steps=0).fit(X, y)
    assert model.sweep_[0].validation_rmse > 0.1
    assert model.predict(X) == pytest.approx(y, abs=0.05)


def test_validation_holds_out_whole_groups():
    noise = np.random.default_rng(2).normal(size=30)
    groups = np.repeat(np.arange(30), 8)
    model = MarquardtNetwork(hidden=12, decay=0)
    assert model.fit(X[groups], noise[groups]).sweep_[0].validation_rmse < 0.1  # copies leak
    assert model.fit(X[groups], noise[groups], groups=groups).sweep_[0].validation_rmse > 0.3


def test_backpropagation_matches_finite_differences():
    rng = np.random.default_rng(3)
    (flat, network), (gradient, slopes) = blank_network([3, 5, 5, 1]), blank_network([3, 5, 5, 1])
    start, masks = rng.normal(size=len(flat)), (rng.random((2, 200, 5)) > 0.2) / 0.8

    def loss(weights, masks=masks):
        flat[:] = weights
        return backpropagate(network, X, y, masks, slopes)

    numerical = approx_fprime(start, loss)
    loss(start)
    np.testing.assert_allclose(gradient, numerical, atol=1e-5)
    assert loss(start, np.ones_like(masks)) == pytest.approx(np.mean((network.predict(X) - y) ** 2) / 2)


def test_early_stopping_restores_the_best_weights():
    noisy = y + np.random.default_rng(4).normal(size=200)
    model = DeepNetwork(patience=5).fit(X, noisy)
    curve, held = model.validation_curve_, model.validation_rows_
    assert len(curve) == np.argmin(curve) + 6
    assert np.sqrt(np.mean((model.predict(X[held]) - noisy[held]) ** 2)) == pytest.approx(min(curve))


def test_a_logistic_curve_is_recovered_beyond_its_data():
    def curve(X):
        return 10 + 50 / (1 + np.exp(-(X @ [1.0, -0.5, 0.0] + 0.3)))

    assert LogisticCurve(alpha=0).fit(X, curve(X)).predict(3 * X) == pytest.approx(curve(3 * X), abs=1e-3)
