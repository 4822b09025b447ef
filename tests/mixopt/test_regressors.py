"""Users' regressors predict in mixopt as they do themselves. The table is synthetic."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor
from xgboost.callback import EarlyStopping

import mixopt
from mixopt.errors import FileError, ModelError
from mixopt.surrogates import conversion
from mixopt.surrogates.external import BlackBox, feature_names

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({
    "cement": rng.uniform(60, 100, 60).round(),
    "water": rng.uniform(30, 50, 60).round(),
    "plant": rng.integers(0, 4, 60),
})  # fmt: skip
y = 25 * TABLE.cement / TABLE.water + 9 * (TABLE.plant % 2) + rng.normal(0, 1, 60)
X = TABLE[["plant", "water", "cement"]]  # not in the problem's order


def problem(confidence=0.9, plants=(0, 1, 2, 3), **response):
    return mixopt.Problem.model_validate({
        "basis": "mass",
        "maximize": ["strength"],
        "materials": {
            "cement": {"kind": "cement", "range": [60, 100]},
            "water": {"kind": "water", "range": [30, 50]},
        },
        "conditions": {"plant": {"choices": list(plants)}},
        "responses": {"strength": {"unit": "MPa", **response}},
        "search": {"confidence": confidence, "stay_near_data": False},
    })  # fmt: skip


def adopted(regressor, table=TABLE, **changes):
    return mixopt.fit(problem(**changes), table.assign(strength=y), regressors={"strength": regressor})


def is_compiled(models):
    return not isinstance(models["strength"].surrogate.predictor, BlackBox)


def check(regressor, rows=X):
    """With a table and bounds, and in a search with neither."""
    models = adopted(regressor)
    assert models.predict(TABLE).strength.tolist() == pytest.approx(regressor.predict(rows), abs=1e-3)
    assert models.accuracy["rmse"].item() < y.std()
    mixes = mixopt.solve(problem(0.5), {"strength": regressor}, evaluations=300).mixes
    found = mixes[X.columns] if rows is X else mixes[TABLE.columns].to_numpy()
    assert mixes.strength.tolist() == pytest.approx(regressor.predict(found), abs=1e-3)
    return models


def xgboost(**settings):
    return XGBRegressor(**{"n_estimators": 30, "n_jobs": 1, **settings})


def catboost(**settings):
    library = pytest.importorskip("catboost")
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return library.CatBoostRegressor(
        **{"n_estimators": 30, "depth": 3, "learning_rate": 0.3, **quiet, **settings}
    )


def lightgbm(**settings):
    library = pytest.importorskip("lightgbm")
    return library.LGBMRegressor(n_estimators=30, min_child_samples=3, verbose=-1, n_jobs=1, **settings)


def passthrough():
    return make_pipeline("passthrough", StandardScaler(), Ridge())


def test_dart_keeps_its_weights():
    fitted = xgboost(booster="dart", rate_drop=0.3).fit(X, y)
    assert conversion.compile_predictor(fitted) is None
    check(fitted)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestRegressor, ExtraTreesRegressor])
def test_categorical_trees_are_not_read_as_numeric(kind):
    if "categorical_features" not in kind().get_params():
        pytest.skip("this scikit-learn has no categorical trees")
    few = {} if kind is DecisionTreeRegressor else {"n_estimators": 5}
    fitted = kind(categorical_features=[0], random_state=0, **few).fit(X, y)
    assert conversion.compile_predictor(fitted) is None
    check(fitted)


@pytest.mark.parametrize("booster", [passthrough, xgboost, catboost, lightgbm])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(None, make_pipeline("passthrough", model)),
        lambda model: GridSearchCV(model, {}, cv=2),
        lambda model: TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp),
        lambda model: VotingRegressor([("none", "drop"), ("first", model), ("second", Ridge())]),
    ],
    ids=["alone", "pipeline", "search", "target", "vote"],
)
def test_inputs_are_matched_by_name_through_any_wrapper(booster, wrap):
    check(wrap(booster()).fit(X, y))


@pytest.mark.parametrize("booster", [passthrough, xgboost, catboost, lightgbm])
def test_numbered_columns_are_no_names(booster):
    fitted = booster().fit(TABLE.to_numpy(), y)
    assert feature_names(fitted) is None
    check(fitted, TABLE.to_numpy())


def test_lightgbms_underscores_are_read_as_the_stated_formula():
    ratio = pd.DataFrame({"water / cement": TABLE.water / TABLE.cement})
    fitted = lightgbm().fit(ratio, y)
    models = adopted(fitted, inputs=["water / cement"])
    assert models.predict(TABLE).strength.tolist() == pytest.approx(fitted.predict(ratio))


@pytest.mark.parametrize("rows", [X, TABLE.to_numpy(object)], ids=["named", "unnamed"])
def test_catboost_gets_numbered_categories_as_integers(rows):
    fitted = catboost(cat_features=["plant" if rows is X else 2]).fit(rows, y)
    assert adopted(fitted).predict(TABLE).strength.tolist() == pytest.approx(fitted.predict(rows))


@pytest.mark.parametrize("given_to_fit", [False, True])
def test_catboost_gets_its_categories_as_text(given_to_fit):
    table, categories = TABLE.assign(plant=TABLE.plant.map("abcd".__getitem__)), {"cat_features": ["plant"]}
    fitted = catboost(**({} if given_to_fit else categories))
    fitted.fit(table[X.columns], y, **(categories if given_to_fit else {}))
    models = adopted(fitted, table, plants="abcd")
    assert models.predict(table).strength.tolist() == pytest.approx(fitted.predict(table[X.columns]))


@pytest.mark.parametrize(
    "booster",
    [
        lambda: xgboost(n_estimators=300, early_stopping_rounds=3),
        lambda: xgboost(n_estimators=300, callbacks=[EarlyStopping(3)]),
        lambda: catboost(early_stopping_rounds=3, use_best_model=True),
        lambda: lightgbm(early_stopping_round=3),
    ],
    ids=["xgboost", "callback", "catboost", "lightgbm"],
)
def test_early_stopped_boosters_get_bounds(booster):
    fitted = booster().fit(X[:45], y[:45], eval_set=[(X[45:], y[45:])])
    check(fitted)
    check(make_pipeline("passthrough", fitted))


def test_none_for_missing_means_nan():
    fitted = xgboost(missing=None).fit(X, y)
    expected = xgboost().fit(X, y).predict(X)
    for regressor in (fitted, make_pipeline("passthrough", fitted)):
        models = adopted(regressor)
        assert is_compiled(models)
        assert models.predict(TABLE).strength.tolist() == pytest.approx(expected, abs=1e-3)
    assert fitted.missing is None and conversion.compile_predictor(fitted) is not None


def test_a_frozen_step_is_kept_in_the_clones():
    check(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge()).fit(X, y))


@pytest.mark.parametrize("table", [TABLE.assign(strength=y), None], ids=["table", "probes"])
def test_a_compiled_form_that_disagrees_is_dropped(table, monkeypatch):
    fitted = Ridge().fit(X, y)
    assert is_compiled(mixopt.fit(problem(0.5), table, regressors={"strength": fitted}))
    exact = conversion.compile_predictor(fitted)
    monkeypatch.setitem(
        conversion._CONVERTERS, "Ridge", lambda _: replace(exact, intercept=exact.intercept + 0.02)
    )
    models = mixopt.fit(problem(0.5), table, regressors={"strength": fitted})
    assert not is_compiled(models)
    assert models.predict(TABLE).strength.tolist() == pytest.approx(fitted.predict(X))


@pytest.mark.parametrize(
    "regressor", [Ridge(), make_pipeline(PolynomialFeatures(), Ridge())], ids=["compiled", "called"]
)
def test_refitting_a_regressor_leaves_earlier_models_alone(regressor):
    models = adopted(regressor.fit(X, y))
    before = models.predict(TABLE)
    regressor.fit(X, 2 * y)
    assert models.predict(TABLE).equals(before)


class Locked:
    """It cannot be copied, and fails on much cement."""

    def __init__(self):
        self.lock = threading.Lock()

    def predict(self, rows):
        if rows[:, 0].max() > 500:
            raise RuntimeError("too rich")
        return rows[:, 0] / 2


def test_a_regressor_that_cannot_be_copied_is_used_and_its_limits_are_typed_errors(tmp_path):
    models = mixopt.fit(problem(0.5), regressors={"strength": Locked()})
    surrogate = models["strength"].surrogate
    assert not surrogate.has_bounds and surrogate.validation() is None
    assert models.predict(TABLE).strength.tolist() == (TABLE.cement / 2).tolist()
    with pytest.raises(ModelError, match="too rich"):
        models.predict(TABLE.assign(cement=600))
    with pytest.raises(ModelError, match="no bounds"):
        models.predict(TABLE, confidence=0.9)
    with pytest.raises(ModelError, match="cannot be cloned"):
        adopted(Locked())
    with pytest.raises(FileError, match="without pickle"):
        models.save(tmp_path / "models.zip")
