"""Models with no skill, and the allowance for a search, on tables whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from mixopt.surrogates import storage
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.training import train

GRID = np.random.default_rng(9).uniform(size=(300, 3))


def table(mixes, truth=lambda X: 0.0, noise=8.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(mixes, 3))
    return Samples(X, 40 + truth(X) + noise * rng.normal(size=mixes), np.arange(mixes), ("a", "b", "c"))


def test_noise_seldom_passes_for_skill_and_a_weak_effect_does():
    def passed(truth):
        return sum(train(table(60, truth, seed=seed), "gaussian_process").has_skill for seed in range(12))

    assert passed(lambda X: 0.0) <= 2
    assert passed(lambda X: 20 * X[:, 0]) >= 10  # it explains a third of the variance


def test_without_skill_the_bounds_are_those_of_the_noise_for_every_mix():
    model = storage.loads(storage.dumps(train(table(60), "linear")))
    forecast = model.forecast(GRID)
    assert not model.has_skill and np.ptp(forecast.mean) > 0
    for p, true in ((0.1, 29.7), (0.9, 50.3)):
        assert np.ptp(forecast.quantile(p)) == np.ptp(forecast.quantile(p, of_mean=True)) == 0
        assert forecast.quantile(p)[0] == pytest.approx(true, abs=3)
        assert forecast.chance_below(forecast.quantile(p)) == pytest.approx(p)


def test_auto_predicts_the_average_where_only_time_matters():
    mixes = table(40).take(np.tile(np.arange(40), 2))
    ages = np.repeat([7.0, 28.0], 40)
    X, y = np.column_stack([mixes.X, ages]), mixes.y + ages
    model = train(replace(mixes, X=X, y=y, names=(*mixes.names, "age"), time=3, rising=True))
    forecast = model.forecast(X)
    assert not model.has_skill
    assert forecast.mean == pytest.approx(mixes.y.mean() + ages)
    assert np.ptp(forecast.quantile(0.1).reshape(2, 40), axis=1) == pytest.approx(0)


def test_offsets_between_laboratories_are_no_skill_and_bounds_stay_flat():
    samples, laboratories = table(45, noise=2.0), np.arange(45) % 3
    model = train(
        replace(samples, y=samples.y + 10 * laboratories, laboratories=laboratories, own=2), "linear"
    )
    low = model.forecast(GRID).quantile(0.1)
    assert not model.has_skill and np.ptp(low) == 0
    assert low[0] == pytest.approx(60 - 1.28 * 2, abs=1.5)


def test_one_slip_does_not_hide_skill():
    samples = table(60, lambda X: 40 * X[:, 0], noise=2.0)
    samples.y[0] *= 5
    assert train(samples, "gaussian_process").has_skill


def test_the_lower_bound_yields_only_where_a_prediction_outruns_a_plane():
    model = train(table(40, lambda X: 20 * X[:, 0] + 40 * (X[:, 1] - 0.5) ** 2, 2.0), "gaussian_process")
    plain = replace(model, spread=replace(model.spread, rival=None))
    # The parabola lies above its best straight line at the ends, and below in the middle.
    X = np.array([[0.5, 0.02, 0.5], [0.5, 0.5, 0.5]])
    ends, middle = plain.forecast(X).quantile(0.1) - model.forecast(X).quantile(0.1)
    assert ends > 0.5 and middle == 0


def test_curvature_that_the_data_prove_costs_little():
    model = train(table(100, lambda X: 100 * (X[:, 1] - 0.5) ** 2, 0.2), "gaussian_process")
    forecast = model.forecast(np.array([[0.5, 0.05, 0.5]]))  # a plane is 12 too low here
    assert forecast.mean - forecast.quantile(0.1) < 1
