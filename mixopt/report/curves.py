"""Each mix's responses against age."""

from dataclasses import dataclass, replace

import numpy as np

from mixopt.fitting.forecaster import Forecaster, input_expressions, with_bounds
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Reading
from mixopt.search.task import Task
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.calibrated import MAX_KNOTS, CalibratedSurrogate

FEW_AGES = 6


@dataclass(frozen=True, eq=False)
class AgeCurve:
    reading: Reading  # at any age
    ages: Floats
    values: Floats  # (prediction and lower and upper bound, mixes, ages)


def age_curves(task: Task, mixes: Floats) -> list[AgeCurve]:
    """At the tested ages, for each response that was measured at several and whose model takes the age."""
    age, evidence, curves = task.problem.age, task.models.evidence, []
    if age is None or evidence is None or age not in evidence.columns:
        return []
    ageless = [Reading(r.response, tuple(pair for pair in r.at if pair[0] != age)) for r in task.reported]
    for reading in dict.fromkeys(ageless):
        model, measured = task.models[reading.response], evidence.columns.get(reading.response)
        ages = np.unique(evidence.columns[age][slice(None) if measured is None else ~np.isnan(measured)])
        if len(ages) > 1 and age in ex.variables(*input_expressions(task.vocabulary, model.inputs, reading)):
            curves.append(_curve(task, mixes, reading, ages))
    return curves


def _curve(task: Task, mixes: Floats, reading: Reading, ages: Floats) -> AgeCurve:
    model, names = task.models[reading.response], task.region.names
    surrogate, unshaped = model.surrogate, False
    if len(ages) > MAX_KNOTS:
        ages = np.unique(ages[np.linspace(0, len(ages) - 1, FEW_AGES).round().astype(int)])
    elif isinstance(surrogate, CalibratedSurrogate) and surrogate.samples.rising:
        # A rising model visits every earlier age for each age asked; one running maximum gives the same figures.
        unshaped = True
        model = replace(model, surrogate=replace(surrogate, samples=replace(surrogate.samples, rising=False)))
    X = np.repeat(mixes, len(ages), axis=0)
    X[:, names.index(str(task.problem.age))] = np.tile(ages, len(mixes))
    forecaster = Forecaster(task.vocabulary, {reading.response: model}, with_bounds([reading]), columns=names)
    values = forecaster(X).T.reshape(3, len(mixes), len(ages))
    return AgeCurve(reading, ages, np.maximum.accumulate(values, axis=2) if unshaped else values)
