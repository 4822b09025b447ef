"""What the test results allow a search to ask: default ranges, and no question that the data cannot answer."""

import numpy as np

from mixopt.fitting.forecaster import input_expressions
from mixopt.fitting.models import Models
from mixopt.problems import expression as ex
from mixopt.problems.conditions import encode
from mixopt.problems.errors import MixoptError
from mixopt.problems.expression import Reading, Variable
from mixopt.problems.region import space_of
from mixopt.problems.requirements import DATA_RANGE, NEAR_DATA, Limit, between
from mixopt.problems.vocabulary import Vocabulary
from mixopt.surrogates.arrays import Floats

Ranges = dict[str, tuple[float, float]]


def open_ranges(vocabulary: Vocabulary, columns: dict[str, Floats]) -> Ranges:
    """The range in the table of each material and condition that the problem leaves open."""
    names = [name for name, material in vocabulary.problem.materials.items() if material.range is None]
    names += [
        name for name, c in vocabulary.conditions.items() if (c.value, c.range, c.choices) == (None,) * 3
    ]
    return {
        name: (float(columns[name].min()), float(columns[name].max())) for name in names if name in columns
    }


def range_limits(ranges: Ranges) -> list[Limit]:
    return [between(name, ex.as_sum(Variable(name)), *ends, DATA_RANGE) for name, ends in ranges.items()]


def tested_limits(
    vocabulary: Vocabulary, models: Models, reading: Reading, ranges: Ranges
) -> tuple[list[Limit], list[str]]:
    """Limits that keep a reading's inputs inside their tested ranges, and notes on where it leaves them."""
    problem, response = vocabulary.problem, reading.response
    for name, condition in vocabulary.conditions.items():
        if condition.choices:
            models.check_levels(
                name, [dict(reading.at).get(name, choice) for choice in condition.choices], "conditions"
            )
    if (around := models[response].neighbourhood) is None:
        if problem.search.stay_near_data:
            raise MixoptError(
                f"staying near the data needs the test results of {response} under [data]; without, set stay_near_data = false"
            )
        return [], []
    fixed = space_of(problem).fixed
    limits, notes = [], _age_notes(models, reading)
    expressions = input_expressions(vocabulary, around.inputs, reading)
    for text, expression, low, high in zip(
        around.inputs, expressions, around.lower.tolist(), around.upper.tolist(), strict=True
    ):
        slack = 1e-9 * max(abs(low), abs(high))
        high = low if high - low <= slack else high
        tested = f"only at {low:.6g}" if low == high else f"from {low:.6g} to {high:.6g}"
        if (value := ex.constant(ex.substitute(expression, fixed))) is not None:
            if not low - 1e3 * slack <= value <= high + 1e3 * slack:
                complaint = f"{text} = {value:.6g} was never tested: {response} was measured {tested}"
                if problem.search.stay_near_data or low == high:
                    way_out = "" if low == high else ". To extrapolate, set stay_near_data = false"
                    raise MixoptError(complaint + way_out)
                notes.append(f"{complaint}, so this is an extrapolation.")
            continue
        stated = (problem.materials | vocabulary.conditions).get(text)
        if low == high and stated is not None and stated.range not in (None, (low, high)):
            raise MixoptError(
                f"{text} is constant in the data, so its effect is unknown: {response} was measured {tested}, "
                "yet the problem varies it. Fix it at that value, or test other values"
            )
        own = (stated.range if stated is not None else None) or ranges.get(text, (-np.inf, np.inf))
        is_level = text.startswith("chosen(") and low < high
        if (
            (problem.search.stay_near_data or low == high)
            and not is_level
            and (own[0] < low or own[1] > high)
        ):
            limits.append(between(text, expression, low, high, NEAR_DATA))
    return limits, notes


def is_tested(vocabulary: Vocabulary, models: Models, reading: Reading) -> bool:
    """Whether the data reaches the reading's fixed conditions."""
    try:
        return models[reading.response].neighbourhood is None or bool(
            tested_limits(vocabulary, models, reading, {})
        )
    except MixoptError:
        return False


def _age_notes(models: Models, reading: Reading) -> list[str]:
    problem, evidence = models.problem, models.evidence
    if problem.age is None or evidence is None or problem.age not in evidence.columns:
        return []
    age = dict(reading.at).get(problem.age, problem.conditions[problem.age].fixed)
    tested = np.unique(evidence.columns[problem.age][~np.isnan(evidence.columns[reading.response])])
    if age is None or not tested[0] < encode(age) < tested[-1] or np.isclose(tested, encode(age)).any():
        return []
    after = np.searchsorted(tested, encode(age))
    return [
        f"{reading.response} was never tested at {problem.age} {encode(age):g}; "
        f"it is interpolated between {tested[after - 1]:g} and {tested[after]:g}."
    ]
