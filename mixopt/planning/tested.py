"""The tested mixes as answers to a problem: what each achieved, and whether it meets the limits."""

from collections.abc import Sequence

import numpy as np

from mixopt.fitting.forecaster import Forecaster
from mixopt.fitting.models import Models
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Sum
from mixopt.problems.formulas.program import Program
from mixopt.problems.formulas.requirements import DATA_RANGE, NEAR_DATA, VOLUME, Limit
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.spec.conditions import encode
from mixopt.surrogates.arrays import Bools, Floats

RECORDING_ERROR = 0.005  # of a limit's bound: tables hold rounded amounts


def tested_mixes(models: Models) -> Floats:
    """One row of the problem's variables for each tested mix, at the problem's age; none if the table lacks one."""
    problem, evidence = models.problem, models.evidence
    if (
        evidence is None
        or not evidence.columns.keys() >= set(problem.variables) - problem.fixed_conditions.keys()
    ):
        return np.empty((0, len(problem.variables)))
    fixed, first = problem.fixed_conditions, evidence.designs(problem)[0]
    recorded = {
        name: each for name, each in evidence.columns.items() if name != problem.age or name not in fixed
    }
    return np.column_stack(
        [
            recorded[name][first] if name in recorded else np.full(len(first), fixed[name])
            for name in problem.variables
        ]
    )


def tested_losses(
    vocabulary: Vocabulary, models: Models, losses: Sequence[Sum], limits: Sequence[Limit]
) -> tuple[Floats, Bools]:
    """Each tested mix's losses, and whether it meets the limits. A model stands in for what was not measured."""
    problem, evidence, mixes = vocabulary.problem, models.evidence, tested_mixes(models)
    if evidence is None or not len(mixes):
        return np.empty((0, len(losses))), np.empty(0, dtype=bool)
    names, mix_of_row = problem.variables, evidence.designs(models.problem)[1]
    stated = [limit for limit in limits if limit.source not in (VOLUME, DATA_RANGE, NEAR_DATA)]
    comparisons = [each for limit in stated for each in limit.comparisons]
    formulas = [*losses, *(side for each in comparisons for side in (each.quantity, each.bound))]
    readings = ex.readings(*formulas)
    results = Forecaster(vocabulary, models, readings, columns=names)(mixes)
    for column, reading in enumerate(readings):
        measured = evidence.columns[reading.response]
        counts = ~np.isnan(measured) & (problem.air_factor(reading.response) == 1)
        for name in problem.all_conditions.keys() & evidence.columns.keys():
            asked = dict(reading.at).get(name)
            if asked is not None or name == problem.age:
                wanted = mixes[mix_of_row, names.index(name)] if asked is None else encode(asked)
                counts &= np.isclose(evidence.columns[name], wanted, rtol=1e-9)
        tests = np.bincount(mix_of_row[counts], minlength=len(mixes))
        totals = np.bincount(mix_of_row[counts], measured[counts], minlength=len(mixes))
        results[:, column] = np.where(tests > 0, totals / np.maximum(tests, 1), results[:, column])

    values = Program(formulas, [*names, *readings])(np.hstack([mixes, results]))
    passed = np.asarray(np.isfinite(values).all(axis=1))
    for each, (quantity, bound) in zip(
        comparisons, values[:, len(losses) :].T.reshape(-1, 2, len(mixes)), strict=True
    ):
        excess = {"<=": quantity - bound, ">=": bound - quantity, "==": np.abs(quantity - bound)}[each.sign]
        size = np.abs(bound) if each.bound != ex.ZERO or each.sign != "==" else np.abs(mixes).max(axis=1)
        passed &= excess <= RECORDING_ERROR * size * (not ex.readings(each.excess))
    for name, condition in problem.all_conditions.items():
        if condition.choices or condition.fixed is not None:
            allowed = [encode(choice) for choice in condition.choices or ()] or [
                problem.fixed_conditions[name]
            ]
            tolerance = 0 if condition.choices else RECORDING_ERROR
            passed &= np.isclose(mixes[:, [names.index(name)]], allowed, rtol=tolerance).any(axis=1)
    return values[:, : len(losses)], passed
