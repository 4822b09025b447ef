"""Inputs that the default model gains from, written in the formula language.

None depends on age: the model treats time itself, and a mix must stay one site at all its ages. Denominators
carry a little binder, so that a mix without cement, aggregate or activator still has a value.
"""

from mixopt.problems.problem import Problem
from mixopt.problems.spec.materials import BINDER

# Rough worth of a kilogram against one of cement. The model corrects these through the shares.
EFFICIENCY = {"cement": 1.0, "slag": 0.7, "fly_ash": 0.35, "silica_fume": 2.0, "scm": 0.5}
WATER_SAVED = 10  # kg, by one kg of a water reducer
BINDER_DENSITY = 3  # against water's


def derived_inputs(problem: Problem, own: list[str]) -> list[str]:
    """Formulas to offer beside the response's `own` varying inputs. Those that a table cannot give are dropped."""
    kinds: set[str] = {material.kind for material in problem.materials.values()}
    if not kinds & set(BINDER):
        return []
    binders = [name for name, material in problem.materials.items() if material.kind in BINDER]
    formulas = ["binder"] if problem.basis == "volume" else []  # a total of parts means nothing
    formulas += [*_shares(problem, binders), *_water(problem, kinds)]
    dosed = [name for name in own if name in problem.materials]
    formulas += [
        f"{name} / binder" for name in dosed if problem.materials[name].kind in ("admixture", "filler")
    ]
    if "fine_aggregate" in kinds:
        formulas.append("kind(fine_aggregate) / binder")
        if "coarse_aggregate" in kinds:
            formulas.append("kind(fine_aggregate) / (aggregate + 0.01 * binder)")
    if "activator" in kinds:
        formulas += _activation(problem)
    return [*formulas, "Ca / (Si + Al)", "Al / (Si + Al)"]


def _shares(problem: Problem, binders: list[str]) -> list[str]:
    if len(binders) < 2:
        return []
    # The first tenth of cement does far more than the last.
    return [
        f"log({name} / binder + 0.05)" if problem.materials[name].kind == "cement" else f"{name} / binder"
        for name in binders
    ]


def _water(problem: Problem, kinds: set[str]) -> list[str]:
    activators = [material for material in problem.materials.values() if material.kind == "activator"]
    if not activators and "water" not in kinds:
        return []
    analysed = all(material.analysis() is not None for material in activators)
    water = "total_water" if analysed else "(kind(water) + kind(activator))"
    formulas = [f"{water} / binder", f"binder / {BINDER_DENSITY} + {water}"]
    present = [kind for kind in BINDER if kind in kinds]
    if len(present) > 1:
        effective = " + ".join(f"{EFFICIENCY[kind]} * kind({kind})" for kind in present)
        formulas.append(f"{water} / ({effective})")
    if kinds & {"cement", "slag"} and kinds & {"fly_ash", "silica_fume", "scm"}:  # what sets without lime
        formulas.append(f"{water} / (kind(cement) + kind(slag) + 0.1 * binder)")
    if "admixture" in kinds:
        formulas.append(f"{water} + {WATER_SAVED} * kind(admixture)")
    return formulas


def _activation(problem: Problem) -> list[str]:
    activators = [name for name, material in problem.materials.items() if material.kind == "activator"]
    alkali = "mol(Na2O, kind(activator)) + mol(K2O, kind(activator))"
    return [
        "kind(activator) / binder",
        *(f"{name} / (kind(activator) + 0.001 * binder)" for name in activators[1:]),
        f"({alkali}) / binder",
        f"mol(SiO2, kind(activator)) / ({alkali} + 0.00001 * binder)",
        f"({alkali}) / (total_water + 0.01 * binder)",
        "(Na + K) / (Si + Al)",
    ]
