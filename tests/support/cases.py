"""Problems that many tests start from."""

import tomllib
from pathlib import Path

import pandas as pd

import mixopt

EXAMPLES = Path(mixopt.__file__).parent / "examples"
YEH = pd.read_csv(EXAMPLES / "concrete.csv")
PLAIN = {"confidence": 0.5, "stay_near_data": False}

# Analyses, mass %, from a published study of the elemental design of alkali-activated fly ash and slag.
FLY_ASH = {"SiO2": 52.1, "Al2O3": 34.3, "Fe2O3": 5.42, "CaO": 2.77, "MgO": 0.49, "SO3": 1.45}
SLAG = {"SiO2": 28.04, "Al2O3": 14.33, "Fe2O3": 0.88, "CaO": 44.99, "MgO": 5.086, "SO3": 3.15}


def concrete(model="xgboost", limits=(), materials=None, response=None, **changes):
    """The embedded example as a dict, with a model that trains quickly and these further limits."""
    stated = tomllib.loads((EXAMPLES / "concrete.toml").read_text())
    stated["data"]["file"] = str(EXAMPLES / "concrete.csv")
    stated["responses"]["strength"] |= {"model": model, **(response or {})}
    stated["limits"] += limits
    for name, entries in (materials or {}).items():
        stated["materials"][name] = stated["materials"].get(name, {}) | entries
    return stated | changes


def binder(*limits, extra=None, **changes):
    """Fly ash, slag, silicate powder and water, by mass, with no data."""
    materials = {
        "fly_ash": {"kind": "fly_ash", "range": [0, 100], "co2": 0.01, "oxides": FLY_ASH},
        "slag": {"kind": "slag", "range": [0, 100], "co2": 0.08, "oxides": SLAG},
        "silicate": {
            "kind": "activator",
            "range": [0, 60],
            "co2": 1.1,
            "oxides": {"SiO2": 57.58, "Na2O": 42.42},
        },
        "water": {"kind": "water", "range": [0, 100], "co2": 0.0003},
    }
    limits = ["fly_ash + slag == 100", "water / binder == 0.41", *limits]
    return {
        "basis": "mass",
        "minimize": ["co2"],
        "limits": limits,
        "materials": materials | (extra or {}),
    } | changes


def problem(stated):
    return mixopt.Problem.model_validate(stated)


def solve(stated, models=None, evaluations=6000, **options):
    return mixopt.solve(problem(stated), models, evaluations=evaluations, **options)
