"""Explanations of models whose truth is known, on synthetic tables."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import mixopt
from mixopt.cli.app import main

PROBLEM = """
basis = "mass"
[data]
file = "tests.csv"
[materials]
cement = { kind = "cement" }
slag = { kind = "slag" }
water = { kind = "water" }
[conditions]
age = 28
curing = { choices = ["moist", "steam", "open air"] }
[responses]
strength = { unit = "MPa", model = "linear" }
"""
CURING = {"moist": 0.0, "steam": 6.0, "open air": -3.0}
SLOPES = {"cement": 0.5, "slag": 0.1, "water": -0.6, "age": 0.2}
MIX = {"cement": 80, "slag": 20, "water": 45, "curing": "steam"}


def truth(frame):
    return 30 + frame[list(SLOPES)] @ pd.Series(SLOPES) + frame["curing"].map(CURING)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    recipes = pd.DataFrame(
        rng.uniform([40, 0, 35], [100, 50, 55], (30, 3)), columns=["cement", "slag", "water"]
    )
    frame = recipes.assign(curing=list(CURING) * 10).merge(pd.DataFrame({"age": [7, 28]}), how="cross")
    return frame.assign(strength=truth(frame) + rng.uniform(-0.1, 0.1, 60))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, table):
    path = tmp_path_factory.mktemp("explain")
    (path / "problem.toml").write_text(PROBLEM)
    table.to_csv(path / "tests.csv", index=False)
    return path


@pytest.fixture
def problem(folder):
    return mixopt.load(folder / "problem.toml")


def with_response(problem, **settings):
    return mixopt.Problem.model_validate(problem.to_dict() | {"responses": {"strength": settings}})


def test_a_linear_truth_is_recovered_by_every_method(problem, table):
    found = mixopt.explain(problem, mix=MIX, pair=("water", "curing"))["strength"]
    mix = MIX | {"age": 28}
    expected = {name: slope * (mix[name] - table[name].mean()) for name, slope in SLOPES.items()}
    shap = found.mix.set_index("input")
    assert shap["shap"].to_dict() == pytest.approx(expected | {"curing": 5.0}, abs=0.1)
    assert shap.loc["curing", "value"] == "steam"
    assert found.base + shap["shap"].sum() == pytest.approx(found.predicted)
    assert found.predicted == pytest.approx(truth(pd.DataFrame([mix])).item(), abs=0.1)

    change = pd.Series({name: abs(s) * np.ptp(table[name]) for name, s in SLOPES.items()} | {"curing": 9})
    shares = found.importance.set_index("input")["sweep_share"]
    assert shares.to_dict() == pytest.approx((change / change.sum()).to_dict(), abs=0.005)
    assert shares.index[0] == "cement"

    grid = found.pair.assign(cement=80, slag=20, age=28)
    assert set(grid["curing"]) == set(CURING)
    assert grid["strength"].to_numpy() == pytest.approx(truth(grid).to_numpy(), abs=0.15)
    r = found.correlations.set_index(["first", "second"])["r"]
    assert r["water", "strength"] == pytest.approx(np.corrcoef(table["water"], table["strength"])[0, 1])
    assert found.suspects.empty
    assert found.anova.statistics["r2"] > 0.999


def test_derived_features_are_credited_to_the_users_inputs(problem, table):
    problem = with_response(problem, model="auto")
    models = mixopt.fit(problem, table)
    assert models["strength"].surrogate.samples.derived > 0
    found = mixopt.explain(problem, models, row=5)["strength"]
    assert set(found.importance["input"]) == {*SLOPES, "curing"}
    totals = found.shap.groupby("row", sort=False)["shap"].sum() + found.base
    assert totals.to_numpy() == pytest.approx(models.predict(table)["strength"].to_numpy())
    assert found.predicted == pytest.approx(totals["5"])


def test_stated_inputs_are_explained_as_stated(problem):
    problem = with_response(problem, model="ann", inputs=["water/binder", "curing"], settings={"hidden": 2})
    found = mixopt.explain(problem, mix=MIX)["strength"]
    assert found.mix.set_index("input")["value"].to_dict() == {"water / binder": 0.45, "curing": "steam"}
    weights = found.connection_weights.set_index("input").loc["water / binder"]
    assert weights["min"] < weights["mean"] < weights["max"] < 0


def test_blends_without_binder_still_add_up(problem, table):
    either = table.assign(cement=table["cement"] * (table.index % 4 < 2), slag=60.0 * (table.index % 4 >= 2))
    features = pd.DataFrame({"water / binder": either["water"] / (either["cement"] + either["slag"])})
    regressor = LinearRegression().fit(features, either["strength"])
    models = mixopt.fit(problem, either, regressors={"strength": regressor})
    found = mixopt.explain(problem, models)["strength"]
    totals = found.shap.groupby("row", sort=False)["shap"].sum() + found.base
    assert totals.to_numpy() == pytest.approx(regressor.predict(features))


def test_a_mistyped_result_is_flagged_by_its_row_and_kept(problem, table):
    typo = table.copy()
    typo.loc[3, "strength"], typo.loc[11, "strength"] = np.nan, table["strength"][11] - 30
    problem = problem.model_copy(deep=True)
    problem.data.keep = [11]
    models = mixopt.fit(problem, typo)
    suspects = mixopt.explain(problem, models)["strength"].suspects
    assert suspects["row"][0] == "11"
    assert suspects["measured"][0] == typo["strength"][11]
    assert "earlier age" in suspects["reason"][0]
    assert models.accuracy["rows"][0] == 59


def test_added_air_is_shown_beside_the_models_inputs():
    stated = mixopt.example("concrete").to_dict()
    responses = {"strength": {"model": "linear", "air_loss": 0.05}}
    problem = mixopt.Problem.model_validate(stated | {"air": 0.06, "responses": responses})
    models = mixopt.fit(problem)
    mix = models.tested.iloc[[0]]
    found = mixopt.explain(problem, models, mix=mix)["strength"]
    assert found.predicted == pytest.approx(models.predict(mix)["strength"].item())
    assert found.base + found.mix["shap"].sum() == pytest.approx(found.predicted)
    assert found.mix.set_index("input").loc["added air", "shap"] == pytest.approx(-0.25 * found.predicted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"response": "strenght"}, "no response 'strenght'"),
        ({"row": 999}, "no rows labelled 999"),
        ({"mix": MIX | {"curing": "oven"}}, "never tested"),
        ({"mix": {"cement": 80, "curing": "steam"}}, "no column for 'slag'"),
        ({"mix": pd.DataFrame([MIX, MIX])}, "holds 2 mixes"),
        ({"pair": ("water", "sand")}, "'sand' is not an input"),
        ({"pair": ("water", "water")}, "two different inputs"),
    ],
)
def test_bad_requests_are_refused(problem, arguments, message):
    with pytest.raises(mixopt.MixoptError, match=message):
        mixopt.explain(problem, **arguments)


def test_the_command_prints_tables_and_json_and_writes_files(folder, monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["mixopt", "explain", "problem.toml", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == status
        return capsys.readouterr()

    monkeypatch.chdir(folder)
    text = run("--row", "4", "--pair", "curing", "cement", "--out", "out").out
    for heading in ("Importance", "This mix", "open air -> ", "Analysis of variance", "Real: strength ="):
        assert heading in text
    printed = json.loads(run("--json", "--mix", "cement=80,slag=20,water=45,curing=steam").out)
    explained = printed["responses"]["strength"]
    assert explained["predicted"] == pytest.approx(56.6, abs=0.1)
    written = pd.read_csv(folder / "out" / "strength-importance.csv")
    pd.testing.assert_frame_equal(written, pd.DataFrame(explained["importance"]))
    assert run("--mix", "tests.csv", "--row", "4", "--json").out == run("--row", "4", "--json").out
    assert "'aeg' is not a material or condition" in run("--mix", "cement=80,aeg=7", status=2).err
