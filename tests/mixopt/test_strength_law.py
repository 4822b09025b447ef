"""The prior against dense algebra, finite differences, scipy and physical sense. All rows are synthetic."""

import numpy as np
import pytest
from scipy import stats

from mixopt.benchmarks.laboratories import MATERIALS, laboratory
from mixopt.fitting.prior.coefficients import built_in
from mixopt.fitting.prior.covariance import DEGREES, MIX, SMOOTH, TEST, Process, split
from mixopt.fitting.prior.joining import blend, data_share
from mixopt.fitting.prior.law import AGE, INPUTS, TERMS, TYPICAL, Design, design
from mixopt.fitting.prior.posterior import lay_out
from mixopt.fitting.prior.student import StudentForecast
from mixopt.fitting.prior.update import update
from mixopt.surrogates.arrays import Floats, Ints

LAB = laboratory(0)
UNSEEN = LAB.plan(40, np.random.default_rng(99))


def inputs(mixes, age=28.0):
    binder, X = mixes[:, :3].sum(axis=1), np.zeros((len(mixes), len(INPUTS)))
    X[:, [0, 1, 2, 7]] = mixes[:, [3, 1, 2, 4]] / binder[:, None]
    X[:, 6], X[:, 8], X[:, 11], X[:, 12] = binder, mixes[:, 5] / mixes[:, 5:].sum(axis=1), np.nan, age
    return X


def table(count):
    rows = LAB.results(count, np.random.default_rng(count))
    return (
        inputs(rows[list(MATERIALS)].to_numpy(), rows["age"]),
        rows["strength"].to_numpy(),
        np.tile(np.arange(count), 2),
    )


def typical(**columns: Floats | list[float]) -> Floats:
    X = np.tile(TYPICAL, (max(map(len, columns.values())), 1))
    for name, values in columns.items():
        X[:, INPUTS.index(name)] = values
    return X


def dense(a: Design, b: Design, same_laboratory: Floats, spread: Floats) -> Floats:
    """The covariance of two sets of mixes' means, written out."""
    deviations, relevances = split(spread, a.terms.shape[1])
    r = np.linalg.norm((a.points[:, None] - b.points) * relevances, axis=2)
    linear = a.terms @ np.diag(deviations**2) @ b.terms.T
    smooth = a.loadings @ np.diag(spread[SMOOTH] ** 2) @ b.loadings.T * (1 + r) * np.exp(-r)
    parts = zip((linear, smooth), spread[-2:], strict=True)
    return np.sum([part * np.where(same_laboratory, 1, odds / (1 + odds)) for part, odds in parts], axis=0)


def dense_tests(rows: Design, mixes: Ints, labs: Ints, spread: Floats, discount: Floats) -> Floats:
    batches = rows.loadings @ np.diag(spread[MIX] ** 2) @ rows.loadings.T * (mixes[:, None] == mixes)
    tests = np.diag(rows.loadings**2 @ spread[TEST] ** 2 + discount + 1e-5)
    return dense(rows, rows, labs[:, None] == labs, spread) + batches + tests


def test_likelihood_is_students_and_its_gradient_is_right() -> None:
    (X, y, mixes), prior = table(6), built_in()
    rows = design(X, prior.shape, prior.covered, prior.means)
    residuals, labs, none = np.log(y) - rows.mean, mixes % 2, np.zeros(len(y))

    def log_density(spread: Floats) -> float:
        return stats.multivariate_t(none, dense_tests(rows, mixes, labs, spread, none), DEGREES).logpdf(
            residuals
        )

    steps = np.exp(1e-5 * np.eye(len(prior.spread)))
    slopes = [(log_density(prior.spread / step) - log_density(prior.spread * step)) / 2e-5 for step in steps]
    gradient = Process(rows, residuals, mixes, labs, none, prior.spread).gradient()
    assert gradient.log_spread == pytest.approx(slopes, abs=1e-5)


def test_terms_are_the_laws_derivatives() -> None:
    X, prior = table(6)[0], built_in()
    rows = design(X, prior.shape, prior.covered, prior.means)
    moved = [
        design(X, prior.shape, prior.covered, prior.means + step).mean for step in 1e-7 * np.eye(len(TERMS))
    ]
    assert pytest.approx(rows.terms, rel=0.05, abs=1e-5) == (np.array(moved) - rows.mean).T / 1e-7


@pytest.mark.parametrize("target", [0, 1, None])
def test_posterior_matches_dense_conditioning(target: int | None) -> None:
    X, y, mixes = table(14)
    fitted = update(X, y, mixes, mixes % 2, other=X[:, :1] ** 2)
    model, process, new = fitted.posterior(target), fitted.process, inputs(UNSEEN)
    rows = lay_out(new, new[:, :1] ** 2, model.shape, model.covered, model.other_scaling, model.anchor)
    covariance = dense_tests(process.rows, mixes, mixes % 2, model.spread, process.discount)
    cross = dense(rows, process.rows, mixes % 2 == target, model.spread)
    offset = (process.rows.terms * (fitted.anchors - fitted.means)).sum(axis=1)
    weights = np.linalg.solve(covariance, np.log(y) - process.rows.mean + offset)
    variance = dense(rows, rows, np.ones(1), model.spread) - cross @ np.linalg.solve(covariance, cross.T)
    forecast = model.predict(new, new[:, :1] ** 2)
    assert forecast.centre == pytest.approx(
        rows.mean + rows.terms @ (fitted.means - model.anchor) + cross @ weights
    )
    assert forecast.model_scale == pytest.approx(model.scale * np.sqrt(variance.diagonal()), rel=1e-4)


def test_leaving_out_matches_conditioning_on_the_rest() -> None:
    X, y, mixes = table(9)
    fitted = update(X, y, mixes, mixes % 3)
    process = fitted.process
    covariance = dense_tests(process.rows, mixes, mixes % 3, process.spread, process.discount)
    residuals = covariance @ process.weights
    for groups in (fitted.mixes, fitted.laboratories):
        out, forecast = groups == groups[0], fitted.leave_out(groups)
        rest, cross = np.linalg.inv(covariance[~out][:, ~out]), covariance[out][:, ~out]
        scale = (DEGREES + residuals[~out] @ rest @ residuals[~out]) / (DEGREES + (~out).sum())
        variance = (covariance[out][:, out] - cross @ rest @ cross.T).diagonal() - process.discount[out]
        assert forecast.centre[out] == pytest.approx(
            (np.log(y) - residuals)[out] + cross @ rest @ residuals[~out]
        )
        assert np.hypot(forecast.model_scale, forecast.scatter)[out] == pytest.approx(
            np.sqrt(scale * variance)
        )


def test_student_quantile() -> None:
    for degrees in (6, 9.5, 30):
        for p in (0.001, 0.1, 0.5, 0.975):
            forecast = StudentForecast(np.zeros(1), np.array([0.6]), 0.8, degrees, np.positive, np.positive)
            assert forecast.quantile(p) == pytest.approx(stats.t.ppf(p, degrees), rel=2e-3)
            assert forecast.chance_below(forecast.quantile(p, True), True) == pytest.approx(p, rel=1e-3)


def test_prior_alone_is_near_aci_211() -> None:
    X = typical(water_binder=[0.79, 0.69, 0.61, 0.54, 0.47, 0.42], cylinder=[1.0])
    forecast, aci = update(*table(0)).posterior().predict(X), np.arange(15, 45, 5)
    assert (
        np.exp(forecast.centre - 2.6 * np.hypot(forecast.model_scale, forecast.scatter)) < aci
    ).all()  # ACI's figures are known to be cautious
    assert (aci < np.exp(forecast.centre)).all()


@pytest.mark.parametrize("falling", [False, True])
def test_strength_rises_with_age_even_if_the_table_says_otherwise(falling: bool) -> None:
    X, y, mixes = table(10)
    model = update(X, np.roll(y, 10 * falling), mixes).posterior()
    forecast = model.predict(typical(age=np.geomspace(0.05, 30000, 200), fly_ash=[0.3]))
    assert (np.diff(forecast.centre) > 0).all()
    assert np.exp(forecast.centre)[0] < 5 and np.exp(forecast.centre)[-1] < 100


def test_an_untested_age_or_material_keeps_its_effect_and_doubt() -> None:
    X, y, mixes = table(60)
    late = X[:, AGE] == 28
    model = update(X[late], y[late], mixes[late]).posterior()
    forecast = model.predict(typical(age=[28, 1, 28, 28], air=[0, 0, 4, 0], other_addition=[0, 0, 0, 0.3]))
    assert 0.2 < np.exp(forecast.centre[1] - forecast.centre[0]) < 0.5
    assert forecast.centre[2] - forecast.centre[0] == pytest.approx(-0.2)
    assert (np.sqrt(forecast.model_scale[1:] ** 2 - forecast.model_scale[0] ** 2) > [0.3, 0.059, 0.12]).all()


def test_doubt_grows_beyond_the_covered_range() -> None:
    model = update(*table(0)).posterior()
    for X in (typical(slag=[0.5, 0.8, 0.95]), typical(water_binder=[0.5, 0.9, 1.3])):
        assert (np.diff(np.log(model.predict(X).model_scale)) > 0.3).all()


@pytest.mark.parametrize("factor", [10.0, 0.1, 0.0])
def test_a_slip_hardly_moves_the_answer(factor: float) -> None:
    X, y, mixes = table(8)
    slipped = np.where(np.arange(len(y)) == 10, factor * y, y)
    clean, moved = (update(X, each, mixes).posterior().predict(inputs(UNSEEN)) for each in (y, slipped))
    assert np.sqrt(np.mean((clean.centre - moved.centre) ** 2)) < 0.04


def test_other_inputs_and_laboratories_are_learnt() -> None:
    X, y, mixes = table(40)
    cured, labs = (mixes % 2).astype(float)[:, None], mixes // 20
    fitted = update(X, y * np.exp(0.3 * cured[:, 0] - 0.4 * labs), mixes, labs, cured)
    first, second, new = (fitted.posterior(lab).predict(X[[0, 0]], np.eye(2, 1)) for lab in (0, 1, None))
    assert first.centre[0] - first.centre[1] == pytest.approx(0.3, abs=0.08)
    assert first.centre - second.centre == pytest.approx(0.4, abs=0.1)
    assert (new.model_scale > 3 * first.model_scale).all()


def test_a_large_table_keeps_a_small_state() -> None:
    model = update(*table(250)).posterior()
    forecast = model.predict(inputs(UNSEEN))
    assert len(model.explained) <= len(TERMS) + 200
    assert np.std((forecast.centre - np.log(LAB.strength(UNSEEN))) / forecast.model_scale) < 1.5


def test_bad_tables_are_refused() -> None:
    X, y, mixes = table(3)
    for bad in ((X[:, :5], y, mixes), (X * np.nan, y, mixes), (X, -y, mixes), (X, y[1:], mixes)):
        with pytest.raises(ValueError):
            update(*bad)
    with pytest.raises(ValueError, match="no laboratory 3"):
        update(X, y, mixes).posterior(3)


def test_joining() -> None:
    assert [data_share(mixes) for mixes in (8, 19, 100)] == [0.25, 0.375, 0.5]
    forecast = update(*table(8)).posterior().predict(inputs(UNSEEN))
    assert blend(forecast, np.full(40, 1e4), 0.5).centre == pytest.approx(
        forecast.centre + forecast.model_scale
    )
