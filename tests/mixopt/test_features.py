"""The default model's derived inputs."""

import numpy as np
import pandas as pd
import pytest

from mixopt import Problem
from mixopt.data.loading import read_results
from mixopt.fitting.features import derived_inputs
from mixopt.fitting.inputs import ModelInputs

ASH = {"kind": "fly_ash", "oxides": {"SiO2": 55, "Al2O3": 30, "CaO": 5, "Fe2O3": 6}}
SLAG = {"kind": "slag", "oxides": {"SiO2": 33, "Al2O3": 14, "CaO": 42, "MgO": 7}}
LYE = {"kind": "activator", "compound": "NaOH", "solids": 30}
GLASS = {"kind": "activator", "compound": "sodium_silicate", "modulus": 2, "solids": 45}


def derived(materials, zero=()):
    """The derived columns, by formula, and the synthetic table that they come from."""
    materials = {name: {"kind": it} if isinstance(it, str) else it for name, it in materials.items()}
    problem = Problem.model_validate(
        {"basis": "mass", "materials": materials, "conditions": {"age": 28}, "responses": {"strength": {}}}
    )
    names = [*materials, "age", "strength"]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(20, 90, (12, len(names))), columns=names)
    frame.loc[0, list(zero)] = 0.0
    samples = ModelInputs(problem, read_results(problem, frame), "strength").samples()
    assert samples.names[len(materials)] == "age"
    return dict(list(zip(samples.names, samples.X.T, strict=True))[len(materials) + 1 :]), frame


def offers(columns, expected):
    return any(np.allclose(column, expected, rtol=2e-3) for column in columns.values())


def test_kinds_decide_and_names_do_not():
    columns, rows = derived({"p": "cement", "q": "silica_fume", "r": "water", "s": "admixture"})
    assert offers(columns, rows.r / (rows.p + rows.q))
    assert offers(columns, rows.r / (rows.p + 2 * rows.q))
    assert offers(columns, rows.s / (rows.p + rows.q))
    assert not any("age" in formula for formula in columns)


def test_activated_binders_count_the_activators_water_and_alkali():
    columns, rows = derived({"ash": ASH, "ggbs": SLAG, "lye": LYE})
    binder = rows.ash + rows.ggbs
    assert offers(columns, rows.lye * (0.7 + 0.3 * 0.2252) / binder)
    silicon = (55 * rows.ash + 33 * rows.ggbs) / 60.08
    aluminium = 2 * (30 * rows.ash + 14 * rows.ggbs) / 101.96
    assert offers(columns, (5 * rows.ash + 42 * rows.ggbs) / 56.08 / (silicon + aluminium))
    assert offers(columns, 30 * rows.lye / 40.0 / (silicon + aluminium))


def test_activators_without_an_analysis_count_as_liquid():
    columns, rows = derived({"ash": "fly_ash", "a": "activator", "b": "activator", "w": "water"})
    assert offers(columns, (rows.a + rows.b + rows.w) / rows.ash)


@pytest.mark.parametrize("zero", [["opc"], ["lye", "glass"], ["sand", "stone"]])
def test_a_mix_without_some_materials_loses_no_input(zero):
    materials = {"opc": "cement", "ash": ASH, "lye": LYE, "glass": GLASS, "w": "water"}
    materials |= {"sand": "fine_aggregate", "stone": "coarse_aggregate"}
    assert derived(materials, zero)[0].keys() == derived(materials)[0].keys()


def test_without_a_binder_there_are_none():
    problem = Problem.model_validate({"conditions": {"x": {}}, "responses": {"strength": {}}})
    assert derived_inputs(problem, ["x"]) == []
