"""The columns that a problem asks for, from a file or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from mixopt.problems.data_source import DataSource
from mixopt.problems.errors import MixoptError


@dataclass(frozen=True)
class Field:
    """A column to look for: under its header in `[data] columns`, else under its own name."""

    name: str
    role: Literal["amount", "number", "age", "label", "result"]
    unit: str | None = None  # what the values are wanted in


@dataclass(frozen=True)
class Table:
    origin: str  # the file's name, for messages
    # One column per field that was found. Labels are as written; the rest are floats, NaN only for a missing
    # result. The index is the row's number in the file or its label in the frame, and may repeat.
    frame: pd.DataFrame
    headers: tuple[str, ...]  # all of them, for messages about fields that were not found
    notes: tuple[str, ...] = ()


def read_table(source: Path | pd.DataFrame | None, fields: Sequence[Field], data: DataSource) -> Table:
    """Read `source`, by default the file or data set that `data` names."""
    source = data.file if source is None else source
    if source is None:
        raise MixoptError("the problem names no [data] file")
    raw = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    columns = {}
    for field in fields:
        for header in (data.columns.get(field.name), field.name):
            if header in raw.columns:
                columns[field.name] = raw[header] if field.role == "label" else raw[header].astype(float)
                break
    origin = "the table" if isinstance(source, pd.DataFrame) else str(source)
    return Table(origin, pd.DataFrame(columns, index=raw.index), tuple(map(str, raw.columns)))
