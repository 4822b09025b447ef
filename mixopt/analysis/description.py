"""Ratios, CO2, cost, predictions and compliance for mixes that the user supplies."""

import numpy as np
import pandas as pd

from mixopt.fitting.assessment import Assessment
from mixopt.fitting.forecaster import with_bounds
from mixopt.fitting.mix_table import Source, read_mixes
from mixopt.fitting.models import Models
from mixopt.fitting.training import GivenModels, models_for
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.formulas.requirements import VOLUME, all_limits, read_goals, readings_in
from mixopt.problems.problem import Problem, require_problem

RATIOS = (
    *("binder", "water / binder", "total_water / binder", "Ca / Si", "Si / Al", "Na / Al"),
    *("silica_modulus", "na2o_dose", "na2o_equivalent"),
)


def describe(
    problem: Problem, mixes: Source | dict | list[dict], models: GivenModels = None, *, seed: int = 0
) -> pd.DataFrame:
    """For each mix: its responses with bounds, co2, cost, ratios, each limited quantity, and its compliance.

    `mixes` is a DataFrame, a file, or amounts by name. `compliant` says whether every limit is met, and `fails`
    lists those that are not. Models are trained if the problem has responses and data and none are given.
    """
    require_problem(problem)
    if isinstance(mixes, dict | list | pd.Series):
        one = not isinstance(mixes, list) and not any(np.ndim(value) for _, value in mixes.items())
        mixes = pd.DataFrame([mixes] if one else mixes)
    untrained = models is None and problem.data.file is None and problem.data.dataset is None
    trained = Models(problem, {}) if untrained else models_for(problem, models, seed)
    table = read_mixes(problem, mixes, tested=False)
    vocabulary = table.vocabulary
    # A problem that is only fitted need not say enough to work out a volume.
    has_volume = bool(problem.maximize or problem.minimize) or table.volumes() is not None
    limits = all_limits(vocabulary, has_volume)
    goals = read_goals(vocabulary)
    unchecked = [
        limit for limit in limits if any(r.response not in trained for r in readings_in([], [limit]))
    ]
    limits = [limit for limit in limits if limit not in unchecked]
    goals = [goal for goal in goals if all(r.response in trained for r in ex.readings(goal.value))]
    used = readings_in(goals, limits)
    readings = with_bounds([*map(Reading, trained), *used])
    forecaster, inputs = trained.forecaster(table, readings)
    needed = ex.variables(
        *(goal.value for goal in goals), *(each.excess for limit in limits for each in limit.comparisons)
    )
    names = list(dict.fromkeys([*table.columns, *needed]))
    assessment = Assessment(vocabulary, limits, names, table.stack(names), readings, forecaster, inputs)

    described = assessment.table(goals)
    extra = {text: assessment.try_formula(text) for text in (*RATIOS, "volume", *problem.formulas)}
    extra = {text: values for text, values in extra.items() if np.isfinite(values).any()}
    for limit, comparison in assessment.comparisons:
        if limit.source != VOLUME and not ex.readings(comparison.quantity):
            extra[comparison.name] = assessment.compute([comparison.quantity])[:, 0]
    texts = np.array([limit.text for limit, _ in assessment.comparisons], dtype=object)
    unknown = [f"{limit.text} (not checked: no model)" for limit in unchecked]
    fails = ["; ".join([*dict.fromkeys(texts[~row]), *unknown]) for row in assessment.met]
    described = described.assign(**{name: values for name, values in extra.items() if name not in described})
    described = described.assign(compliant=[not text for text in fails], fails=fails).set_axis(table.rows)
    described.attrs["notes"] = [*table.notes, *trained.remarks(table)]
    return described
