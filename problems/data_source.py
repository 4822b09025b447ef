"""The `[data]` table: where the test results are and how their columns are named."""

from pathlib import Path
from typing import Self

from pydantic import Field, StrictBool, model_validator

from mixopt.problems.conditions import Label
from mixopt.problems.section import Air, Invalid, Section


class DataSource(Section):
    file: Path | None = None
    dataset: str | None = None
    sheet: str | int | None = None
    group: str | None = None  # the header of a study or laboratory label
    # A name, a formula or `material.property` -> its header.
    columns: dict[str, str] = Field(default_factory=dict)
    # The same keys -> the value of every row, for what the table does not record.
    constants: dict[str, Label] = Field(default_factory=dict)
    blanks_are_zero: StrictBool = False
    air: Air = 0.02  # what the tested mixes held

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is not None and self.dataset is not None:
            raise Invalid("give either file or dataset, not both")
        return self
