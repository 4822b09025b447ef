"""Compiled predictors against the libraries that trained them."""

import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor, XGBRFRegressor

from mixopt.surrogates import storage
from mixopt.surrogates.conversion import compile_predictor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:An ill-cond")

rng = np.random.default_rng(0)
SCALE = np.array([500.0, 1.0, 0.01, 30.0])
X = rng.uniform(-0.2, 1, (400, 4)) * SCALE
y = 0.5 + 0.2 * np.sin(X[:, 0] / 90) * X[:, 1] + 10 * X[:, 2] + rng.normal(0, 0.02, len(X))
FRESH = rng.uniform(-0.4, 1.2, (333, 4)) * SCALE


def boosting(**settings):
    return ensemble.GradientBoostingRegressor(**{"n_estimators": 20, "random_state": 0, **settings})


def xgboost(**settings):
    return XGBRegressor(n_estimators=15, n_jobs=1, **settings)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def process(kernel):
    return scaled(GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None, normalize_y=True))


TREES = [
    DecisionTreeRegressor(random_state=0),
    DecisionTreeRegressor(max_leaf_nodes=47, random_state=0),
    ensemble.RandomForestRegressor(5, random_state=0),
    ensemble.ExtraTreesRegressor(5, random_state=0),
    ensemble.ExtraTreesRegressor(150, max_depth=4, random_state=0),  # over 255 thresholds an input
    boosting(max_depth=1),
    boosting(max_depth=4, init="zero"),
    boosting(max_depth=6, loss="huber", subsample=0.5),
    boosting(loss="quantile", n_estimators=200, n_iter_no_change=2),
    ensemble.HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3),
    ensemble.HistGradientBoostingRegressor(max_iter=10, loss="gamma"),
    xgboost(),
    xgboost(base_score=0.1, tree_method="exact", gamma=0.02),
    xgboost(objective="reg:gamma"),
    xgboost(objective="count:poisson"),
    xgboost(objective="reg:logistic"),
    xgboost(objective="reg:absoluteerror"),
    XGBRFRegressor(n_estimators=5, n_jobs=1),
]
OTHERS = [
    linear_model.LinearRegression(),
    linear_model.Ridge(fit_intercept=False),
    scaled(linear_model.BayesianRidge()),
    scaled(linear_model.ARDRegression()),
    scaled(linear_model.SGDRegressor(random_state=0)),
    scaled(linear_model.GammaRegressor(alpha=0)),
    scaled(KNeighborsRegressor()),
    KNeighborsRegressor(3, weights="distance", p=1),
    scaled(KNeighborsRegressor(weights="distance")),
    *(scaled(svm.SVR(kernel=k, epsilon=0.01, coef0=0.3)) for k in ("rbf", "linear", "poly", "sigmoid")),
    svm.SVR(epsilon=10),  # no support vectors
    *(
        scaled(MLPRegressor(hidden_layer_sizes=(7, 5), activation=a, max_iter=5))
        for a in ("relu", "tanh", "logistic")
    ),
    process(None),
    process(2.0 * kernels.RBF([1, 2, 3, 4]) + kernels.WhiteKernel(0.1) + 0.5),
    process(kernels.Matern(2.0, nu=1.5) * 3.0 + kernels.DotProduct(0.5)),
    process(kernels.Matern([1, 2, 3, 4], nu=2.5) + kernels.RationalQuadratic(2.0, 0.7)),
    make_pipeline(MinMaxScaler((-1, 1)), "passthrough", StandardScaler(with_mean=False), boosting()),
]


def tolerance(model):
    return 2e-6 if "XGB" in type(model).__name__ else 1e-10  # XGBoost adds its leaves in float32


def label(model):
    return type(model[-1] if hasattr(model, "steps") else model).__name__


@pytest.mark.parametrize("model", TREES + OTHERS, ids=label)
def test_matches_its_library_and_survives_saving(model):
    model = clone(model).fit(X, y)
    predictor = storage.loads(storage.dumps(compile_predictor(model)))
    for rows in (FRESH, X[:65], FRESH[:1]):
        np.testing.assert_allclose(predictor.predict(rows), model.predict(rows), 0, tolerance(model))
    assert predictor.predict(FRESH[:0]).shape == (0,)
    assert predictor.cost > 0

    lower, upper = np.array([-np.inf, 0.3, 0.004, 5]), np.array([200, 0.3, np.inf, 20])
    inside = np.clip(FRESH, lower, upper)
    narrowed = predictor.within(lower, upper)
    np.testing.assert_allclose(narrowed.predict(inside), model.predict(inside), 0, tolerance(model))


@pytest.mark.parametrize("model", TREES, ids=label)
def test_trees_agree_at_every_threshold_and_its_neighbours(model):
    model = clone(model).fit(X, y)
    predictor = compile_predictor(model)
    trees = getattr(predictor, "inner", predictor)

    # For each split, a row that reaches it.
    low, high = np.tile(-SCALE, (len(trees.feature), 1)), np.tile(2 * SCALE, (len(trees.feature), 1))
    splits = np.flatnonzero(trees.feature >= 0)
    for node in splits:
        children = [trees.left[node], trees.right[node]]
        low[children], high[children] = low[node], high[node]
        high[children[0], trees.feature[node]] = low[children[1], trees.feature[node]] = trees.threshold[node]
    rows = (low + high)[splits] / 2

    exact = trees.threshold[splits]
    for centre in (exact, exact.astype(np.float32)):
        for probe in (centre, np.nextafter(centre, -np.inf), np.nextafter(centre, np.inf)):
            rows[np.arange(len(rows)), trees.feature[splits]] = probe
            np.testing.assert_allclose(predictor.predict(rows), model.predict(rows), 0, tolerance(model))


BOOSTED = compile_predictor(boosting(max_depth=4).fit(X, y))
bound = st.sampled_from([-np.inf, np.inf, *BOOSTED.threshold[BOOSTED.feature >= 0]])


@given(st.lists(st.tuples(bound, bound), min_size=4, max_size=4))
def test_any_box_leaves_predictions_inside_it_unchanged(ends):
    lower, upper = np.sort(ends).T
    inside = np.clip(FRESH, lower, upper)
    np.testing.assert_allclose(BOOSTED.within(lower, upper).predict(inside), BOOSTED.predict(inside), 1e-12)


def test_fixed_inputs_are_folded_out():
    point = BOOSTED.within(X[0], X[0])
    assert len(point.roots) == 0
    assert point.predict(X[:1]) == pytest.approx(BOOSTED.predict(X[:1]))


def test_xgboost_stops_at_its_best_iteration():
    model = XGBRegressor(n_estimators=200, learning_rate=0.9, early_stopping_rounds=5, n_jobs=1)
    model.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    np.testing.assert_allclose(compile_predictor(model).predict(FRESH), model.predict(FRESH), 0, 2e-6)


class Doubled(linear_model.Ridge):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    "model",
    [
        Doubled(),
        boosting(init=linear_model.Ridge()),
        xgboost(booster="dart", rate_drop=0.3),
        xgboost(missing=0.0),
        xgboost(objective="reg:quantileerror", quantile_alpha=np.array([0.1, 0.9])),
        make_pipeline(PolynomialFeatures(), linear_model.LinearRegression()),
        make_pipeline(MinMaxScaler(clip=True), linear_model.Ridge()),
        KNeighborsRegressor(metric="chebyshev"),
        process(kernels.RBF() * kernels.DotProduct()),
    ],
    ids=label,
)
def test_unusual_regressors_are_left_to_their_own_predict(model):
    assert compile_predictor(clone(model).fit(X, y)) is None


def test_unfitted_ambiguous_and_many_output_regressors_are_not_compiled():
    assert compile_predictor(boosting()) is None
    assert compile_predictor(xgboost()) is None
    assert compile_predictor(KNeighborsRegressor().fit(np.vstack([X, X]), np.r_[y, y + 1])) is None
    for model in (DecisionTreeRegressor(max_depth=2), linear_model.Ridge(), KNeighborsRegressor()):
        assert compile_predictor(model.fit(X, np.column_stack([y, y]))) is None


def test_damaged_trees_and_wrong_widths_are_refused_before_any_kernel_runs():
    for field, wrong in (("left", 0), ("right", 10**9), ("feature", 4), ("roots", -1)):
        damaged = getattr(BOOSTED, field).copy()
        damaged[0] = wrong
        with pytest.raises(ValueError, match="do not form trees"):
            dataclasses.replace(BOOSTED, **{field: damaged})
    with pytest.raises(ValueError, match="4 inputs"):
        BOOSTED.predict(X[:, :3])


def test_processors_without_wide_vectors_give_the_same_bits(tmp_path):
    predictor = compile_predictor(boosting(max_depth=6).fit(X, y))
    (tmp_path / "in").write_bytes(storage.dumps((predictor, FRESH, predictor.predict(FRESH))))
    script = (
        "import sys; from mixopt.surrogates.storage import loads\n"
        "predictor, rows, expected = loads(open('in', 'rb').read())\n"
        "assert (predictor.predict(rows) == expected).all()\n"
        "assert 'sklearn' not in sys.modules"
    )
    plain = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=plain, check=True)
