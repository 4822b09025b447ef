"""Synthetic mix tables of any size, for timing only. They say nothing of accuracy on real concrete."""

from typing import Any

import numpy as np
import pandas as pd

from mixopt.problems.problem import Problem

GOALS = {
    1: {"minimize": ["co2"]},
    2: {"maximize": ["strength"], "minimize": ["co2"]},
    3: {"maximize": ["strength"], "minimize": ["co2", "cost"]},
}
CURING = {"water": 1.0, "air": 0.9, "steam": 1.05}


def synthetic_materials(count: int) -> dict[str, dict[str, Any]]:
    """Cement, water and sand, with additions, admixtures and aggregates in turn between them."""
    rng = np.random.default_rng(count)
    materials: dict[str, dict[str, Any]] = {
        "cement": {"kind": "cement", "density": 3150.0},
        "water": {"kind": "water"},
    }
    for number in range(count - 3):
        kind = ("scm", "coarse_aggregate", "admixture", "scm")[number % 4]
        materials[f"{kind}_{number}"] = {"kind": kind}
        if kind == "scm":
            figures = rng.uniform((2200, 0.01, 0.03), (2950, 0.35, 0.4)).round(3).tolist()
            materials[f"{kind}_{number}"] |= dict(zip(("density", "co2", "cost"), figures, strict=True))
    return materials | {"sand": {"kind": "fine_aggregate"}}


def synthetic_table(count: int, rows: int) -> pd.DataFrame:
    """Mixes that fill 1 m3, with a strength that follows water / effective binder, some interactions, and noise."""
    rng, materials = np.random.default_rng(0), synthetic_materials(count)
    problem = Problem.model_validate({"materials": materials})
    table = pd.DataFrame({"cement": rng.uniform(180, 480, rows), "water": rng.uniform(140, 210, rows)})
    effective, bonus = table["cement"].to_numpy().copy(), np.zeros(rows)
    for kind, (least, most) in {
        "scm": (0, 240),
        "coarse_aggregate": (750, 1050),
        "admixture": (0, 9),
    }.items():
        names = [name for name, material in materials.items() if material["kind"] == kind]
        for name in names:
            share = rng.random(rows)
            table[name] = (least + (most - least) * share) / len(names)
            bonus += rng.uniform(-4, 4) * np.sin(3 * share + table["water"] / 40) / np.sqrt(len(names))
            effective += rng.uniform(0.2, 1.1) * table[name].to_numpy() * (kind == "scm")
    filled = sum(table[name] / (problem.materials[name].factor("density") or 0) for name in table)
    table["sand"] = (0.98 - filled) * 2650
    table["curing"] = rng.choice(list(CURING), rows)
    strength = (130 * np.exp(-2.3 * table["water"] / effective) + bonus) * table["curing"].map(CURING)
    return table.assign(strength=np.maximum(strength + rng.normal(0, 2.5, rows), 1)).round(2)


def synthetic_problem(
    count: int, model: str, goals: int = 2, least: float | None = None, stepped: bool = False
) -> Problem:
    """With curing as a searched category, every safeguard on, and on request cement in 5 kg steps."""
    materials = synthetic_materials(count)
    materials["cement"] |= {"step": 5} if stepped else {}
    return Problem.model_validate({
        **GOALS[goals],
        "limits": ["0.30 <= water / binder <= 0.65", *([f"strength >= {least:.1f}"] if least else [])],
        "materials": materials,
        "conditions": {"curing": {"choices": list(CURING)}},
        "responses": {"strength": {"model": model}},
    })  # fmt: skip
