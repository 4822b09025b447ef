import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import mixopt
from mixopt.benchmarks.suites.proof import capped_race, textbook
from mixopt.certify.proof import certify, check_certifiable
from mixopt.search.task import prepare

NAMES = ["cement", "slag", "water"]
# Every mix of the tiny problems: synthetic amounts in whole parts.
GRID = pd.DataFrame(itertools.product(range(5, 21), range(16), range(4, 16)), columns=NAMES, dtype=float)
LIMITS = ["cement + slag <= 24.5", "0.31 <= water / (cement + slag) <= 0.71"]
INSIDE = GRID.query(" and ".join(LIMITS))
PLAIN = {"confidence": 0.5, "stay_near_data": False}
REGRESSORS = {
    "boosting": lambda: GradientBoostingRegressor(n_estimators=40, max_depth=3, random_state=0),
    "extra trees": lambda: ExtraTreesRegressor(8, random_state=0),
    "log link": lambda: HistGradientBoostingRegressor(loss="poisson", max_iter=15, min_samples_leaf=3),
    "xgboost": lambda: XGBRegressor(n_estimators=20, max_depth=3, n_jobs=1),
    "scaled": lambda: make_pipeline(StandardScaler(), ExtraTreesRegressor(5, random_state=0)),
}


def tiny(limits=(), **changes):
    ranges = {"cement": [5, 20], "slag": [0, 15], "water": [4, 15]}
    costs = {"cement": 3.1, "slag": 1.7, "water": 0.2}
    materials = {
        name: {"kind": name, "range": ranges[name], "step": 1, "cost": costs[name]} for name in NAMES
    }
    stated = {"basis": "mass", "limits": [*LIMITS, *limits], "materials": materials, "search": PLAIN}
    return mixopt.Problem.model_validate(stated | {"responses": {"strength": {}}} | changes)


def rough(seed, rows=150):
    """Synthetic results that are mostly noise, so that the trees have many peaks."""
    rng = np.random.default_rng(seed)
    table = GRID.sample(rows, random_state=seed).reset_index(drop=True)
    return table.assign(strength=20 + table["cement"] + rng.uniform(0, 30, rows))


def trained(kind, seed, column="strength"):
    table = rough(seed)
    return REGRESSORS[kind]().fit(table[NAMES], table[column])


def from_a_poor_start(result, mixes):
    """The result as if the search had returned the first of these mixes."""
    return replace(result, mixes=mixes[:1], recommended=0)


def quick(problem, models):
    return mixopt.solve(problem, models, evaluations=1500)


@settings(max_examples=18)
@given(st.sampled_from(list(REGRESSORS)), st.sampled_from(["maximize", "minimize"]), st.integers(0, 999))
def test_the_bound_is_the_best_of_all_mixes(kind, sense, seed):
    regressor = trained(kind, seed)
    predicted = regressor.predict(INSIDE)
    order = np.argsort(predicted if sense == "maximize" else -predicted)
    result = from_a_poor_start(
        quick(tiny(**{sense: ["strength"]}), {"strength": regressor}), INSIDE.iloc[order]
    )
    certificate = certify(result)
    assert certificate["closed"] and not certificate["relaxed"]
    assert certificate["bound"] == pytest.approx(predicted[order[-1]], rel=1e-5)
    assert certificate["found"] == pytest.approx(predicted[order[0]], rel=1e-5)
    better = pd.DataFrame([certificate["better_mix"]])[NAMES]
    assert len(better.merge(INSIDE)) == 1
    assert regressor.predict(better)[0] == predicted[order[-1]]
    assert "better mix" in certificate["statement"]


@settings(max_examples=12)
@given(st.sampled_from(list(REGRESSORS)), st.integers(0, 999))
def test_the_least_cost_under_limits_on_two_responses(kind, seed):
    models = {"strength": trained(kind, seed), "slump": trained("boosting", seed + 1)}
    mixes = INSIDE.assign(**{name: model.predict(INSIDE) for name, model in models.items()})
    strong = float(mixes["strength"].quantile(0.7)) + 1e-3
    low, high = mixes["slump"][mixes["strength"] >= strong].quantile([0.3, 0.7]) + np.array([-1e-3, 1e-3])
    limits = [f"strength >= {strong}", f"{low} <= slump <= {high}"]
    mixes = mixes.query(" and ".join(limits)).eval("cost = 3.1 * cement + 1.7 * slag + 0.2 * water")
    problem = tiny(limits, minimize=["cost"], responses={"strength": {}, "slump": {}})
    certificate = certify(from_a_poor_start(quick(problem, models), mixes.nlargest(1, "cost")))
    assert certificate["closed"]
    assert mixes["cost"].min() * (1 - 1.01e-4) <= certificate["bound"] <= mixes["cost"].min()
    assert certificate["better_mix"]["cost"] == pytest.approx(mixes["cost"].min())


def test_other_goals_are_held_at_the_recommended_mix():
    regressor = trained("boosting", 3)
    result = quick(tiny(maximize=["strength"], minimize=["cement"]), {"strength": regressor})
    certificate = certify(from_a_poor_start(result, INSIDE.query("cement == 9")))
    assert certificate["held"] == ["cement <= 9"]
    assert certificate["bound"] == pytest.approx(regressor.predict(INSIDE.query("cement <= 9")).max())


def test_ratios_as_inputs_and_categories():
    def inputs(mixes):
        return np.column_stack(
            [mixes.eval("water / (cement + slag)"), mixes.eval("cement + slag"), mixes["slag"], mixes["mill"]]
        )

    table = rough(5).assign(mill=np.arange(150) % 2 * 3)
    regressor = REGRESSORS["extra trees"]().fit(inputs(table), table["strength"])
    response = {"inputs": ["water / binder", "binder", "slag", "mill"]}
    problem = tiny(
        maximize=["strength"], conditions={"mill": {"choices": [3, 0]}}, responses={"strength": response}
    )
    mixes = pd.concat([INSIDE.assign(mill=0), INSIDE.assign(mill=3)])
    certificate = certify(from_a_poor_start(quick(problem, {"strength": regressor}), mixes))
    assert certificate["closed"]
    assert certificate["bound"] == pytest.approx(regressor.predict(inputs(mixes)).max())


def test_an_equality_keeps_the_play_that_rounding_has():
    regressor = trained("extra trees", 8)
    problem = tiny(["cement + 1.001 * slag == 20"], maximize=["strength"])
    mixes = INSIDE.query("abs(cement + 1.001 * slag - 20) <= 0.018")
    certificate = certify(from_a_poor_start(quick(problem, {"strength": regressor}), mixes))
    assert certificate["bound"] == pytest.approx(regressor.predict(mixes).max())


@pytest.fixture(scope="module")
def aged():
    """Our own trees, on synthetic results that are highest at the earliest age: the wrapper must lift the others."""
    table = pd.concat([rough(1, 40).assign(age=age) for age in (7, 28, 90)], ignore_index=True)
    table["strength"] += np.random.default_rng(0).uniform(0, 10, 120) + 10 * (table["age"] == 7)
    response = {"model": "gradient_boosting", "settings": {"n_estimators": 30, "learning_rate": 0.2}}
    stated = tiny(conditions={"age": 28}, responses={"strength": response}).to_dict()
    return stated, mixopt.fit(mixopt.Problem.model_validate(stated), table)


@pytest.mark.parametrize(
    ("sense", "age", "exact"),
    [("maximize", 28, True), ("maximize", 14, False), ("maximize", 3, False), ("minimize", 28, False)],
)
def test_the_bound_covers_a_strength_that_is_made_to_rise_with_age(aged, sense, age, exact):
    stated, models = aged
    problem = mixopt.Problem.model_validate(stated | {sense: ["strength"], "conditions": {"age": age}})
    certificate = certify(quick(problem, models))
    predicted = models.predict(INSIDE.assign(age=age))["strength"]
    assert (
        certificate["bound"] >= predicted.max()
        if sense == "maximize"
        else certificate["bound"] <= predicted.min()
    )
    assert bool(certificate["relaxed"]) != exact
    if exact:
        assert certificate["bound"] == pytest.approx(predicted.max())


def test_under_the_default_safeguards_it_says_what_it_leaves_out(aged, tmp_path):
    stated, models = aged
    result = quick(mixopt.Problem.model_validate(stated | {"maximize": ["strength"], "search": {}}), models)
    certificate = certify(result)
    assert certificate["bound"] >= certificate["found"] == pytest.approx(result.mixes["strength"][0])
    for words in ("not on the concrete", "in place of its cautious bound", "far from the tested ones"):
        assert words in certificate["statement"]
    (tmp_path / "result.json").write_text(result.to_json())
    assert (
        mixopt.load_result(tmp_path).certificate == json.loads(json.dumps(certificate)) == result.certificate
    )


def test_a_proof_that_is_cut_short_still_bounds():
    result = capped_race(300)
    short, full = certify(result, 1e-9), certify(result)
    assert full["closed"] and not short["closed"] and "Time ran out" in short["statement"]
    assert full["bound"] < short["bound"] < np.inf


def test_the_mixed_integer_model_agrees():
    result = capped_race(25)
    posed = mixopt.to_pymoo(result.problem, result.models)
    poor = from_a_poor_start(result, posed.mixes(posed.polytope.sample(1, np.random.default_rng(0))))
    certificate = certify(poor)
    assert certificate["bound"] == pytest.approx(textbook(result, 60)["bound"], rel=1e-6)
    assert certificate["better_mix"]["strength"] == pytest.approx(certificate["bound"])


@pytest.mark.parametrize("seed", range(3))
def test_on_small_ensembles_the_default_search_is_within_a_thousandth_of_the_optimum(seed):
    certificate = certify(capped_race(100, seed))
    assert certificate["closed"] and certificate["gap"] <= 1e-3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maximize": ["strength"], "limits": ["cement * slag <= 90"]}, "cement \\* slag <= 90"),
        ({"maximize": ["strength / cement"]}, "strength / cement"),
        ({"minimize": ["cement * water"]}, "cement \\* water"),
        (
            {
                "maximize": ["strength"],
                "responses": {"strength": {"inputs": ["log(cement)", "slag", "water"]}},
            },
            "log",
        ),
    ],
)
def test_what_cannot_be_proved_is_refused_before_the_search(changes, message):
    table = rough(0)
    regressor = REGRESSORS["extra trees"]().fit(table[NAMES].to_numpy(), table["strength"])
    with pytest.raises(mixopt.MixoptError, match=message):
        check_certifiable(prepare(tiny(**changes), {"strength": regressor}, 0))


def test_other_models_and_bad_time_limits_are_refused():
    table = rough(0)
    result = quick(
        tiny(maximize=["strength"]), {"strength": LinearRegression().fit(table[NAMES], table["strength"])}
    )
    with pytest.raises(mixopt.MixoptError, match="needs a tree model"):
        certify(result)
    with pytest.raises(mixopt.MixoptError, match="above zero"):
        certify(result, 0)
