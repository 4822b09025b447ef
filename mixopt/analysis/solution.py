"""The parts of a result, each worked out from the solved task when it is first asked for."""

import hashlib
import platform
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import mixopt
from mixopt.analysis.description import RATIOS
from mixopt.errors import MixoptError
from mixopt.fitting.assessment import Assessment
from mixopt.problems.formulas.requirements import baseline_mix
from mixopt.problems.problem import Problem
from mixopt.problems.spec.materials import FACTORS
from mixopt.search.sensitivity import relaxation_gains
from mixopt.search.task import Task
from mixopt.surrogates.arrays import Floats

NEAREST_TESTED = 3


@dataclass(frozen=True)
class Solution:
    task: Task
    points: Floats
    seed: int
    time_limit: float | None
    evaluations: int

    @property
    def problem(self) -> Problem:
        return self.task.problem

    @cached_property
    def values(self) -> Floats:
        return self.task.region.values(self.points)

    @cached_property
    def assessment(self) -> Assessment:
        return self.task.assess(self.values)

    @cached_property
    def mixes(self) -> pd.DataFrame:
        table = self.assessment.table(self.task.goals)
        return table.assign(recommended=np.arange(len(table)) == self.recommended)

    @cached_property
    def recommended(self) -> int:
        """The knee: with each goal scaled to its range on the front, the mix whose losses add up to least."""
        losses = self.assessment.compute([goal.loss for goal in self.task.goals])
        span = np.ptp(losses, axis=0)
        shares = (losses - losses.min(axis=0)) / np.where(span > 0, span, 1)
        # Where the front is straight or hollow its ends would tie or win; the second term favours the middle.
        return int((shares.sum(axis=1) + 0.25 * shares.max(axis=1)).argmin())

    @property
    def goals(self) -> list[dict[str, Any]]:
        return [
            {"formula": goal.text, "maximize": goal.maximize, "column": goal.column}
            for goal in self.task.goals
        ]

    @cached_property
    def units(self) -> dict[str, str | None]:
        problem, per = self.problem, "/m3" if self.problem.basis == "volume" else ""
        units = {name: problem.unit(name) for name in problem.variables}
        units |= {reading.label: problem.unit(reading.response) for reading in self.task.reported}
        units |= {"co2": f"kg{per}" if per else "kg CO2e", "cost": per or None}
        sums = ("binder", "aggregate", "paste", "total_water", "na2o_equivalent") if per else ()
        return {
            name: units.get(name, "kg/m3" if name in sums else None) for name in (*self.mixes.columns, *sums)
        }

    @cached_property
    def compliance(self) -> pd.DataFrame:
        region = self.task.region
        return self.assessment.compliance(
            dict(zip(region.names, region.polytope.steps.tolist(), strict=True))
        )

    @cached_property
    def ratios(self) -> pd.DataFrame:
        return (
            pd.DataFrame({text: self.assessment.try_formula(text) for text in RATIOS})
            .replace([np.inf, -np.inf], np.nan)
            .dropna(axis=1, how="all")
        )

    @cached_property
    def gains(self) -> pd.DataFrame:
        own = self.compliance[(self.compliance["mix"] == self.recommended) & self.compliance["binds"]]
        return relaxation_gains(self.task, self.points[self.recommended], own["limit"].tolist(), self.seed)

    @property
    def accuracy(self) -> pd.DataFrame:
        return self.task.models.accuracy

    @cached_property
    def nearest(self) -> pd.DataFrame:
        task, problem = self.task, self.problem
        if not task.neighbourhoods:
            return pd.DataFrame(columns=["mix", "distance", "row"])
        around, inputs = task.neighbourhoods[0]
        numbers, distances = around.nearest(inputs(self.values), NEAREST_TESTED)
        pairs = pd.DataFrame({
            "mix": np.repeat(np.arange(len(numbers)), numbers.shape[1]),
            "distance": distances.ravel(),
            "tested mix": numbers.ravel(),
        })  # fmt: skip
        tested = task.models.tested.reset_index().rename(columns={"mix": "tested mix"})
        tested = tested[tested[task.readings[0].response].notna()]
        joined = pairs.reset_index(names="pair ").merge(tested, on="tested mix")
        gap = np.zeros(len(joined))
        if problem.age in tested and problem.age is not None:  # of each tested mix, the row nearest in age
            wanted = (
                dict(task.readings[0].at).get(problem.age)
                or self.mixes[problem.age].to_numpy()[joined["mix"]]
            )
            gap = np.abs(np.log1p(joined[problem.age].to_numpy(float)) - np.log1p(np.asarray(wanted, float)))
        closest = joined.iloc[np.lexsort((gap, joined["pair "]))].drop_duplicates("pair ")
        return closest.drop(columns=["pair ", "tested mix"]).reset_index(drop=True)

    @cached_property
    def savings(self) -> pd.DataFrame:
        columns = ["quantity", "baseline", "recommended", "change", "percent"]
        if (baseline := baseline_mix(self.problem)) is None:
            return pd.DataFrame(columns=columns)
        task = self.task
        before = (
            task.assess(np.array([[baseline[name] for name in task.region.names]])).table(task.goals).iloc[0]
        )
        names = [*self.problem.materials, *(each.label for each in task.reported), "co2", "cost"]
        rows = []
        for name in dict.fromkeys([*names, *(goal.column for goal in task.goals)]):
            old, new = (
                before.get(name, np.nan),
                self.mixes.get(name, pd.Series(np.nan, self.mixes.index))[self.recommended],
            )
            if np.isfinite(old):
                rows.append((name, old, new, new - old, 100 * (new - old) / old if old else np.nan))
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def notes(self) -> list[str]:
        problem, notes = self.problem, [*self.task.models.notes, *self.task.notes]
        if not any(problem.is_workability(reading.response) for reading in self.task.readings):
            notes.append("Workability was not checked: no limit or goal uses a slump or flow response.")
        if problem.standard is not None:
            notes.append(problem.standard.not_checked)
            if not problem.responses:
                notes.append("Strength was not checked: the problem has no test results.")
        if any(problem.air_factor(name) < 1 for name in problem.responses):
            notes.append(
                f"Strength was reduced by air_loss for {problem.added_air:g}% more air than the data had."
            )
        if self.task.neighbourhoods and (far := int((self.task.distances(self.values) > 1.001).sum())):
            notes.append(
                f"{far} of {len(self.points)} mixes are far from every tested mix; "
                "their predictions are extrapolations."
            )
        return notes + factor_notes(self.task)

    @cached_property
    def record(self) -> dict[str, Any]:
        evidence = self.task.models.evidence
        data = None
        if evidence is not None:
            digest = hashlib.sha256(
                b"".join(column.tobytes() for column in evidence.columns.values())
            ).hexdigest()
            data = {"origin": evidence.origin, "rows": len(evidence.rows), "values_sha256": digest}
        libraries = ("numpy", "pandas", "numba", "scipy", "sklearn", "xgboost", "pymoo")
        loaded = {
            name: getattr(sys.modules[name], "__version__", None) for name in libraries if name in sys.modules
        }
        return {
            "data": data,
            "models": {
                name: {
                    "model": model.surrogate.model,
                    "inputs": model.inputs,
                    "settings": getattr(model.surrogate, "settings", {}),
                }
                for name, model in self.task.models.items()
            },
            "versions": {"mixopt": mixopt.__version__, "python": platform.python_version(), **loaded},
        }


def factor_notes(task: Task) -> list[str]:
    """Which figures behind the result are the library's placeholders, and which are unknown."""
    problem, notes = task.problem, []
    for factor in FACTORS if problem.basis == "volume" else FACTORS[1:]:
        try:
            task.vocabulary.quantities.factor_sum("volume" if factor == "density" else factor)
        except MixoptError:
            unknown = [
                name for name, material in problem.materials.items() if material.factor(factor) is None
            ]
            notes.append(
                f"The {factor} of {', '.join(unknown)} is not given, so the mixes' {factor} is unknown."
            )
            continue
        if names := [name for name, material in problem.materials.items() if material.is_placeholder(factor)]:
            notes.append(
                f"The {factor} of {', '.join(names)} is a placeholder from the library; give your own."
            )
    return notes
