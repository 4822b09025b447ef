"""The problem as the user states it, in a TOML file or in Python."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, ValidationError, field_validator, model_validator

from mixopt.errors import FileError, MixoptError, ProblemError
from mixopt.problems.section import (
    Air,
    Confidence,
    Invalid,
    Number,
    Section,
    Texts,
    explain,
    measured_in,
    one_of,
)
from mixopt.problems.spec import conditions
from mixopt.problems.spec.conditions import Condition, Label
from mixopt.problems.spec.data_source import DataSource
from mixopt.problems.spec.materials import Material
from mixopt.problems.standards import Standard

MAX_FILE_BYTES = 2**20
MAX_NAMES = 200

Model = Literal[
    "auto", "gaussian_process", "gradient_boosting", "random_forest", "extra_trees", "xgboost", "ann",
    "deep_network", "knn", "svr", "linear", "logistic", "quadratic", "cubic",
]  # fmt: skip
Tuner = Literal["bas", "bayes", "tpe", "random"]
Algorithm = Literal["anneal", "nsga2", "nsga3", "smsemoa"]
Basis = Literal["volume", "mass"]
Share = Annotated[float, Field(strict=True, ge=0, le=1), measured_in("fraction")]


class Response(Section):
    """A measured property, and the model that predicts it."""

    unit: str | None = None
    model: Annotated[Model, one_of(Model)] = "auto"
    tuner: Annotated[Tuner, one_of(Tuner)] | None = None
    settings: dict[str, StrictBool | Label | list[int]] = Field(default_factory=dict)
    confidence: Confidence | None = None
    inputs: Annotated[Texts, Field(min_length=1)] | None = None
    specimen: Literal["cylinder", "cube"] | None = None
    air_loss: Annotated[Share, Field(le=0.2)] | None = None  # share lost for each percent of added air
    rises_with_age: StrictBool | None = None  # by default, if it is a strength


class Search(Section):
    confidence: Confidence = 0.9
    stay_near_data: StrictBool = True
    round: StrictBool = True
    algorithm: Annotated[Algorithm, one_of(Algorithm)] = "anneal"
    max_change: Share | None = None  # of each amount in the baseline

    @field_validator("algorithm", mode="before")
    @classmethod
    def _any_spelling(cls, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        return re.sub(r"[-_ ]", "", name.lower()).replace("iii", "3").replace("ii", "2")


class Problem(Section):
    """Materials, test results, goals and limits. Raises MixoptError, naming the key, for anything invalid."""

    title: str | None = None
    maximize: Texts = Field(default_factory=list)
    minimize: Texts = Field(default_factory=list)
    limits: Texts = Field(default_factory=list)
    basis: Annotated[Basis, one_of(Basis)] = "volume"
    air: Air | None = None
    data: DataSource = Field(default_factory=DataSource)
    materials: dict[str, Material] = Field(default_factory=dict, max_length=MAX_NAMES)
    conditions: dict[str, Condition] = Field(default_factory=dict, max_length=MAX_NAMES)
    responses: dict[str, Response] = Field(default_factory=dict, max_length=MAX_NAMES)
    formulas: dict[str, str] = Field(default_factory=dict, max_length=MAX_NAMES)
    standard: Standard | None = None
    baseline: dict[str, Number | str] | None = None
    search: Search = Field(default_factory=Search)

    @field_validator("conditions", mode="before")
    @classmethod
    def _expand(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {name: conditions.expand(str(name), value) for name, value in table.items()}

    @field_validator("air", mode="before")
    @classmethod
    def _is_fraction(cls, air: Any) -> Any:
        if isinstance(air, int | float) and air >= 1:
            raise Invalid('this is a fraction: write 0.05 or "5%" for five percent')
        return air

    @model_validator(mode="wrap")
    @classmethod
    def _check(cls, value: Any, validate: Any) -> "Problem":
        from mixopt.problems.formulas.consistency import check_problem  # it reads whole problems

        try:
            problem = validate(value)
        except ValidationError as error:
            raise ProblemError(explain(error)) from None
        check_problem(problem)
        return problem

    @property
    def age(self) -> str | None:
        """The name of the condition that is the age at test."""
        ages = [name for name, condition in self.conditions.items() if condition.role == "age"]
        return min(ages, key=lambda name: (name != "age", "age" not in name.lower().split("_")), default=None)

    @property
    def air_fraction(self) -> float:
        if self.air is not None:
            return self.air
        if "air" in self.conditions and (percent := self.conditions["air"].fixed) is not None:
            return percent / 100
        needed = self.standard.air() if self.standard else None
        return needed[0] / 100 if needed else 0.02

    @property
    def added_air(self) -> float:
        """Percent of air beyond what the tested mixes held, which the models know nothing of."""
        if self.basis == "mass" or "air" in self.conditions:
            return 0.0
        return max(0.0, round(100 * (self.air_fraction - self.data.air), 9))

    @property
    def all_conditions(self) -> dict[str, Condition]:
        """The conditions, with air among them when only the data can tell what added air does."""
        unpriced = any(
            self.suffers_from_air(name) and r.air_loss is None for name, r in self.responses.items()
        )
        if self.added_air and unpriced:
            return {
                **self.conditions,
                "air": Condition(value=100 * self.air_fraction, unit="%", role="other"),
            }
        return self.conditions

    @property
    def fixed_conditions(self) -> dict[str, float]:
        return {name: each.fixed for name, each in self.all_conditions.items() if each.fixed is not None}

    @property
    def variables(self) -> list[str]:
        """The columns of a mix: materials, then conditions."""
        return [*self.materials, *self.all_conditions]

    def is_strength(self, response: str) -> bool:
        unit = (self.responses[response].unit or "").lower()
        named = (
            re.search(r"strength|compress|flexur|tensile|^u?cs[_\d]*d?$|^f_?c", response.lower()) is not None
        )
        return named or unit in ("mpa", "psi", "ksi", "n/mm2")

    def is_workability(self, response: str) -> bool:
        return re.search(r"slump|flow|spread|workab|consisten", response.lower()) is not None

    def suffers_from_air(self, response: str) -> bool:
        """Strengths do; and where none can be told by its name or unit, so may any response without a unit."""
        if any(map(self.is_strength, self.responses)):
            return self.is_strength(response)
        return (
            self.responses[response].unit is None and not self.is_workability(response) and response != "air"
        )

    def air_factor(self, response: str) -> float:
        """The share of a response that is left after the added air's `air_loss`."""
        added = 0.0 if "air" in self.all_conditions else self.added_air
        return max(1 - (self.responses[response].air_loss or 0) * added, 1e-9)

    def confidence(self, response: str) -> float:
        return self.responses[response].confidence or self.search.confidence

    def unit(self, name: str) -> str | None:
        """Of a material, condition or response."""
        if name in self.materials:
            return "kg/m3" if self.basis == "volume" else "parts"
        if name in self.responses:
            return self.responses[name].unit or ("MPa" if self.is_strength(name) else None)
        return condition.unit if (condition := self.all_conditions.get(name)) else None

    def step(self, material: str) -> float:
        """What can be weighed of it; 0 if any amount can."""
        stated = self.materials[material]
        if stated.step is not None or not self.search.round:
            return stated.step or 0.0
        return 0.01 if self.basis == "mass" or stated.kind == "admixture" else 0.1

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `model_validate` takes back."""
        return self.model_dump(mode="json", exclude_defaults=True)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise ProblemError(
            f"expected a Problem, not a {type(problem).__name__}; read a file with mixopt.load"
        )


def load(path: str | PathLike) -> Problem:
    """Read a problem file. The data's path is taken relative to it."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ProblemError("a problem file may hold at most 1 MiB")
        problem = Problem.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise FileError.at(path, f"{error.strerror}") from None
    except UnicodeDecodeError:
        raise FileError.at(path, "a problem file is TOML text, saved as UTF-8") from None
    except RecursionError:
        raise FileError.at(path, "its brackets are nested too deeply") from None
    except (MixoptError, ValueError) as error:
        raise FileError.at(path, f"{error}") from None
    if problem.data.file is not None:
        problem.data.file = path.absolute().parent / problem.data.file
    return problem
