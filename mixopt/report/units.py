"""How a problem's quantities are labelled, converted and rounded in SI or US units."""

import ast
import math
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mixopt.errors import ArgumentError
from mixopt.problems.chemistry import ANALYSIS, ELEMENTS
from mixopt.problems.formulas import syntax
from mixopt.problems.formulas.quantities import GROUPS
from mixopt.problems.problem import Problem
from mixopt.problems.spec.materials import KINDS
from mixopt.units import convert, find_unit, shown_in

SYSTEMS = ("SI", "US")
UNKNOWN = "\N{EN DASH}"
_MASSES = {*GROUPS, *KINDS, *ANALYSIS, "total_water", "na2o_equivalent", "oxide", "kind"}
_TYPESET = {"C": "°C", "F": "°F", "um": "µm"}
Powers = dict[str, float]  # of each unit in a formula's own


@dataclass(frozen=True)
class Scale:
    """From the problem's own unit to the one that is shown."""

    label: str = ""
    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return np.asarray(values, dtype=float) * self.factor + self.offset

    def titled(self, name: str) -> str:
        return f"{name} ({self.label})" if self.label else name


AS_STATED = Scale("as stated")


def own_system(problem: Problem) -> str:
    """The system that the problem is written in."""
    stated = {unit.name for name in problem.responses if (unit := find_unit(problem.unit(name)))}
    return "US" if stated & {"psi", "ksi"} or getattr(problem.standard, "units", "") == "US" else "SI"


class Units:
    """Call it on a formula for its Scale. With no system, units stay as the problem states them."""

    def __init__(self, problem: Problem, system: str | None = None) -> None:
        if system not in (*SYSTEMS, None):
            raise ArgumentError(f'units is "SI" or "US", not {system!r}')
        self.problem, self.system = problem, system
        self._of_text = cache(self._read)

    def __call__(self, formula: str) -> Scale:
        powers = self._of_text(formula)
        if powers is None:
            return AS_STATED
        scales = [(self._atom(unit), power) for unit, power in powers.items()]
        if [power for _, power in scales] == [1]:
            return scales[0][0]
        if any(scale.offset for scale, _ in scales):
            return AS_STATED
        above, below = (
            " · ".join(s.label + (f"^{abs(p):g}" if abs(p) != 1 else "") for s, p in scales if p * sign > 0)
            for sign in (1, -1)
        )
        label = f"{above} per {below}".strip() if below else above
        return Scale(label, math.prod(scale.factor**power for scale, power in scales))

    def stated(self, unit: str) -> Scale:
        shown = (self.system and shown_in(unit, self.system)) or unit
        label = _TYPESET.get(shown, shown).replace("3", "³") if find_unit(shown) else shown
        if shown == unit:
            return Scale(label)
        zero = convert(0.0, unit, shown)
        return Scale(label, convert(1.0, unit, shown) - zero, zero)

    def _atom(self, unit: str) -> Scale:
        by_volume, space = self.problem.basis == "volume", self.stated("m3")
        if unit == " co2":
            mass = self.stated("kg/m3" if by_volume else "kg")
            return Scale(f"{self.stated('kg').label} CO₂e" + f"/{space.label}" * by_volume, mass.factor)
        if unit == " volume":
            return Scale(f"{space.label}/{space.label}") if by_volume else space
        if unit in (" cost", " mol"):
            name = "currency" if unit == " cost" else "mol"
            return Scale(f"{name}/{space.label}", 1 / space.factor) if by_volume else Scale(name)
        return self.stated(unit)

    def _read(self, formula: str) -> Powers | None:
        """None where the formula's numbers carry units of their own, as in cement - 100."""
        if formula in self.problem.responses or formula in self.problem.variables:
            return self._named(formula)
        return self._powers(syntax.parse(formula))

    def _powers(self, node: ast.expr) -> Powers | None:
        match node:
            case ast.Constant(value=int() | float()) | ast.Call(func=ast.Name(id="chosen")):
                return {}
            case ast.Attribute(attr=key) | ast.Call(func=ast.Name(id="average"), args=[ast.Name(id=key), _]):
                return {"%": 1} if key in ANALYSIS else None
            case ast.UnaryOp(operand=inner) | ast.Call(func=ast.Name(id="mean" | "abs"), args=[inner]):
                return self._powers(inner)
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
                return self._common([left, right])
            case ast.Call(func=ast.Name(id="min" | "max"), args=terms):
                return self._common(terms)
            case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
                return self._product([(left, 1), (right, 1 if isinstance(op, ast.Mult) else -1)])
            case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int(power) | float(power))):
                return self._product([(left, power)])
            case ast.Call(func=ast.Name(id="sqrt"), args=[inner]):
                return self._product([(inner, 0.5)])
            case ast.Call(func=ast.Name(id="log" | "exp"), args=[inner]):
                return {} if self._powers(inner) == {} else None
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)):
                return self._named(name)
        return None

    def _named(self, name: str) -> Powers | None:
        problem = self.problem
        if name in problem.variables or name in problem.responses:
            return {unit: 1} if (unit := problem.unit(name)) else {}
        if name in problem.formulas:
            return self._of_text(problem.formulas[name])
        if name in _MASSES:
            return {"kg/m3" if problem.basis == "volume" else "parts": 1}
        if name in ("co2", "cost", "volume", "mol", *ELEMENTS):
            return {
                " mol" if name in ELEMENTS else f" {name}": 1
            }  # the space keeps them apart from users' units
        return {"na2o_dose": {"%": 1.0}, "silica_modulus": {}}.get(name)

    def _common(self, terms: list[ast.expr]) -> Powers | None:
        first, *others = map(self._powers, terms)
        return first if all(other == first for other in others) and self._scales_only(first) else None

    def _product(self, factors: list[tuple[ast.expr, float]]) -> Powers | None:
        total: Any = Counter()
        for node, exponent in factors:
            if (powers := self._powers(node)) is None or not self._scales_only(powers):
                return None
            total.update({unit: power * exponent for unit, power in powers.items()})
        return {unit: power for unit, power in total.items() if power}

    def _scales_only(self, powers: Powers | None) -> bool:
        """A sum or multiple of temperatures does not convert as a temperature does."""
        return not any(getattr(find_unit(unit), "base", "") == "C" for unit in powers or ())


def decimals(values: Any, digits: int = 4) -> int:
    """The places that give a typical one of these values this many significant digits."""
    sizes = np.abs(np.asarray(values, dtype=float)).ravel()
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 1e-12)])
    return min(max(digits - 1 - math.floor(math.log10(sizes[len(sizes) // 2])), 0), 8) if len(sizes) else 0


def written(values: Any, places: int | None = None, signed: bool = False) -> list[str]:
    """Numbers as text, all to the same places. One format call does a whole column, which is far quicker."""
    places = decimals(values) if places is None else places
    numbers = np.asarray(values, dtype=float).ravel()
    numbers = np.where(np.abs(numbers) < 0.5 * 10.0**-places, 0.0, numbers)
    text = f"%{'+' * signed}.{places}f " * len(numbers) % tuple(numbers.tolist())
    if signed:
        text = text.replace("+nan", "nan").replace(f"+{0:.{places}f} ", f"{0:.{places}f} ")
    return text.replace("-", "\N{MINUS SIGN}").replace("nan", UNKNOWN).split()


def brief(value: Any, digits: int = 4) -> str:
    """One value with no trailing zeros. Text passes through."""
    if not isinstance(value, float | np.floating | np.ndarray):
        return UNKNOWN if value is None else str(value)
    if 0 < abs(float(value)) < 1e-4:
        return f"{value:.2e}"
    (text,) = written(value, decimals(value, digits))
    return text.rstrip("0").rstrip(".") if "." in text else text
