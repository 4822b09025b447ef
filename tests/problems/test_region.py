import numpy as np
import pytest
from cases import binder, concrete, problem, solve
from checker import faults
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from mixopt import InfeasibleError, MixoptError


def fillers(count, **entries):
    return {f"m{i}": {"kind": "filler", "range": [0, 100], **entries} for i in range(count)}


def terms(weights):
    return " + ".join(f"{weight} * m{i}" for i, weight in enumerate(weights))


@given(st.integers(0, 10**6), st.integers(2, 8), st.booleans())
def test_random_linear_problems_agree_with_scipy(seed, count, rounded):
    """Either the optimum, or a conflict with no limit to spare."""
    rng = np.random.default_rng(seed)
    rows, costs = rng.integers(1, 10, (5, count)), rng.integers(1, 10, count)
    totals = " + ".join(f"m{i}" for i in range(count))
    signs, bounds = rng.choice([1, -1], 5), (rows.mean(axis=1) + rng.uniform(-1, 1, 5)).round(3)
    bounds = (bounds + signs * 0.7).round(3)
    texts = [
        f"({terms(row)}) / ({totals}) {'<=' if sign > 0 else '>='} {bound}"
        for row, sign, bound in zip(rows, signs, bounds, strict=True)
    ]

    def oracle(kept):
        A = [
            sign * (row - bound)
            for row, sign, bound, text in zip(rows, signs, bounds, texts, strict=True)
            if text in kept
        ]
        return linprog(costs, A or None, [0] * len(A) or None, [np.ones(count)], [100])

    stated = {
        "basis": "mass",
        "minimize": terms(costs),
        "limits": [f"{totals} == 100", *texts],
        "materials": fillers(count),
        "search": {"round": rounded},
    }
    if (best := oracle(texts)).success:
        mixes = solve(stated, evaluations=1500).mixes
        assert not faults(stated, mixes)
        assert mixes[terms(costs)].item() == pytest.approx(best.fun, rel=2e-3 if rounded else 1e-6)
    else:
        with pytest.raises(InfeasibleError) as raised:
            solve(stated)
        conflict = set(raised.value.limits)
        assert not oracle(conflict).success
        assert all(oracle(conflict - {text}).success for text in conflict)


def test_a_conflict_with_the_data_and_the_volume_is_told_in_words():
    with pytest.raises(InfeasibleError, match=r"102 <= cement <= 540 \(range in the data\)") as raised:
        solve(concrete("linear", ["cement >= 600"]))
    assert raised.value.limits == ["cement >= 600", "102 <= cement <= 540"]
    with pytest.raises(InfeasibleError, match=r"volume \+ air == 1"):
        solve(concrete("linear", ["aggregate >= 2100", "water >= 200"]))


def test_an_unbounded_region_is_refused_by_material():
    with pytest.raises(MixoptError, match="nothing bounds lime"):
        solve(binder(extra={"lime": {"kind": "filler"}}))


def test_a_thin_region_is_found_at_once():
    stated = concrete("linear", ["0.4500 <= water / binder <= 0.4502", "0.2 <= slag / binder <= 0.2005"])
    assert not faults(stated, solve(stated, evaluations=1).mixes)


def test_two_inequalities_that_leave_one_value_hold_exactly():
    stated = {
        "basis": "mass",
        "maximize": "m0 * m1",
        "limits": ["m0 + m1 <= 100", "m0 + m1 >= 100"],
        "materials": fillers(2),
    }
    assert solve(stated).mixes.loc[0, ["m0", "m1"]].tolist() == [50, 50]


def test_many_stepped_materials_are_not_enumerated():
    total = " + ".join(fillers(30))
    stated = {
        "basis": "mass",
        "minimize": terms(range(1, 31)),
        "limits": [f"{total} == 1250"],
        "materials": fillers(30, step=5),
    }
    assert solve(stated).mixes.iloc[0, :30].tolist() == [100] * 12 + [50] + [0] * 17


def test_steps_that_rounding_cannot_reach_are_found_or_reported():
    stated = {"basis": "mass", "minimize": "m0", "materials": fillers(2, step=1)}
    mixes = solve(stated | {"limits": ["37 * m0 - 23 * m1 == 1"]}).mixes
    assert mixes.loc[0, ["m0", "m1"]].tolist() == [5, 8]
    with pytest.raises(InfeasibleError, match="m0 in steps of 1"):
        solve(stated | {"limits": ["2 * m0 - 2 * m1 == 1"]})


def test_a_bagged_material_may_sit_exactly_on_a_limit():
    stated = concrete("linear", ["binder >= 300"], {"cement": {"step": 25}}, maximize=[], minimize=["binder"])
    mixes = solve(stated).mixes
    assert mixes["binder"].item() == pytest.approx(300) and not faults(stated, mixes)


def test_a_region_of_one_point_is_that_point():
    stated = {
        "basis": "mass",
        "minimize": "m0",
        "limits": ["m0 == 40", "m1 / m0 == 0.5"],
        "materials": fillers(2),
    }
    assert solve(stated).mixes.loc[0, ["m0", "m1"]].tolist() == [40, 20]


def test_a_limit_with_a_signed_denominator_is_not_turned_round():
    stated = {"minimize": "a", "limits": ["a / b <= -2"], "conditions": {"a": [0, 10], "b": [-4, -1]}}
    assert solve(stated).mixes.loc[0, ["a", "b"]].tolist() == pytest.approx([2, -1], abs=0.011)
    with pytest.raises(MixoptError, match="denominator can be zero"):
        solve(stated | {"conditions": {"a": [0, 10], "b": [-4, 1]}})


def test_problems_have_no_state_that_an_edit_could_leave_stale():
    import mixopt

    edited = problem(binder())
    edited.limits.append("slag >= 30")
    assert mixopt.solve(edited, evaluations=1000).mixes["slag"].item() == 30
