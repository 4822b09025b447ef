"""The contract that every model in the catalogue keeps."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from mixopt.surrogates import storage
from mixopt.surrogates.catalogue import MODELS, fit_estimator, make_estimator
from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.samples import Samples

NAMES = ("amount", "dose", "fixed", "first", "second", "third")
QUICK = {
    "gradient_boosting": {"n_estimators": 80},
    "xgboost": {"n_estimators": 80},
    "random_forest": {"n_estimators": 15},
    "extra_trees": {"n_estimators": 15},
    "ann": {"max_hidden": 4},
    "deep_network": {"max_steps": 300, "width": 16},
}
every_model = pytest.mark.parametrize("name", MODELS)


def synthetic(rows, seed):
    """Inputs of very different sizes, a constant, and a category of three levels."""
    rng = np.random.default_rng(seed)
    amount, dose, level = rng.uniform(200, 500, rows), rng.uniform(0, 0.01, rows), rng.integers(3, size=rows)
    y = 30 * np.log(amount / 100) + 1500 * dose + np.array([0, 12, 5])[level] + rng.normal(0, 0.5, rows)
    return Samples(
        np.column_stack([amount, dose, np.full(rows, 0.1), np.eye(3)[level]]), y, np.arange(rows), NAMES
    )


SEEN, UNSEEN = synthetic(90, 0), synthetic(60, 1)


def estimator(name, seed=0):
    return make_estimator(name, seed, **QUICK.get(name, {}))


@cache
def fitted(name):
    return fit_estimator(estimator(name), SEEN)


def unexplained(predicted, measured=UNSEEN.y):
    return np.mean((predicted - measured) ** 2) / measured.var()


@every_model
def test_learns_amounts_and_categories(name):
    assert unexplained(fitted(name).predict(UNSEEN.X)) < 0.2
    levels = np.column_stack([np.tile([350, 0.005, 0.1], (3, 1)), np.eye(3)])
    assert np.argsort(fitted(name).predict(levels)).tolist() == [0, 2, 1]


@every_model
def test_compiles_saves_and_narrows_without_changing_predictions(name):
    predictor = compile_predictor(fitted(name))
    predicted = predictor.predict(UNSEEN.X)
    np.testing.assert_allclose(
        predicted, fitted(name).predict(UNSEEN.X), 2e-6 if name == "xgboost" else 1e-10
    )
    np.testing.assert_allclose(storage.loads(storage.dumps(predictor)).predict(UNSEEN.X), predicted, 1e-13)
    np.testing.assert_allclose(predictor.predict(UNSEEN.X[7:8]), predicted[7:8], 1e-6)
    narrowed = predictor.within(UNSEEN.X.min(axis=0), UNSEEN.X.max(axis=0))
    np.testing.assert_allclose(narrowed.predict(UNSEEN.X), predicted, 1e-6)
    assert predictor.cost > 0


@every_model
def test_a_seed_fixes_the_model_at_any_thread_count(name):
    with threadpool_limits(2):
        again = fit_estimator(estimator(name), SEEN)
    assert (again.predict(UNSEEN.X) == fitted(name).predict(UNSEEN.X)).all()


@pytest.mark.parametrize("name", QUICK)
def test_another_seed_gives_another_model(name):
    other = fit_estimator(estimator(name, seed=1), SEEN)
    assert (other.predict(UNSEEN.X) != fitted(name).predict(UNSEEN.X)).any()


@every_model
def test_column_order_and_units_do_not_matter_and_reordered_frames_are_refused(name):
    def frame(samples):
        return pd.DataFrame(samples.X * [1e3, 1e-2, 1, 1, 1, 1], columns=NAMES).iloc[:, ::-1]

    model = estimator(name).fit(frame(SEEN), SEEN.y / 100)
    predicted = 100 * model.predict(frame(UNSEEN))
    assert unexplained(predicted) < 0.2
    if name in ("knn", "linear", "quadratic", "cubic"):  # nothing random or iterative
        np.testing.assert_allclose(predicted, fitted(name).predict(UNSEEN.X), 1e-8)
    with pytest.raises(ValueError, match=r"feature.names"):
        model.predict(frame(UNSEEN)[list(NAMES)])


@every_model
def test_fits_fifteen_rows_and_a_constant_response(name):
    few = Samples(SEEN.X[:15, :2].copy(), np.full(15, 7.0), np.arange(15), NAMES[:2])
    assert fit_estimator(estimator(name), few).predict(few.X) == pytest.approx(7.0, abs=0.02)


@every_model
def test_is_a_scikit_learn_regressor(name):
    assert is_regressor(fitted(name))
    with pytest.raises(NotFittedError):
        clone(fitted(name)).predict(UNSEEN.X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["ann", "deep_network", "knn", "svr", "linear", "logistic"])
def test_passes_scikit_learns_own_checks(name):
    lighter = {"ann": {"hidden": 2}, "deep_network": {"max_steps": 60, "width": 16, "depth": 1}}
    check_estimator(make_estimator(name, 0, **lighter.get(name, {})))


def test_distance_models_match_scikit_learn_on_standardised_data():
    knn = make_pipeline(StandardScaler(), KNeighborsRegressor(weights="distance")).fit(SEEN.X, SEEN.y)
    np.testing.assert_allclose(fitted("knn").predict(UNSEEN.X), knn.predict(UNSEEN.X))
    svr = make_pipeline(StandardScaler(), SVR(C=10 * SEEN.y.std(), epsilon=0.1 * SEEN.y.std()))
    np.testing.assert_allclose(
        fitted("svr").predict(UNSEEN.X), svr.fit(SEEN.X, SEEN.y).predict(UNSEEN.X), 1e-3
    )


def test_repeated_rows_are_one_neighbour():
    model = make_estimator("knn", 0, n_neighbors=1).fit([[0], [0], [1]], [2, 4, 9])
    assert model.predict([[0.2]]) == [3]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("forest", {}, "no model called 'forest'"),
        ("xgboost", {"depth": 3}, "no setting 'depth'"),
        ("ann", {"hidden": 0}, "hidden must be at least 1"),
        ("deep_network", {"dropout": 1.0}, "dropout must be"),
        ("knn", {"p": 3}, "p must be 1 or 2"),
        ("knn", {"n_neighbors": 0}, "cannot take 0 neighbours"),
    ],
)
def test_bad_names_and_settings_are_refused(name, settings, message):
    with pytest.raises(ValueError, match=message):
        fit_estimator(make_estimator(name, 0, **settings), SEEN)
