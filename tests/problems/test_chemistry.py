import numpy as np
import pandas as pd
import pytest
from cases import FLY_ASH, SLAG, binder, problem, solve
from checker import faults
from hypothesis import given
from hypothesis import strategies as st

import mixopt
from mixopt import InfeasibleError, Material, MixoptError
from mixopt.units import convert

BANDS = ["1.28 <= Ca / Si <= 1.32", "0.98 <= Na / Al <= 1.02", "2.95 <= Si / Al <= 3.05"]
LIME_AND_SILICA = {
    "lime": {"kind": "scm", "range": [0, 60], "co2": 1.2, "oxides": {"CaO": 100}},
    "silica": {"kind": "silica_fume", "range": [0, 60], "co2": 0.014, "oxides": {"SiO2": 100}},
}


def test_the_published_ratios_of_three_pastes():
    mixes = pd.DataFrame({"fly_ash": [50, 30, 10], "slag": [50, 70, 90], "silicate": 8, "water": 41})
    ratios = mixopt.describe(problem(binder()), mixes)[["Ca / Si", "Si / Al", "Na / Al"]]
    published = [[0.573, 1.562, 0.230], [0.869, 1.667, 0.275], [1.246, 1.824, 0.342]]
    assert ratios.to_numpy() == pytest.approx(np.array(published), abs=0.004)


def test_the_nearest_mix_to_the_published_recommendation():
    with pytest.raises(InfeasibleError, match=r"misses 3 by 17\.3%") as raised:
        solve(binder("Ca / Si == 1.3", "Na / Al == 1", "Si / Al == 3"))
    assert raised.value.nearest == pytest.approx(
        {"fly_ash": 0, "slag": 100, "silicate": 24.08, "water": 41}, abs=0.02
    )


def test_lime_and_silica_reach_the_exact_ratios():
    stated = binder("Ca / Si == 1.3", "Na / Al == 1", "Si / Al == 3", "fly_ash == 0", extra=LIME_AND_SILICA)
    mix = solve(stated).mixes.iloc[0]
    assert mix[["slag", "silicate", "lime", "silica"]].tolist() == pytest.approx(
        [100, 20.53, 16.48, 10.80], abs=0.05
    )


def test_reachable_bands_give_the_linear_programs_optimum():
    stated = binder(*BANDS, extra=LIME_AND_SILICA)
    mixes = solve(stated).mixes
    assert mixes["co2"].tolist() == pytest.approx([47.73], rel=0.002)
    assert not faults(stated, mixes)


def test_check_gives_each_ratios_reach():
    reach = mixopt.check(problem(binder("Ca / Si >= 1"))).set_index("quantity")
    slag_alone = (SLAG["CaO"] / 56.077) / (SLAG["SiO2"] / 60.084)
    assert reach.loc["Ca / Si", ["least", "most", "most_alone"]].tolist() == pytest.approx(
        [1, slag_alone, slag_alone], rel=1e-4
    )
    with pytest.raises(InfeasibleError, match=r"(?s)nearest mix.*Ca / Si from .* to 1\.719"):
        mixopt.check(problem(binder(*BANDS)))


@pytest.mark.parametrize(("molarity", "percent"), [(8, 25.1), (10, 30.1), (12, 34.8), (14, 39.3), (16, 43.7)])
def test_naoh_molarity(molarity, percent):
    assert Material(kind="activator", compound="NaOH", molarity=molarity).solid_percent() == pytest.approx(
        percent, abs=0.06
    )


def test_activators_as_laboratories_state_them():
    def analysis(**stated):
        return Material(kind="activator", **stated).analysis()

    assert analysis(compound="NaOH") == pytest.approx({"Na2O": 77.48, "H2O": 22.52}, abs=0.005)
    assert analysis(compound="KOH", solids=50)["K2O"] == pytest.approx(50 * 94.196 / 112.21, abs=0.01)
    by_mass = analysis(compound="sodium_silicate", mass_modulus=2, solids=44.1)
    assert by_mass == pytest.approx({"SiO2": 29.4, "Na2O": 14.7, "H2O": 55.9})
    assert analysis(compound="sodium_silicate", modulus=2 * 1.032, solids=44.1) == pytest.approx(
        by_mass, abs=0.01
    )


WATERGLASS = {"compound": "sodium_silicate", "modulus": 3.3, "solids": 38}
NAOH = {"compound": "NaOH", "molarity": 14}


@given(st.floats(2, 6), st.floats(0, 1.6), st.floats(0.45, 0.6))
def test_masses_to_weigh_give_back_their_dose_modulus_and_water(dose, modulus, water):
    masses = mixopt.activator_masses(400, dose, modulus, water, WATERGLASS, NAOH)
    materials = {
        "slag": {"kind": "slag", "oxides": SLAG},
        "silicate": {"kind": "activator", **WATERGLASS},
        "hydroxide": {"kind": "activator", **NAOH},
        "water": {"kind": "water"},
    }
    mix = mixopt.describe(problem({"basis": "mass", "materials": materials}), {"slag": 400, **masses}).iloc[0]
    assert mix[["na2o_dose", "silica_modulus", "total_water / binder"]].tolist() == pytest.approx(
        [dose, modulus, water], abs=1e-7
    )


def test_activators_that_cannot_make_the_recipe():
    with pytest.raises(MixoptError, match="modulus of 4 is out of reach"):
        mixopt.activator_masses(400, 5, 4, 0.9, WATERGLASS)
    with pytest.raises(MixoptError, match="activators alone"):
        mixopt.activator_masses(400, 8, 2, 0.3, WATERGLASS)


def test_alkalis_count_in_the_paste_and_in_aggregates_only_on_request():
    materials = {
        "cement": {"kind": "cement", "oxides": {"Na2O": 0.2, "K2O": 0.7}},
        "glass": {"kind": "fine_aggregate", "oxides": {"Na2O": 9.0, "SiO2": 74.0}},
    }
    stated = {"basis": "mass", "materials": materials, "formulas": {"in_glass": "oxide(Na2O, aggregate)"}}
    mix = mixopt.describe(problem(stated), {"cement": 400, "glass": 100}).iloc[0]
    assert mix[["na2o_equivalent", "in_glass"]].tolist() == pytest.approx([4 * (0.2 + 0.658 * 0.7), 9])


@pytest.mark.parametrize(
    ("material", "limit", "cause"),
    [
        ({"oxides": {"SiO2": 90, "CaO": 45}}, "Ca / Si >= 1", "far above 100%"),
        ({"oxides": {name: share / 100 for name, share in FLY_ASH.items()}}, "Ca / Si >= 1", "not fractions"),
        ({"oxides": {"Si02": 50}}, "Ca / Si >= 1", "did you mean 'SiO2'"),
        ({}, "Ca / Si >= 1", "needs the oxides"),
        ({}, "slag / tuff >= 2", "denominator can be zero"),
        ({}, "cost <= 10", "needs the cost"),
        ({}, "volume(tuff) <= 10", "needs the density"),
        ({"kind": "activator", "oxides": {"SiO2": 29.4, "Na2O": 14.7}}, "Ca / Si >= 1", "H2O = 55.9"),
        ({"kind": "activator", "compound": "KOH", "molarity": 10}, "Ca / Si >= 1", "density"),
    ],
)
def test_bad_chemistry_names_the_material(material, limit, cause):
    stated = binder(limit, extra={"tuff": {"kind": "scm", "range": [0, 10], "co2": 0.1} | material})
    stated["materials"]["silicate"]["cost"] = 1
    with pytest.raises(MixoptError, match=cause) as raised:
        solve(stated)
    assert "tuff" in str(raised.value) and not isinstance(raised.value, InfeasibleError)


def test_unit_factors():
    assert convert(1, "lb/yd³", "kg/m^3") == pytest.approx(0.59327642, abs=1e-8)
    assert convert(1, "psi", "N/mm2") == pytest.approx(0.006894757, abs=1e-9)
    assert convert(1, "fl oz/cwt", "mL/100 kg") == pytest.approx(65.19847, abs=1e-5)
    assert convert(212, "°F", "C") == pytest.approx(100)
