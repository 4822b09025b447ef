import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from mixopt.surrogates.estimators.response_surface import ResponseSurface


@given(st.integers(1, 3), st.integers(1, 3), st.integers(0, 1000))
def test_matches_plain_least_squares_and_its_printed_equation(degree, inputs, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(1, 5, (40, inputs)), rng.normal(size=40)
    surface = ResponseSurface(degree).fit(X, y)
    terms = PolynomialFeatures(degree).fit_transform(X)
    assert surface.predict(X) == pytest.approx(LinearRegression(tol=0).fit(terms, y).predict(terms), abs=1e-6)
    frame = pd.DataFrame(X).rename(columns=lambda i: f"x{i + 1}")
    printed = frame.eval(surface.anova().real_equation.replace("^", "**"))
    assert printed.to_numpy(float) == pytest.approx(surface.predict(X), abs=1e-6)


def test_sums_of_squares_are_type_three_and_press_is_leave_one_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.vstack([[[-1, -1], [1, 1]], rng.uniform(-1, 1, (18, 2))]), columns=["a", "b"])
    y = frame["a"] * frame["b"] + rng.normal(size=20)
    anova = ResponseSurface(2).fit(frame, y).anova()
    expected = anova_lm(ols("y ~ a + b + I(a**2) + I(a*b) + I(b**2)", frame.assign(y=y)).fit(), typ=3)[1:]
    found = anova.table.set_index("source").loc[["a", "b", "a^2", "a * b", "b^2", "residual"]]
    np.testing.assert_allclose(found[["sum_of_squares", "df", "F", "p"]], expected)
    held_out = cross_val_predict(ResponseSurface(2), frame, y, cv=LeaveOneOut())
    assert anova.statistics["press"] == pytest.approx(((held_out - y) ** 2).sum())


@pytest.mark.parametrize("rounding", [9, 0])
def test_masses_that_fill_a_volume_give_a_stable_surface(rounding):
    rng = np.random.default_rng(1)
    cement, water = rng.uniform(250, 450, 60), rng.uniform(140, 220, 60)
    X = np.column_stack([cement, 2650 * (0.98 - cement / 3150 - water / 1000), water]).round(rounding)
    surface = ResponseSurface(2).fit(X, 20 * cement / water + rng.normal(0, 1, 60))
    assert surface.anova(["cement", "sand", "water"]).left_out == ("sand",)
    fuller = X + np.array([0, 50, 0])  # the direction that the data never explored
    assert surface.predict(fuller) == pytest.approx(20 * cement / water, abs=2.5)


def test_terms_that_the_design_confounds_are_named():
    X = np.array([(0, 0), *((share, 0) for share in (10, 20, 30)), *((0, share) for share in (10, 20, 30))])
    anova = ResponseSurface(2).fit(X, np.random.default_rng(2).normal(size=7)).anova(["fine", "coarse"])
    assert anova.left_out == ("fine * coarse",)  # no run has both


def test_too_few_runs_or_too_many_terms_are_clear_errors():
    rng = np.random.default_rng(3)
    with pytest.raises(ValueError, match="has 10 terms, and there are 9 distinct runs"):
        ResponseSurface(3).fit(np.repeat(rng.random((9, 2)), 3, axis=0), rng.random(27))
    at_four_ages = [(*recipe, age) for recipe in rng.random((8, 2)) for age in (3, 7, 28, 56)]
    with pytest.raises(ValueError, match="10 terms without input 3, and there are 8"):
        ResponseSurface(3).fit(at_four_ages, rng.random(32))
    with pytest.raises(ValueError, match="4 distinct runs are too few for 6 inputs"):
        ResponseSurface(1).fit(rng.random((4, 6)), rng.random(4))
    with pytest.raises(ValueError, match="more than 1000 terms"):
        ResponseSurface(3).fit(rng.random((200, 30)), rng.random(200))


@pytest.mark.filterwarnings("error")
def test_a_saturated_surface_claims_no_significance():
    anova = ResponseSurface(2).fit([[0], [1], [2]], [1, 5, 2]).anova()
    assert anova.table["p"].isna().all()
    assert np.isnan([anova.statistics[name] for name in ("predicted_r2", "adequate_precision")]).all()
