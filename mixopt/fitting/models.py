"""The trained models of a problem: what they predict, how well, and their file."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from mixopt.errors import FileError, MixoptError, ModelError, Place
from mixopt.files import write_files
from mixopt.fitting.domain import Neighbourhood
from mixopt.fitting.forecaster import Forecaster, ResponseModel, input_expressions, with_bounds
from mixopt.fitting.mix_table import VOLUME_TOLERANCE, MixTable, Source, read_mixes
from mixopt.fitting.observations import Observations
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.problem import Problem
from mixopt.problems.spec.conditions import encode
from mixopt.surrogates import storage
from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.metrics import metrics


@dataclass(frozen=True, eq=False)
class Evidence:
    """The table that models learnt from, kept with them."""

    origin: str
    rows: tuple[str, ...]
    columns: dict[str, Floats]
    labels: dict[str, tuple]
    mixes: Ints
    per_cubic_metre: bool
    volume_tolerance: float = VOLUME_TOLERANCE
    unvaried: tuple[str, ...] = ()

    @classmethod
    def of(cls, observations: Observations) -> "Evidence":
        table = observations.table
        labels = {name: tuple(levels) for name, levels in table.labels.items()}
        rows = tuple(map(str, table.rows.tolist()))
        return cls(
            str(table.origin),
            rows,
            table.columns,
            labels,
            observations.mixes,
            observations.per_cubic_metre,
            observations.volume_tolerance,
            observations.unvaried,
        )

    def scaled(self, table: MixTable) -> MixTable:
        """Other mixes, scaled as the tested ones were."""
        return table.at_unit_volume(self.volume_tolerance) if self.per_cubic_metre else table

    def designs(self, problem: Problem) -> tuple[Ints, Ints]:
        """Each design's first row, and each row's design: its mix, and its age too if the problem leaves that open."""
        keys: list[np.ndarray] = [self.mixes]
        if problem.age in self.columns and problem.age not in problem.fixed_conditions:
            keys.append(self.columns[str(problem.age)])
        _, first, inverse = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
        return first, inverse

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame({"mix": self.mixes} | self.columns, index=pd.Index(self.rows, name="row"))
        for name, levels in self.labels.items():
            frame[name] = frame[name].map({encode(level): level for level in levels})
        return frame


@dataclass(frozen=True, eq=False)
class Models(Mapping[str, ResponseModel]):
    """One model for each response, by its name."""

    problem: Problem
    responses: dict[str, ResponseModel]
    evidence: Evidence | None = None
    notes: tuple[str, ...] = ()

    def __getitem__(self, response: str) -> ResponseModel:
        return self.responses[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __len__(self) -> int:
        return len(self.responses)

    def __repr__(self) -> str:
        return f"Models({', '.join(f'{name}: {model.surrogate.model}' for name, model in self.items())})"

    def predict(self, mixes: Source, confidence: float | None = None) -> pd.DataFrame:
        """For each row: every response, and its one-sided `_low` and `_high` bounds on a single test.

        `confidence` defaults to the problem's. Conditions that the rows leave out take the problem's fixed values.
        """
        if confidence is not None and not (isinstance(confidence, Real) and 0.5 <= float(confidence) < 1):
            raise ModelError(f"confidence is one-sided, from 0.5 up to but not 1, not {confidence}")
        table = read_mixes(self.problem, mixes, tested=False)
        readings = with_bounds([Reading(name) for name in self])
        forecaster, X = self.forecaster(table, readings, confidence)
        return pd.DataFrame(forecaster(X), index=table.rows, columns=[reading.label for reading in readings])

    def forecaster(
        self, table: MixTable, readings: list[Reading], confidence: float | None = None
    ) -> tuple[Forecaster, Floats]:
        """A forecaster for a table's rows and its input, which is scaled as the tested mixes were."""
        if self.evidence is not None:
            table = self.evidence.scaled(table)
            for name, levels in table.labels.items():
                self.check_levels(name, levels, table.origin)
        forecaster = Forecaster(table.vocabulary, self.responses, readings, confidence=confidence)
        return forecaster, table.stack(forecaster.columns)

    def remarks(self, table: MixTable) -> list[str]:
        """On rows that are scaled for prediction, or that lie outside what was tested."""
        scaled = self.evidence.scaled(table) if self.evidence else table
        notes = list(scaled.notes[len(table.notes) :])
        for name, model in self.items():
            if (around := model.neighbourhood) is not None:
                X = scaled.compute(input_expressions(table.vocabulary, around.inputs, Reading(name)))
                if (far := around.outside(X) | ~(around.distance(X) <= 1.001)).any():
                    notes.append(
                        f"{far.sum()} of {len(far)} mixes lie outside the tests of {name} "
                        f"(first: {table.place(int(far.argmax()))}); their predictions are extrapolations."
                    )
        return notes

    def check_levels(self, category: str, levels: list, place: Place | str) -> None:
        known = self.evidence.labels.get(category) if self.evidence else None
        for level in levels:
            if known is not None and encode(level) not in map(encode, known):
                raise ModelError(
                    f"{place}: {category} '{level}' was never tested; the data has {', '.join(map(str, known))}"
                )

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The table as the models saw it, with each row's `mix` number, indexed by its row in the file."""
        return pd.DataFrame() if self.evidence is None else self.evidence.to_frame()

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Each validated model's error on mixes that it never saw, and how often its 90% interval held them."""
        rows = []
        for name, model in self.items():
            if isinstance(surrogate := model.surrogate, CalibratedSurrogate):
                measured, forecast = surrogate.samples.y, surrogate.validation().forecast
                inside = (forecast.quantile(0.05) <= measured) & (measured <= forecast.quantile(0.95))
                errors = metrics(measured, forecast.mean)
                rows.append({
                    "response": name,
                    "unit": self.problem.unit(name),
                    "model": surrogate.model,
                    "rows": len(measured),
                    "mixes": len(np.unique(surrogate.samples.groups)),
                    **{key: errors[key] for key in ("rmse", "mae", "r2")},
                    "coverage_90": inside.mean(),
                })  # fmt: skip
        return pd.DataFrame(rows)

    def save(self, path: str | PathLike) -> None:
        """Write one versioned file, without pickle, that `mixopt.load_models` reads."""
        responses = {
            name: vars(model) | {"neighbourhood": model.neighbourhood and asdict(model.neighbourhood)}
            for name, model in self.items()
        }
        evidence = self.evidence and asdict(self.evidence)
        content = {"problem": self.problem.to_dict(), "responses": responses, "evidence": evidence}
        try:
            write_files({Path(path): storage.dumps(content | {"notes": self.notes})})
        except ValueError as error:
            raise FileError.at(Path(path), f"{error}") from None


def load_models(path: str | PathLike) -> Models:
    """Read the file that `Models.save` or `mixopt fit --out` wrote."""
    try:
        content = storage.loads(Path(path).read_bytes())
        problem = Problem.model_validate(content["problem"])
        responses = {
            name: ResponseModel(
                each["inputs"],
                each["surrogate"],
                each["neighbourhood"] and Neighbourhood(**each["neighbourhood"]),
            )
            for name, each in content["responses"].items()
        }
        return Models(
            problem, responses, content["evidence"] and Evidence(**content["evidence"]), content["notes"]
        )
    except OSError as error:
        raise FileError.at(Path(path), f"{error.strerror}") from None
    except (ValueError, KeyError, TypeError, MixoptError) as error:
        raise FileError(f"{path} cannot be read as mixopt models: {error}", Place(str(path))) from None
