"""Checks returned mixes against a problem file's limits with plain arithmetic. It imports nothing from mixopt."""

import ast
import csv
import operator
import tomllib
from pathlib import Path

BINDERS = {"cement", "fly_ash", "slag", "silica_fume", "scm"}
AGGREGATES = {"fine_aggregate", "coarse_aggregate"}
DENSITIES = {
    "cement": 3150, "slag": 2900, "fly_ash": 2300, "water": 1000, "admixture": 1100,
    "fine_aggregate": 2650, "coarse_aggregate": 2650,
}  # fmt: skip
ELEMENTS = {
    "Ca": ("CaO", 56.077),
    "Si": ("SiO2", 60.084),
    "Al": ("Al2O3", 101.961 / 2),
    "Na": ("Na2O", 61.979 / 2),
}
ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def value(node, names):
    if isinstance(node, ast.BinOp):
        return ARITHMETIC[type(node.op)](value(node.left, names), value(node.right, names))
    return node.value if isinstance(node, ast.Constant) else names[node.id]


def faults(problem, mixes, folder=Path()):
    """What is wrong with these mixes, for a problem given as a file or as a dict. Responses must be lower limits."""
    if isinstance(problem, Path):
        problem, folder = tomllib.loads(problem.read_text()), problem.parent
    table = []
    if "file" in problem.get("data", {}):
        with (folder / problem["data"]["file"]).open() as file:
            table = list(csv.DictReader(file))
    ranges = {
        name: material.get("range")
        or ([f(float(row[name]) for row in table) for f in (min, max)] if table else [0, 1e9])
        for name, material in problem["materials"].items()
    }
    rows = mixes.to_dict("records")
    assert rows
    return [
        f"mix {number}: {fault}" for number, mix in enumerate(rows) for fault in _faults(problem, ranges, mix)
    ]


def _faults(problem, ranges, mix):
    materials, by_volume = problem["materials"], problem.get("basis", "volume") == "volume"
    names = mix | {name: mix.get(f"{name}_low") for name in problem.get("responses", {})}
    names["binder"] = sum(mix[name] for name, each in materials.items() if each["kind"] in BINDERS)
    names["aggregate"] = sum(mix[name] for name, each in materials.items() if each["kind"] in AGGREGATES)
    for element, (oxide, mass) in ELEMENTS.items():
        names[element] = (
            sum(mix[name] * each.get("oxides", {}).get(oxide, 0) for name, each in materials.items()) / mass
        )
    for limit in problem.get("limits", []):
        tree = ast.parse(limit, mode="eval").body
        sides = [value(side, names) for side in (tree.left, *tree.comparators)]
        slack = 1e-4 if ELEMENTS.keys() & set(limit.split()) else 0  # our molar masses have fewer digits
        for sign, left, right in zip(tree.ops, sides, sides[1:], strict=False):
            over = {
                ast.LtE: left - right,
                ast.GtE: right - left,
                ast.Eq: abs(left - right) - 1e-3 * abs(right),
            }
            if not over[type(sign)] <= slack * abs(right) + ("/" not in limit) * 1e-10:
                yield f"{limit}: {left} against {right}"
    for name, material in materials.items():
        if not ranges[name][0] <= mix[name] <= ranges[name][1]:
            yield f"{name} = {mix[name]} is outside {ranges[name]}"
        step = material.get("step", 0.1 if by_volume and material["kind"] != "admixture" else 0.01)
        if (
            problem.get("search", {}).get("round", True)
            and abs(mix[name] / step - round(mix[name] / step)) > 1e-6
        ):
            yield f"{name} = {mix[name]} is not a multiple of {step}"
    if by_volume:
        volume = sum(
            mix[name] / (each.get("density") or DENSITIES[each["kind"]]) for name, each in materials.items()
        )
        if abs(volume + problem.get("air", 0.02) - 1) > 1e-3:
            yield f"it fills {volume} m3 before air"
