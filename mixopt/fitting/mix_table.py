"""A table of mixes, read in the terms of one problem."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mixopt.data.reader import Field, read_table
from mixopt.errors import MixoptError, Place, TableError, did_you_mean
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.consistency import recorded_formulas
from mixopt.problems.formulas.program import Program
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem
from mixopt.problems.spec.conditions import encode
from mixopt.problems.spec.materials import AGGREGATE
from mixopt.surrogates.arrays import Floats
from mixopt.units import in_unit

Source: TypeAlias = pd.DataFrame | str | PathLike
VOLUME_TOLERANCE = 0.05  # weighing and densities explain this much; beyond it the masses are nominal
FINE_TOLERANCE = 0.003  # rounding explains this much


@dataclass(frozen=True)
class MixTable:
    vocabulary: Vocabulary  # formulas that the table holds are variables in it
    origin: Place
    rows: pd.Index  # each row's place in the file or frame
    columns: dict[str, Floats]  # variables, with categories encoded, and responses, with NaN for gaps
    labels: dict[str, list]  # each category's levels, as first written
    studies: np.ndarray | None  # the `[data] group` column
    headers: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def problem(self) -> Problem:
        return self.vocabulary.problem

    def place(self, row: int) -> Place:
        return self.origin.cell(self.rows[row])

    def stack(self, names: list[str]) -> Floats:
        """These columns side by side."""
        X = np.empty((len(self.rows), len(names)))
        for position, name in enumerate(names):
            if name not in self.columns:
                raise self.missing(name)
            X[:, position] = self.columns[name]
        return X

    def compute(self, expressions: list[ex.Sum]) -> Floats:
        names = ex.variables(*expressions)
        return Program(expressions, names)(self.stack(names))

    def volumes(self) -> Floats | None:
        """Cubic metres that each row's materials fill, where the table and the problem tell."""
        problem = self.problem
        if problem.basis != "volume" or not problem.materials:
            return None
        try:
            return self.compute([self.vocabulary.quantities.factor_sum("volume")])[:, 0]
        except MixoptError:
            return None

    def _room(self) -> Floats | float:
        problem = self.problem
        return 1 - (self.stack(["air"])[:, 0] / 100 if "air" in problem.all_conditions else problem.data.air)

    def volume_tolerance(self) -> float:
        """How far from 1 m3 a row may be and stay as written: hardly at all if the aggregates cannot make it up.

        A series with the same aggregates in every mix has no other way to reach 1 m3 inside its tested ranges.
        """
        aggregates = [
            self.columns[name] / (material.factor("density") or np.inf)
            for name, material in self.problem.materials.items()
            if material.kind in AGGREGATE and name in self.columns
        ]
        if not aggregates or (volumes := self.volumes()) is None:
            return VOLUME_TOLERANCE
        stuck = np.median(np.abs(volumes - self._room())) > FINE_TOLERANCE + np.ptp(sum(aggregates)) / 2
        return FINE_TOLERANCE if stuck else VOLUME_TOLERANCE

    def at_unit_volume(self, tolerance: float = VOLUME_TOLERANCE) -> "MixTable":
        """The table with rows that are far from 1 m3 scaled to it."""
        if (volumes := self.volumes()) is None:
            return self
        room = self._room()
        far = (np.abs(volumes - room) > tolerance) & (volumes > 0)
        if not far.any():
            return self
        factor = np.where(far, room / np.where(far, volumes, 1), 1)
        filled = (volumes + 1 - room)[far]
        note = (
            f"{far.sum()} of {len(far)} rows fill {filled.min():.2f} to {filled.max():.2f} m3 with air "
            f"(first: {self.place(int(far.argmax()))}); they were scaled to 1 m3."
        )
        scaled = {name: self.columns[name] * factor for name in self.problem.materials}
        return replace(self, columns=self.columns | scaled, notes=(*self.notes, note))

    def missing(self, name: str) -> MixoptError:
        problem = self.problem
        if name == "air" and "air" not in problem.conditions:
            return TableError(
                f"air is {problem.air_fraction:.1%}, more than the {problem.data.air:.1%} of the tested mixes, and "
                f"{self.origin} has no air column, so the model cannot know the strength that costs. Record air in "
                "a column named air, give the response air_loss = 0.05 (the share lost for each percent of air), "
                "or state what the tested mixes held with air under [data]"
            )
        header = problem.data.columns.get(name, name)
        fix = "Name its header under [data] columns"
        if name not in problem.responses:
            fix += f", or give all rows one value with constants = {{ {name} = ... }}"
        hint = did_you_mean(str(header), self.headers).rstrip("?")
        return TableError(f"{self.origin} has no column for '{name}'{hint}. {fix}", self.origin)


def read_mixes(problem: Problem, source: Source | None = None, tested: bool = True) -> MixTable:
    """Test results, by default the problem's own. With `tested` false: mixes to assess, at the problem's conditions."""
    conditions, data = problem.all_conditions, problem.data
    formulas = recorded_formulas(problem)
    fields = [Field(name, "amount", problem.unit(name)) for name in problem.materials]
    for name, condition in conditions.items():
        fields.append(
            Field(
                name,
                "label" if condition.choices else "age" if name == problem.age else "number",
                condition.unit,
            )
        )
    fields += [Field(key, "number") for key in formulas]
    if tested:
        fields += [
            Field(name, "result", problem.unit(name), each.specimen)
            for name, each in problem.responses.items()
        ]
        fields += [Field(data.group, "label")] if data.group and data.group not in conditions else []
    designs_strength = (problem.maximize or problem.minimize) and any(
        map(problem.is_strength, problem.responses)
    )
    unstated_age = (
        tested and designs_strength and problem.age is None and "age" not in (each.name for each in fields)
    )
    fields += [Field("age", "label")] if unstated_age else []
    if source is not None and not isinstance(source, pd.DataFrame | str | PathLike):
        raise TableError(f"give the mixes as a DataFrame or a file's path, not a {type(source).__name__}")
    table = read_table(Path(source) if isinstance(source, str | PathLike) else source, fields, data)
    raw = {name: column.to_numpy() for name, column in table.frame.items()}
    if unstated_age and len(set(raw.get("age", ()))) > 1:
        raise TableError(
            f"{table.origin} holds results at several ages, and the problem does not say which to design for; "
            "add it under [conditions], as in age = 28",
            table.origin,
        )
    if tested and data.group and data.group not in raw:
        raise TableError(
            f"{table.origin} has no column '{data.group}'{did_you_mean(data.group, table.headers)}",
            table.origin,
        )

    if tested:
        defaults = dict(data.constants)
    else:
        defaults = {
            name: (c.choices or [c.fixed])[0] for name, c in conditions.items() if c.fixed is not None
        }
    columns, labels = {}, {}
    for field in fields:
        if field.name not in raw and field.name in defaults:
            value = defaults[field.name]
            value = value if field.role == "label" else in_unit(value, field.unit or "fraction")
            raw[field.name] = np.full(len(table.frame), value)
        if field.name not in raw or (field.role == "label" and field.name not in conditions):
            continue
        if field.role == "label":
            columns[field.name], labels[field.name] = _encode(
                raw[field.name], conditions[field.name].choices or []
            )
        else:
            columns[formulas.get(field.name, field.name)] = raw[field.name].astype(float)
    if "air" in conditions and "air" in columns and columns["air"].max(initial=0) < 0.3:
        columns["air"] = 100 * columns["air"]  # no concrete holds under 0.3% air, so these are fractions
    vocabulary = Vocabulary(problem, [text for text in formulas.values() if text in columns])
    studies = raw[data.group].astype(str) if tested and data.group else None
    mixes = MixTable(
        vocabulary, table.origin, table.frame.index, columns, labels, studies, table.headers, table.notes
    )
    if tested:  # or a mistyped header would only leave the models an input short
        for key in (key for key in data.columns if key not in raw):
            raise mixes.missing(key)
    return mixes


def _encode(cells: np.ndarray, choices: list) -> tuple[Floats, list]:
    """Each cell's code, and the levels in the order of their codes, spelt as the problem spells them."""
    index, written = pd.factorize(cells, use_na_sentinel=False)
    codes = np.array([encode(label) for label in written])
    spelling = {
        code: label if isinstance(label, str) else code
        for code, label in zip(codes.tolist(), written, strict=True)
    }
    spelling |= {encode(choice): choice for choice in choices}
    return codes[index], [spelling[code] for code in np.unique(codes).tolist()]
