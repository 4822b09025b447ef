"""The `[data]` table: where the test results are and how their columns are named."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, field_validator, model_validator

from mixopt.problems.section import Air, Invalid, Section, Texts, checked, one_of
from mixopt.problems.spec.air import ENTRAPPED
from mixopt.problems.spec.conditions import Label
from mixopt.units import convert

SetName = Literal["bam", "boxcrete", "one_part"]
RowNumber = Annotated[StrictInt, Field(ge=1)]
Several = Field(min_length=1, max_length=1000)


class DataSource(Section):
    file: Path | None = None
    dataset: Annotated[SetName, one_of(SetName)] | None = None
    sheet: str | RowNumber | Annotated[list[str | RowNumber], Several] | None = (
        None  # names, or places from 1
    )
    header_row: RowNumber | None = None
    last_row: RowNumber | None = None
    decimal: Literal[".", ","] | None = None  # settles numbers such as 1,050
    group: str | None = None  # the header of a study or laboratory label
    own: Label | None = None  # the label that the answer is for
    mix: str | None = None  # of the mix code
    date: str | None = None  # of the casting date
    # A name, a formula or `material.property` -> its header, or a response's headers for its ages and replicates.
    columns: dict[str, str | Annotated[list[str], Several]] = Field(default_factory=dict)
    # The same keys -> the value of every row, for what the table does not record.
    constants: dict[str, Label] = Field(default_factory=dict)
    # The same keys -> the unit that the column is in, whatever its header says.
    units: dict[str, str] = Field(default_factory=dict)
    # A header -> the values of the test results to use.
    where: dict[str, Label | Annotated[list[Label], Several]] = Field(default_factory=dict)
    ignore: Texts = Field(default_factory=list)  # headers to treat as absent
    missing: Texts = Field(default_factory=list)  # more marks for a missing value
    keep: StrictBool | list[StrictInt | str] = False  # rows that are right, however suspect; or all
    blanks_are_zero: StrictBool = False
    fill_down: StrictBool = False  # a row with no amounts continues the mix above it
    air: Air = ENTRAPPED  # what the tested mixes held

    @property
    def is_named(self) -> bool:
        return self.file is not None or self.dataset is not None

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        for unit in units.values():
            checked(convert, 1, unit, unit)
        return units

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is not None and self.dataset is not None:
            raise Invalid("give either file or dataset, not both")
        return self
