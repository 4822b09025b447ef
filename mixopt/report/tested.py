"""The tested mixes on the problem's own terms: its goals, limits and ages, with measurements for predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixopt.errors import MixoptError
from mixopt.fitting.assessment import Assessment
from mixopt.fitting.models import Evidence
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.formulas.requirements import all_limits, read_goals
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem
from mixopt.problems.spec.conditions import encode
from mixopt.search.task import Task
from mixopt.surrogates.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Tested:
    """One entry for each tested mix. A response and its bounds all hold the mean measurement, or NaN."""

    columns: dict[str, Any]  # named as those of a result's mixes
    rows: np.ndarray  # where in the data each one's result stands
    compliant: Bools  # with the problem's limits and ranges


def tested_mixes(task: Task) -> Tested | None:
    problem, evidence = task.problem, task.models.evidence
    if evidence is None or not task.reported:
        return None
    # A table may record a formula, or a material's oxides, row by row; those figures then count.
    recorded = [name for name in evidence.columns if name not in (*problem.variables, *problem.responses)]
    vocabulary = Vocabulary(problem, recorded)
    try:
        goals, limits = read_goals(vocabulary), all_limits(vocabulary, with_volume=False)
    except MixoptError:
        return None

    first, entries = evidence.designs(problem)
    results = {}
    for reading in dict.fromkeys(each.plain for each in task.reported):
        groups = evidence.mixes if problem.age in dict(reading.at) else entries
        results[reading] = _means(evidence, reading, _matching(problem, evidence, reading), groups, first)
    measured = np.column_stack([results[each.plain][0] for each in task.reported])

    names, fixed = [*task.region.names, *recorded], problem.fixed_conditions
    X = np.column_stack([
        evidence.columns[name][first]
        if name in evidence.columns and name not in fixed
        else np.full(len(first), fixed.get(name, np.nan))
        for name in names
    ])  # fmt: skip
    as_measured: Any = lambda _: measured  # noqa: E731
    table = Assessment(vocabulary, [], names, X, task.reported, as_measured, X).table(goals)
    met = Assessment(vocabulary, limits, names, X, task.reported, as_measured, X).met.all(axis=1)
    shown = results[(task.readings or task.reported)[0].plain][1]
    return Tested(
        {str(name): column.to_numpy() for name, column in table.items()},
        np.array(evidence.rows, dtype=object)[shown],
        met & _matching(problem, evidence, None)[first],
    )


def _matching(problem: Problem, evidence: Evidence, reading: Reading | None) -> Bools:
    """The rows at the reading's conditions; with none, those at the problem's, whatever their age."""
    matching = np.ones(len(evidence.rows), dtype=bool)
    at = dict(reading.at) if reading else {}
    for name, condition in problem.all_conditions.items():
        allowed: list = [at[name]] if name in at else condition.choices or [condition.fixed]
        if name in evidence.columns and allowed != [None] and (reading or name != problem.age):
            codes = [encode(level) for level in allowed]
            near = np.isclose(evidence.columns[name], codes[0], rtol=0, atol=1e-6)
            matching &= near | np.isin(evidence.columns[name], codes)
    return matching


def _means(
    evidence: Evidence, reading: Reading, matching: Bools, groups: Ints, first: Ints
) -> tuple[Floats, Ints]:
    """For the group of each `first` row: its mean measurement, and the first row that holds one."""
    values = evidence.columns.get(reading.response, np.full(len(groups), np.nan))
    rows, size = np.flatnonzero(matching & ~np.isnan(values)), groups.max() + 1
    counts = np.bincount(groups[rows], minlength=size)
    means = np.bincount(groups[rows], values[rows], size) / np.where(counts, counts, np.nan)
    earliest = np.full(size, len(groups))
    np.minimum.at(earliest, groups[rows], rows)
    own = groups[first]
    return means[own], np.where(counts[own], earliest[own], first)
