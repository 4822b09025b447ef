import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixopt
from mixopt.cli.commands.design import command
from mixopt.planning.classical import two_levels
from mixopt.planning.experiments import METHODS

CONCRETE = """
minimize = ["cement"]
limits = [
  "0.35 <= water / binder <= 0.6",
  "0.35 <= sand / aggregate <= 0.5",
  "strength >= 30",
  "strength(age=7) >= 15",
]
[data]
file = "plan.csv"
[materials]
cement = { kind = "cement", range = [220, 420], density = 3150, step = 5 }
slag = { kind = "slag", range = [0, 150], density = 2900 }
water = { kind = "water", range = [150, 200], density = 1000 }
sand = { kind = "fine_aggregate", density = 2650 }
gravel = { kind = "coarse_aggregate", density = 2700 }
[conditions]
age = 28
curing = { choices = ["wet", "sealed"] }
[responses]
strength = { unit = "MPa", model = "linear" }
"""


@pytest.fixture
def concrete(tmp_path):
    (tmp_path / "problem.toml").write_text(CONCRETE)
    return mixopt.load(tmp_path / "problem.toml")


def ternary(*limits, **changes):
    materials = {
        "cement": {"kind": "cement", "range": [60, 100]},
        "slag": {"kind": "scm", "range": [0, 20]},
        "ash": {"kind": "scm", "range": [0, 20]},
    }
    stated = {"basis": "mass", "limits": ["binder == 100", *limits], "materials": materials}
    return mixopt.Problem.model_validate(stated | changes)


def cube(count):
    return mixopt.Problem.model_validate({"conditions": {f"x{i}": [-1, 1] for i in range(count)}})


def pairs(plan):
    return set(zip(plan["slag"], plan["ash"], strict=True))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_distinct_weighable_mixes_inside_the_limits(concrete, method):
    plan = mixopt.design(concrete, method)
    volume = plan.eval("cement / 3150 + slag / 2900 + water / 1000 + sand / 2650 + gravel / 2700") + 0.02
    assert np.abs(volume - 1).max() <= 1e-3
    assert plan.eval("0.35 <= water / (cement + slag) <= 0.6 and 0.35 <= sand / (sand + gravel) <= 0.5").all()
    assert plan.eval("220 <= cement <= 420 and 0 <= slag <= 150 and 150 <= water <= 200").all()
    assert (plan["cement"] % 5 == 0).all()
    assert plan["sand"].equals(plan["sand"].round(1))
    assert plan["strength"].isna().all()
    assert plan.groupby("run")["age"].apply(list).tolist() == [[7, 28]] * plan["run"].max()
    assert not plan.duplicated(concrete.variables).any()
    assert plan["curing"].value_counts(normalize=True).between(0.3, 0.7).tolist() == [True, True]
    assert plan["cement"].nunique() > 1 and plan["water"].nunique() > 1


def test_the_classical_plans_of_a_ternary_blend_are_the_textbook_ones():
    corners = {(0, 0), (0, 20), (20, 0), (20, 20), (10, 10)}
    assert pairs(mixopt.design(ternary(), "factorial")) == corners
    composite = mixopt.design(ternary(), "central-composite")
    assert pairs(composite) == set(itertools.product((0, 10, 20), repeat=2))
    assert composite.eval("cement + slag + ash == 100").all()


def test_the_best_nine_runs_for_a_quadratic_on_a_square_are_its_three_level_factorial():
    assert pairs(mixopt.design(ternary(), "d_optimal", 9)) == set(itertools.product((0, 10, 20), repeat=2))


def test_the_box_is_the_largest_that_fits_under_a_slanted_limit():
    plan = mixopt.design(ternary("slag + 2 * ash <= 20"), "factorial")
    assert plan["slag"].max() * plan["ash"].max() == pytest.approx(10 * 5, rel=0.01)


def test_a_space_filling_plan_lies_further_apart_than_random_ones():
    def least_gap(points):
        return np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(len(points), 1)].min()

    plan = mixopt.design(cube(3), runs=20).drop(columns="run").to_numpy()
    random = np.random.default_rng(0).uniform(-1, 1, (200, 20, 3))
    assert least_gap(plan) > max(map(least_gap, random))
    assert np.diff(np.sort(plan, axis=0), axis=0).max() < 0.35


@pytest.mark.parametrize(
    ("k", "bits", "resolution"), [(4, 3, 4), (5, 4, 5), (7, 3, 3), (8, 6, 5), (16, 5, 4)]
)
def test_fractions_have_the_resolution_of_the_published_tables(k, bits, resolution):
    signs, reached = two_levels(k, bits)
    words = (each for size in range(1, 7) for each in itertools.combinations(range(k), size))
    assert reached == resolution == len(next(word for word in words if signs[:, word].prod(axis=1).sum()))


def test_thirty_factors_need_no_more_than_64_orthogonal_corners():
    plan = mixopt.design(cube(30), "factorial")
    signs = plan.drop(columns="run").to_numpy()
    assert np.array_equal(signs.T @ signs, 64 * np.eye(30))
    assert "confused with each other" in " ".join(plan.attrs["notes"])
    assert len(mixopt.design(cube(30), "central_composite")) == 64 + 60 + 1
    assert len(mixopt.design(cube(7), "factorial", runs=12)) == 8 + 1


@pytest.mark.parametrize("method", METHODS)
def test_a_non_linear_limit_holds(method):
    plan = mixopt.design(ternary("slag * ash <= 100"), method)
    assert len(plan) >= 5 and (plan["slag"] * plan["ash"]).max() <= 100 + 1e-9


def test_a_non_linear_equality_is_followed_but_holds_no_box():
    plan = mixopt.design(ternary("slag * ash == 50"), runs=8)
    assert (plan["slag"] * plan["ash"]).to_numpy() == pytest.approx(50, rel=1e-3)
    assert np.ptp(plan["slag"]) > 12
    with pytest.raises(mixopt.MixoptError, match="space_filling"):
        mixopt.design(ternary("slag * ash == 50"), "factorial")


def test_a_searched_age_is_tested_on_every_mix_and_other_conditions_are_factors():
    plan = mixopt.design(ternary(conditions={"age": [7, 91], "temperature": [20, 60]}), "factorial")
    assert plan.groupby("run")["age"].apply(list).tolist() == [[7, 25, 91]] * 9
    assert set(plan["temperature"]) == {20, 40, 60}


def test_the_seed_fixes_the_order():
    first, again, other = (mixopt.design(ternary(), "central_composite", seed=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other) and pairs(first) == pairs(other)


def test_open_ranges_come_from_the_table_where_there_is_one():
    problem = mixopt.example("concrete")
    plan, table = mixopt.design(problem), pd.read_csv(problem.data.file)
    for name in problem.materials:
        assert plan[name].between(table[name].min(), table[name].max()).all()


@settings(max_examples=12)
@given(st.sampled_from(METHODS), st.integers(8, 38), st.sampled_from([0.01, 0.5, 2]), st.integers(0, 99))
def test_limits_and_steps_hold_for_any_cap(method, cap, step, seed):
    stated = ternary(f"slag + ash <= {cap}").to_dict()
    stated["materials"]["slag"]["step"] = step
    plan = mixopt.design(mixopt.Problem.model_validate(stated), method, seed=seed)
    assert plan.eval(f"slag + ash <= {cap} + 1e-9 and abs(cement + slag + ash - 100) <= 0.1").all()
    assert np.allclose(plan["slag"] / step, np.rint(plan["slag"] / step))
    assert len(pairs(plan)) == len(plan) >= 5


def test_the_written_plan_can_be_filled_in_and_solved_and_is_never_overwritten(concrete, tmp_path):
    out = tmp_path / "plan.csv"
    command(tmp_path / "problem.toml", out=out)
    assert out.read_text().splitlines()[1].endswith(",")
    sheet = pd.read_csv(out)
    truth = "0.1 * cement + 0.05 * slag - 0.2 * water + 0.5 * age + 25"
    noise = np.random.default_rng(0).normal(0, 0.2, len(sheet))
    sheet.assign(strength=sheet.eval(truth) + noise).to_csv(out, index=False)
    mixes = mixopt.solve(concrete).mixes
    assert mixes["strength"].to_numpy() == pytest.approx(mixes.eval(truth).to_numpy(), abs=1)

    filled = out.read_bytes()
    with pytest.raises(mixopt.MixoptError, match="already exists"):
        command(tmp_path / "problem.toml", out=out)
    assert out.read_bytes() == filled


def test_a_table_with_no_results_yet_is_no_obstacle(concrete, tmp_path):
    expected = mixopt.design(concrete, "factorial")
    (tmp_path / "plan.csv").write_text(",".join(expected.columns) + "\n")
    assert mixopt.design(concrete, "factorial").equals(expected)


def test_categories_alone_can_be_planned():
    problem = mixopt.Problem.model_validate(
        {"conditions": {name: {"choices": ["a", "b", "c"]} for name in "xy"}}
    )
    for method in METHODS:
        assert len(mixopt.design(problem, method).drop_duplicates(["x", "y"])) == 9


def test_a_material_that_only_the_volume_bounds_is_refused(concrete):
    concrete.materials["slag"].range = concrete.materials["water"].range = None
    concrete.search.castable = False
    with pytest.raises(mixopt.MixoptError, match="slag, water"):
        mixopt.design(concrete)


@pytest.mark.parametrize(
    ("limits", "arguments", "message"),
    [
        ([], {"method": "factorail"}, "did you mean 'factorial'"),
        ([], {"runs": 10**6}, "from 2 to 500"),
        ([], {"method": "central_composite", "runs": 5}, "at least 9 mixes"),
        (["slag == 5", "ash == 5"], {}, "only one mix"),
        (["slag + ash <= 0.02"], {"runs": 50}, "only \\d+ distinct mixes"),
        (["slag * ash >= 500"], {}, "slag \\* ash >= 500"),
        (["slag >= 30"], {}, "slag >= 30"),
    ],
)
def test_what_cannot_be_planned_is_explained(limits, arguments, message):
    with pytest.raises(mixopt.MixoptError, match=message):
        mixopt.design(ternary(*limits), **arguments)
