"""Test results made ready for training: scaled, checked, grouped by mix and turned into model inputs."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixopt.data import checks
from mixopt.data.recipes import mix_numbers
from mixopt.errors import DataError, MixoptError
from mixopt.fitting.features import derived_inputs
from mixopt.fitting.mix_table import VOLUME_TOLERANCE, MixTable, Source, read_mixes
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas import syntax
from mixopt.problems.problem import Problem
from mixopt.surrogates.arrays import Floats, Ints, varies
from mixopt.surrogates.samples import Samples

MODELS_WITH_DERIVED_INPUTS = ("auto", "gaussian_process")
ROUNDING = 0.02  # a ratio that was held constant still varies by this share, as its amounts are rounded


@dataclass(frozen=True)
class Observations:
    table: MixTable
    per_cubic_metre: bool  # its rows were scaled to 1 m3 where they were far from it
    volume_tolerance: float = VOLUME_TOLERANCE  # how far
    unvaried: tuple[str, ...] = ()  # materials with one amount in every row, before scaling

    @property
    def problem(self) -> Problem:
        return self.table.problem

    @cached_property
    def mixes(self) -> Ints:
        """Each row's mix."""
        problem, table = self.problem, self.table
        names = [name for name in table.columns if name not in problem.responses and name != problem.age]
        recipes = table.stack(names)
        for position, name in enumerate(names):
            if name in table.labels:  # categories are equal or far apart
                recipes[:, position] = np.unique(recipes[:, position], return_inverse=True)[1]
        by_kilogram = [self.per_cubic_metre and name in problem.materials for name in names]
        return mix_numbers(recipes, np.array(by_kilogram, dtype=float))

    def rows(self, response: str) -> Ints:
        """The rows on which the response was measured."""
        return np.flatnonzero(~np.isnan(self.table.stack([response])[:, 0]))

    def inputs(self, response: str) -> list[str]:
        """The response's own inputs as formulas, with one for each level of a category."""
        problem, table = self.problem, self.table
        stated = problem.responses[response].inputs
        if stated is None:
            recorded = sorted(table.vocabulary.recorded, key=list(table.columns).index)
            weighed = [name for name in problem.materials if name in table.columns or not recorded]
            ageless = problem.age if self._is_fresh(response) else None
            stated = [*weighed, *recorded, *(name for name in problem.all_conditions if name != ageless)]
        elif "air" in problem.all_conditions and problem.suffers_from_air(response):
            stated = [*stated, "air"]
        return self.one_hot(stated)

    def _is_fresh(self, response: str) -> bool:
        """Whether it is a workability that was measured once, and written beside results of whatever age."""
        if not self.problem.is_workability(response) or self.problem.age is None:
            return False
        rows = self.rows(response)
        columns = np.column_stack([self.mixes, self.table.stack([self.problem.age, response])])[rows]
        mixes, ages, values = (len(np.unique(columns[:, kept], axis=0)) for kept in ([0], [0, 1], [0, 2]))
        return mixes in (ages, values)

    def one_hot(self, stated: list[str]) -> list[str]:
        problem, table = self.problem, self.table
        formulas = []
        for text in dict.fromkeys(map(syntax.canonical, stated)):
            if text in problem.conditions and problem.conditions[text].choices:
                table.stack([text])
                formulas += [
                    f"chosen({text}, {json.dumps(label, ensure_ascii=False)})" for label in table.labels[text]
                ]
            else:
                formulas.append(text)
        return formulas

    def values(self, response: str, formulas: list[str]) -> Floats:
        """Of these formulas, on the response's rows."""
        rows, table = self.rows(response), self.table
        X = table.compute(
            [table.vocabulary.formula(text, f"responses.{response}.inputs") for text in formulas]
        )[rows]
        for row, column in np.argwhere(~np.isfinite(X))[:1]:
            raise DataError.at(
                table.place(rows[row]),
                f'the input "{formulas[column]}" of {response} has no value there; '
                "it divides by zero, or takes the log or root of too small a number",
            )
        return X

    def depends_on_age(self, formula: str) -> bool:
        return self.problem.age in ex.variables(self.table.vocabulary.formula(formula))

    def samples(self, response: str, model: str | None = None) -> Samples:
        """What `model`, by default the response's own, is trained on. The inputs' names are their formulas."""
        problem, rows = self.problem, self.rows(response)
        stated = problem.responses[response]
        checks.check_enough_mixes(self.table, response, self.mixes[rows])
        own = self.inputs(response)
        X = self.values(response, own)
        varying = varies(X)
        varying &= ~np.isin(own, self.unvaried)
        if not varying.any():
            raise DataError.at(
                self.table.origin,
                f"no input of {response} varies, so there is nothing to learn; "
                "its inputs are the columns named under [materials] and [conditions]",
            )
        names, X = [text for text, kept in zip(own, varying, strict=True) if kept], X[:, varying]
        aged = [position for position, text in enumerate(names) if self.depends_on_age(text)]
        time = aged[0] if len(aged) == 1 and self._follows_age(X[:, aged[0]], rows) else None
        derived: dict[str, Floats] = {}
        if stated.inputs is None and (model or stated.model) in MODELS_WITH_DERIVED_INPUTS:
            derived = self._derived(rows, names)
        y = self.table.columns[response][rows]
        rises = problem.is_strength(response) if stated.rises_with_age is None else stated.rises_with_age
        return Samples(
            np.ascontiguousarray(np.column_stack([X, *derived.values()])),
            y,
            self.mixes[rows],
            (*names, *derived),
            time=time,
            rising=rises and time is not None,
            non_negative=bool((y >= 0).all()),
            derived=len(derived),
        )

    def _follows_age(self, column: Floats, rows: Ints) -> bool:
        ages = self.table.columns[str(self.problem.age)][rows]
        steps, older = np.diff(column[np.argsort(ages)]), np.diff(np.sort(ages)) > 0
        return bool((steps[older] > 0).all() and not steps[~older].any())

    def _derived(self, rows: Ints, own: list[str]) -> dict[str, Floats]:
        """The suggested inputs that this table can give, and that vary on it."""
        usable = {}
        for text in derived_inputs(self.problem, own):
            try:
                column = self.table.compute([self.table.vocabulary.formula(text)])[rows, 0]
            except MixoptError:
                continue
            if (
                text not in own
                and np.isfinite(column).all()
                and np.ptp(column) > ROUNDING * np.abs(column).max()
            ):
                usable[text] = column
        return usable


def observe(problem: Problem, data: Source | None = None) -> Observations:
    """Read the problem's table, or `data` in its place."""
    table = read_mixes(problem, data)
    checks.check_results(table)
    checks.check_analyses(table)
    per_cubic_metre = checks.is_per_cubic_metre(table)
    if not per_cubic_metre:
        return Observations(table, False)
    tolerance = table.volume_tolerance()
    unvaried = [
        name for name in problem.materials if name in table.columns and not np.ptp(table.columns[name])
    ]
    return Observations(table.at_unit_volume(tolerance), True, tolerance, tuple(unvaried))
