"""A result as a report speaks of it: the name, unit and rounding of each column."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mixopt.fitting.forecaster import with_bounds
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.formulas.requirements import read_goals, readings_in, stated_limits
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem
from mixopt.report.charts import PerMix
from mixopt.report.curves import AgeCurve, age_curves
from mixopt.report.reference import Reference, find_reference
from mixopt.report.tested import Tested, tested_mixes
from mixopt.report.units import UNKNOWN, Scale, Units, brief, decimals, written
from mixopt.report.validation import HeldOut, held_out
from mixopt.surrogates.arrays import Floats

if TYPE_CHECKING:
    from mixopt.results.result import Result

NAMES = {
    "co2": "CO₂",
    "total_water / binder": "total water / binder",
    "Ca / Si": "Ca / Si, molar",
    "Si / Al": "Si / Al, molar",
    "Na / Al": "Na / Al, molar",
    "silica_modulus": "silica modulus, molar",
    "na2o_dose": "Na₂O dose",
    "na2o_equivalent": "Na₂O equivalent",
}


def spoken(name: str) -> str:
    """A name without its underscores. Formulas stay as they were written."""
    return NAMES.get(name) or (name.replace("_", " ") if name.isidentifier() else name)


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def without_folder(problem: Problem, words: str) -> str:
    """Reports are passed on, and the data's folder may name a person or a client."""
    file = problem.data.file
    return words if file is None else words.replace(str(file), file.name)


class Subject:
    """What a report needs beyond the result's own tables, worked out once for both unit systems."""

    def __init__(self, result: "Result") -> None:
        self.result, self.problem = result, result.problem
        self.task = task = result.solution.task if result.has_models else None
        self.columns: dict[str, Any] = {str(name): each.to_numpy() for name, each in result.mixes.items()}
        self.count = len(result.mixes)
        if task is None:
            vocabulary = Vocabulary(self.problem)
            self.goals, self.limits = read_goals(vocabulary), stated_limits(vocabulary)
        else:
            self.goals, self.limits = task.goals, task.limits
        self.used = readings_in(self.goals, self.limits)
        every = with_bounds([*map(Reading, self.problem.responses), *self.used])
        self.readings = {each.label: each for each in every if each.label in self.columns}
        self.predictions = [each for each in self.readings.values() if not each.side]

    @property
    def notes(self) -> list[str]:
        return [without_folder(self.problem, note) for note in self.result.notes]

    def is_known(self, column: str) -> bool:
        return column in self.columns and bool(np.isfinite(self.columns[column].astype(float)).any())

    def formula(self, column: str) -> str:
        """One that has the column's unit."""
        return self.readings[column].response if column in self.readings else column

    def has_bounds(self, reading: Reading) -> bool:
        return self.problem.confidence(reading.response) > 0.5

    def spread(self, reading: Reading) -> list[Floats]:
        """The prediction, and its lower and upper bounds on a single test."""
        return [self.columns[each.label] for each in with_bounds([reading.plain])]

    @cached_property
    def amounts(self) -> Floats:
        """(mixes, materials)"""
        return (
            np.array([self.columns[name] for name in self.problem.materials], float).reshape(-1, self.count).T
        )

    def by_material(self, factor: str) -> Floats:
        """(mixes, materials) of co2 or cost; NaN where the factor is unknown."""
        return self.amounts * np.array(
            [each.factor(factor) for each in self.problem.materials.values()], float
        )

    @cached_property
    def plain_goals(self) -> dict[str, Floats]:
        """By column, the goals that hold a response, at its prediction in place of its bound."""
        compute = self.result.solution.assessment.compute
        return {
            goal.column: compute([ex.substitute(goal.value, {each: each.plain for each in uncertain})])[:, 0]
            for goal in self.goals
            if (uncertain := ex.readings(goal.value))
        }

    @cached_property
    def tested(self) -> Tested | None:
        return tested_mixes(self.task) if self.task else None

    @cached_property
    def reference(self) -> Reference | None:
        return find_reference(self.task, self.columns, self.tested) if self.task else None

    @cached_property
    def curves(self) -> list[AgeCurve]:
        return age_curves(self.task, self.result.solution.values) if self.task else []

    @cached_property
    def held_out(self) -> dict[str, HeldOut]:
        return held_out(self.task.models) if self.task else {}


class View:
    """The subject in one unit system. A `column` is one of the result's mixes, or any formula."""

    def __init__(self, subject: Subject, system: str) -> None:
        self.subject, self.result, self.system = subject, subject.result, system
        self.problem: Problem = subject.problem
        self.units = Units(self.problem, system)
        self._places: dict[str, int] = {}

    def scale(self, column: str) -> Scale:
        return self.units(self.subject.formula(column))

    def name(self, column: str) -> str:
        """Such as: strength at 28 days, 90% lower bound."""
        if (reading := self.subject.readings.get(column)) is None:
            return spoken(column)
        at, age = dict(reading.at), self.problem.age
        when = at.pop(age, self.problem.conditions[age].fixed) if age else None
        words = spoken(reading.response)
        inputs = " ".join(self.result.record["models"][reading.response]["inputs"])
        # A slump has no age, though the problem has one.
        if when is not None and (
            age in re.findall(r"\w+", inputs) or self.problem.is_strength(reading.response)
        ):
            words += f" at {self._condition(str(age), when)}"
        words += "".join(f", {spoken(name)} {self._condition(name, value)}" for name, value in at.items())
        if reading.side and self.subject.has_bounds(reading):
            words += f", {self.bound(reading)}"
        return words

    def bound(self, reading: Reading) -> str:
        side = "lower" if reading.side < 0 else "upper"
        return f"{self.confidence(reading.response)} {side} bound" + " on the mean" * reading.of_mean

    def confidence(self, response: str) -> str:
        return f"{100 * self.problem.confidence(response):g}%"

    def _condition(self, name: str, value: float | str) -> str:
        scale = self.units(name)
        return value if isinstance(value, str) else f"{brief(scale(value))} {scale.label}".strip()

    def title(self, column: str) -> str:
        return self.scale(column).titled(capital(self.name(column)))

    def places(self, column: str) -> int:
        if column not in self._places:
            self._places[column] = self._find_places(column)
        return self._places[column]

    def _find_places(self, column: str) -> int:
        subject, scale = self.subject, self.scale(column)
        if (reading := subject.readings.get(column)) is not None:
            return decimals(scale(subject.columns[reading.plain.label]), 3)
        values = subject.columns[column].astype(float)
        if column not in self.problem.variables:
            return decimals(scale(values))
        # A recipe is printed as exactly as it was designed, so that what is weighed is what was checked.
        least = column in self.problem.materials
        exact = [n for n in range(least, 7) if np.abs(values - values.round(n)).max() < 1e-9]
        return exact[0] if exact else decimals(scale(values), 5)

    def texts(self, column: str, values: Any = None) -> list[str]:
        """The column's own values, or others of its kind, converted and rounded."""
        values = self.subject.columns.get(column) if values is None else values
        if getattr(self.problem.conditions.get(column), "is_text", False):
            return [UNKNOWN if label is None or label != label else str(label) for label in values]
        if column not in self.subject.columns:
            return written(self.scale(column)(values))
        return written(self.scale(column)(values), self.places(column))

    def cell(self, column: str, values: Any = None) -> PerMix:
        return PerMix(self.texts(column, values))
