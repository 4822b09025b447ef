"""From rows of mixes to responses and their bounds. The search, the results and `predict` all come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mixopt.errors import ModelError
from mixopt.fitting.domain import Neighbourhood
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Reading, Sum, Variable
from mixopt.problems.formulas.program import Program
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.spec.conditions import encode
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.surrogate import Forecast, Surrogate

Box = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class ResponseModel:
    inputs: tuple[str, ...]  # formulas, in the surrogate's order
    surrogate: Surrogate
    neighbourhood: Neighbourhood | None = None


def with_bounds(readings: Sequence[Reading]) -> list[Reading]:
    """Each distinct reading followed by its bounds on a single test, then any other bound that was listed."""
    full = [replace(reading.plain, side=side) for reading in readings for side in (0, -1, 1)]
    return list(dict.fromkeys([*full, *(reading for reading in readings if reading.side)]))


def input_expressions(vocabulary: Vocabulary, formulas: Sequence[str], reading: Reading) -> list[Sum]:
    """A model's inputs at the reading's conditions. A category on its own stands for its code."""
    at: dict[ex.Expression, Sum] = {Variable(name): ex.number(encode(value)) for name, value in reading.at}
    place = f"responses.{reading.response}.inputs"
    lowered = [
        Variable(text) if text in vocabulary.conditions else vocabulary.formula(text, place)
        for text in formulas
    ]
    return [ex.substitute(expression, at) for expression in lowered]


class Forecaster:
    """Call it on rows of `columns` for one column per reading. Given a `box` of the variables, it is faster inside."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        models: Mapping[str, ResponseModel],
        readings: Sequence[Reading],
        box: Box | None = None,
        confidence: float | None = None,
        columns: list[str] | None = None,
    ) -> None:
        problem = vocabulary.problem
        plain = list(dict.fromkeys(reading.plain for reading in readings))
        inputs = {each: input_expressions(vocabulary, models[each.response].inputs, each) for each in plain}
        self.columns = columns or ex.variables(
            *(expression for group in inputs.values() for expression in group)
        )
        self._programs = {each: Program(inputs[each], self.columns) for each in plain}
        self._surrogates = {each: models[each.response].surrogate for each in plain}
        if box is not None:
            self._surrogates = {
                each: self._surrogates[each].within(*_ranges(inputs[each], box)) for each in plain
            }
        self._kept = {each: problem.air_factor(each.response) for each in plain}
        self._wanted = [
            (
                plain.index(reading.plain),
                0.5 + reading.side * (level - 0.5),
                reading.of_mean,
                self._kept[reading.plain],
            )
            for reading in readings
            for level in [confidence or problem.confidence(reading.response)]
        ]
        if any(level != 0.5 and not self._surrogates[plain[k]].has_bounds for k, level, _, _ in self._wanted):
            raise ModelError(
                "this regressor was taken at confidence = 0.5, so it has no bounds; fit it again"
            )
        self._pairs = [(self._surrogates[each], self._programs[each]) for each in plain]

    @property
    def cost(self) -> float:
        """Rough microseconds a row."""
        return sum(surrogate.cost for surrogate in self._surrogates.values())

    @property
    def smooth(self) -> bool:
        return all(surrogate.smooth for surrogate in self._surrogates.values())

    def __call__(self, X: Floats) -> Floats:
        forecasts = [_forecast(surrogate, program(X)) for surrogate, program in self._pairs]
        values = np.empty((len(X), len(self._wanted)))
        for column, (source, level, of_mean, kept) in enumerate(self._wanted):
            forecast, defined = forecasts[source]
            values[:, column] = forecast.quantile(level, of_mean) * (kept * defined)
        return values

    def chance_below(self, reading: Reading, X: Floats, value: Floats) -> Floats:
        """That a test of each row, or its mean if the reading says so, comes out below the value."""
        forecast, defined = _forecast(self._surrogates[reading.plain], self._programs[reading.plain](X))
        return forecast.chance_below(value / self._kept[reading.plain], reading.of_mean) * defined


def _forecast(surrogate: Surrogate, inputs: Floats) -> tuple[Forecast, Floats | float]:
    """The forecast, and a factor that is NaN for rows on which an input has no value."""
    finite = np.isfinite(inputs)
    if finite.all():
        return surrogate.forecast(inputs), 1.0
    return surrogate.forecast(np.where(finite, inputs, 1.0)), np.where(finite.all(axis=1), 1.0, np.nan)


def _ranges(expressions: list[Sum], box: Box) -> tuple[Floats, Floats]:
    """Exact for constants and plain variables, and unbounded for the rest."""
    ranges = np.tile([-np.inf, np.inf], (len(expressions), 1))
    for position, expression in enumerate(expressions):
        names = ex.variables(expression)
        if all(box[name][0] == box[name][1] for name in names):
            # By the kernel, so that the value is the very float that the model will be handed.
            value = Program([expression], names)(np.array([[box[name][0] for name in names]], dtype=float))[
                0, 0
            ]
            ranges[position] = value if np.isfinite(value) else ranges[position]
        elif expression == ex.as_sum(Variable(names[0])):
            ranges[position] = box[names[0]]
    return ranges[:, 0].copy(), ranges[:, 1].copy()
