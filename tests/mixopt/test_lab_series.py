"""Small synthetic tables, shaped as laboratories' own series are."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import mixopt
from mixopt import MixoptError
from mixopt.data.loading import read_results
from mixopt.fitting.inputs import ModelInputs

KINDS = {"cement": "cement", "slag": "slag", "water": "water", "sp": "admixture"}
KINDS |= {"gravel": "coarse_aggregate", "sand": "fine_aggregate"}
MATERIALS = {name: {"kind": kind} for name, kind in KINDS.items()}
LINEAR = {"model": "linear"}


def problem(**changes):
    stated = {"minimize": ["co2"], "limits": ["strength >= 35"], "materials": MATERIALS}
    return mixopt.Problem.model_validate(
        stated | {"conditions": {"age": 28}, "responses": {"strength": LINEAR}} | changes
    )


def solve(stated, table, **options):
    return mixopt.solve(stated, mixopt.fit(stated, table, **options), evaluations=3000)


def replacement_series(sand=720):
    """Slag replaces cement at one binder content, with all else the same."""
    slag = np.linspace(0, 210, 15)
    fixed = {"water": 180, "sp": 2, "gravel": 1120, "sand": sand, "age": 28}
    return pd.DataFrame(
        {"cement": 400 - slag, "slag": slag, **fixed, "strength": 47 - slag / 20 + np.sin(slag) / 2}
    )


def history(count=40):
    rng = np.random.default_rng(0)
    ranges = {
        "cement": (200, 420),
        "slag": (0, 120),
        "water": (150, 200),
        "sp": (0, 6),
        "gravel": (950, 1080),
    }
    table = pd.DataFrame({name: rng.uniform(*ends, count) for name, ends in ranges.items()})
    table["sand"] = 2650 * (0.98 - (table / [3150, 2900, 1000, 1100, 2650]).sum(axis=1))
    slump = 100 + 2 * (table.water - 175) + rng.normal(0, 5, count)
    table = pd.concat([table.assign(age=7, slump=slump), table.assign(age=28)], ignore_index=True)
    gain = table.age / (4 + 0.85 * table.age)
    strength = 24 * ((table.cement + 0.7 * table.slag) / table.water - 0.5) * gain
    return table.assign(strength=strength + rng.normal(0, 1, len(table)))


@pytest.mark.parametrize("sand", [590, 650, 720, 900])
def test_a_series_keeps_its_binder_content_whatever_volume_it_fills(sand):
    stated = problem()
    models = mixopt.fit(stated, replacement_series(sand))
    mixes = mixopt.solve(stated, models, evaluations=3000).mixes
    assert (mixes.water / (mixes.cement + mixes.slag)).item() == pytest.approx(0.45, abs=0.01)
    assert mixes.slag.item() > 100
    assert models.predict(mixes).strength.item() == pytest.approx(mixes.strength.item())


def test_one_aggregate_replacing_another_leaves_no_room_to_close_the_volume():
    table = replacement_series().assign(recycled=np.linspace(0, 1120, 15), gravel=np.linspace(1120, 0, 15))
    stated = problem(materials=MATERIALS | {"recycled": {"kind": "coarse_aggregate"}})
    assert any("15 of 15 rows fill" in note for note in mixopt.fit(stated, table).notes)


def test_a_series_by_mass_keeps_its_binder_content():
    mix = solve(problem(basis="mass"), replacement_series()).mixes.iloc[0]
    assert mix.cement + mix.slag == pytest.approx(400, rel=0.011)


def test_a_dose_that_followed_the_binder_still_does():
    table = history().assign(sp=lambda rows: 0.01 * (rows.cement + rows.slag))
    mix = solve(problem(minimize=["sp"]), table).mixes.iloc[0]
    assert mix.sp / (mix.cement + mix.slag) == pytest.approx(0.01, rel=0.011)


def test_scaling_does_not_hide_a_constant_column():
    stated = problem(materials=MATERIALS | {"sp": {"kind": "admixture", "range": [0, 8]}})
    with pytest.raises(MixoptError, match="sp is constant in the data"):
        solve(stated, replacement_series(900))


def test_slump_written_beside_the_first_age_holds_for_the_mix():
    stated = problem(
        limits=["strength >= 35", "75 <= slump <= 125"], responses={"strength": LINEAR, "slump": LINEAR}
    )
    assert 75 <= 100 + 2 * (solve(stated, history()).mixes.water.item() - 175) <= 125


def test_slump_that_is_followed_over_time_keeps_its_time():
    table = history().assign(slump=lambda rows: rows.water - rows.age)
    models = mixopt.fit(problem(limits=[], responses={"slump": LINEAR}), table)
    assert "age" in models["slump"].inputs


@pytest.mark.parametrize(
    "changes",
    [{"limits": ["strength(age=7) >= 30"]}, {"conditions": {"age": 7}}, {"conditions": {"age": 90}}],
)
def test_a_model_without_age_is_not_asked_for_another_age(changes):
    stated = problem(responses={"strength": LINEAR | {"inputs": ["water / binder"]}}, **changes)
    with pytest.raises(MixoptError, match="age is not among"):
        solve(stated, history())


def test_a_regressor_in_other_units_is_refused():
    table = history()
    in_psi = LinearRegression().fit(table[[*KINDS, "age"]], 145 * table.strength)
    with pytest.raises(MixoptError, match="other units"):
        solve(problem(), table, regressors={"strength": in_psi})


def test_the_age_at_test_is_told_from_days_of_curing():
    assert problem(conditions={"curing_days": 7, "test_age": 28}).age == "test_age"


@pytest.mark.parametrize("name", ["mix", "row", "strength_age7"])
def test_a_material_cannot_take_the_name_of_a_column_of_the_results(name):
    with pytest.raises(MixoptError, match="choose another"):
        problem(materials=MATERIALS | {name: {"kind": "filler"}}, limits=["strength(age=7) >= 20"])


def test_a_problem_without_materials_has_a_report(tmp_path):
    conditions = {"cement": {}, "water": {}, "age": 28}
    stated = problem(minimize=[], maximize=["strength"], materials={}, conditions=conditions)
    stated.data.ignore = ["slag"]
    assert all(path.stat().st_size for path in solve(stated, history()).save(tmp_path, xlsx=True))


def test_a_constant_amount_between_two_steps_takes_the_nearer():
    assert solve(problem(), history().assign(sp=2.373)).mixes.sp.item() == 2.37


@pytest.mark.parametrize("call", [mixopt.fit, mixopt.check, lambda path: mixopt.describe(path, {})])
def test_a_path_in_place_of_a_problem_is_refused(call):
    with pytest.raises(MixoptError, match="expected a Problem"):
        call("concrete.toml")


def test_the_ranges_that_scaling_gave_a_series_can_be_stated():
    tested = mixopt.fit(problem(), replacement_series()).tested
    ends = [np.floor(tested.gravel.min()), np.ceil(tested.gravel.max())]
    stated = problem(materials=MATERIALS | {"gravel": {"kind": "coarse_aggregate", "range": ends}})
    assert ends[0] <= solve(stated, replacement_series()).mixes.gravel.item() <= ends[1]


def test_a_mistyped_header_of_a_recorded_ratio_is_refused():
    table = history().assign(wb=lambda rows: rows.water / (rows.cement + rows.slag))
    with pytest.raises(MixoptError, match="no column for 'water / binder'"):
        mixopt.fit(problem(data={"columns": {"water / binder": "w_to_b"}}), table)


def test_materials_that_no_model_sees_are_named():
    stated = problem(responses={"strength": LINEAR | {"inputs": ["water / binder", "age"]}})
    assert any("depends on sp, gravel, sand" in note for note in solve(stated, history()).notes)


@pytest.mark.parametrize("limit", ["slag >= 30 %", "10% <= slag + sp <= 30%"])
def test_a_mass_cannot_be_compared_with_a_percent(limit):
    with pytest.raises(MixoptError, match="what it is a percent of"):
        problem(limits=[limit])
    problem(limits=["slag / binder >= 30 %", "slag >= 30 % * binder", "volume(sand) >= 20 %"])


def test_the_rounding_of_a_constant_dose_is_not_an_input():
    table = history().assign(sp=lambda rows: (0.01 * (rows.cement + rows.slag)).round(2))
    names = ModelInputs(problem(), read_results(problem(), table), "strength").samples("auto").names
    assert "sp / binder" not in names
    assert "slag / binder" in names


@pytest.mark.parametrize("name", ["cs28", "y"])
def test_added_air_is_refused_whatever_the_strength_is_called(name):
    stated = problem(air=0.06, limits=[f"{name} >= 35"], responses={name: LINEAR})
    with pytest.raises(MixoptError, match="air is 6"):
        solve(stated, history().rename(columns={"strength": name}))


def test_a_mistyped_label_in_a_limit_is_refused():
    conditions = {"age": 28, "curing": {"choices": ["water", "steam"]}}
    with pytest.raises(MixoptError, match="never 'stem'; did you mean 'steam'"):
        solve(
            problem(conditions=conditions, limits=["chosen(curing, 'stem') == 0"]),
            history().assign(curing=["water", "steam"] * 40),
        )


def test_each_rows_oxides_are_percent():
    with pytest.raises(MixoptError, match="not fractions"):
        mixopt.fit(problem(data={"columns": {"slag.SiO2": "silica"}}), history().assign(silica=0.35))
