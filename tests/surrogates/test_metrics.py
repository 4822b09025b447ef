import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from mixopt.surrogates.metrics import metrics


@given(st.integers(0, 10**6), st.integers(3, 50))
def test_agrees_with_scikit_learn_and_numpy(seed, rows):
    y, fit = np.random.default_rng(seed).uniform(5, 80, (2, rows))
    found = metrics(y, fit)
    assert found["r"] == pytest.approx(np.corrcoef(y, fit)[0, 1])
    assert found["r2"] == pytest.approx(reference.r2_score(y, fit))
    assert found["mse"] == pytest.approx(reference.mean_squared_error(y, fit))
    assert found["rmse"] == pytest.approx(reference.root_mean_squared_error(y, fit))
    assert found["mae"] == pytest.approx(reference.mean_absolute_error(y, fit))
    assert found["mape"] == pytest.approx(100 * reference.mean_absolute_percentage_error(y, fit))


@pytest.mark.parametrize(("rmse", "r", "index"), [(3.7484, 0.9594, 0.0469), (6.4973, 0.8737, 0.0851)])
def test_published_performance_index(rmse, r, index):
    # Printed for geopolymer concrete of mean strength 40.76 MPa. Errors orthogonal to the fit give this R.
    signal, noise = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
    fit = 40.76 + rmse * r / math.sqrt(1 - r**2) * signal
    found = metrics(fit + rmse * noise, fit)
    assert (found["rmse"], found["r"]) == pytest.approx((rmse, r))
    assert found["performance_index"] == pytest.approx(index, abs=5e-5)


def test_chi_square_divides_by_the_prediction_and_sep_by_the_measured_mean():
    found = metrics([10, 30], [8, 32])
    assert found["chi_square"] == pytest.approx(4 / 8 + 4 / 32)
    assert found["sep"] == pytest.approx(10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("measured", "predicted", "undefined"),
    [
        ([0, 2], [1, 2], {"mape"}),
        ([1, 2], [-1, 2], {"chi_square"}),
        ([0.1] * 3, [1, 2, 3], {"r", "r2", "performance_index"}),
        ([1, 2, 3], [0.1] * 3, {"r", "performance_index"}),
        ([-1, 1], [1, 2], {"sep", "performance_index"}),
    ],
)
def test_undefined_figures_are_nan(measured, predicted, undefined):
    assert {name for name, value in metrics(measured, predicted).items() if math.isnan(value)} == undefined


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="equally long"):
        metrics([1, 2], [1])
