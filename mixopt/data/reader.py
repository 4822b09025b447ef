"""The columns that a problem asks for, from a file or a DataFrame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mixopt.data.column_matching import Field as Field
from mixopt.data.column_matching import find_columns
from mixopt.data.extraction import Extraction
from mixopt.data.named_sets import DATASETS, fetch
from mixopt.errors import MixoptError, Place, TableError, did_you_mean
from mixopt.notes import Note
from mixopt.problems.spec.data_source import DataSource
from mixopt.tables.cells import TEXT, as_text
from mixopt.tables.grid import Hints
from mixopt.tables.headers import key, parse
from mixopt.tables.sheet import Sheet
from mixopt.tables.sources import open_file, open_frame


@dataclass(frozen=True)
class Table:
    origin: Place
    # One column per field that was found. Labels are as written; the rest are floats, NaN only for a missing
    # result. The index is the row's number in the file or its label in the frame, and may repeat.
    frame: pd.DataFrame
    headers: tuple[str, ...]  # all of them, for messages about fields that were not found
    notes: tuple[Note, ...] = ()


def read_table(source: Path | pd.DataFrame | None, fields: Sequence[Field], data: DataSource) -> Table:
    """Read `source`, by default the file or data set that `data` names.

    Without a result among the fields, the rows are mixes to assess: `where` does not apply, and a DataFrame keeps
    every row.
    """
    tested = any(field.role == "result" for field in fields)
    notes = []
    if tested:
        names = [field.name for field in fields]
        for name in data.units.keys() - set(names):
            raise TableError.at("data.units", f"unknown name '{name}'{did_you_mean(name, names)}")
    if source is None and data.dataset is not None:
        source, own = fetch(data.dataset), True
        notes.append(Note(f"Data: {DATASETS[data.dataset].credit}.", "credit"))
    elif (source := data.file if source is None else source) is None:
        raise TableError("the problem names no [data] file")
    else:
        own = isinstance(source, Path) and _is_same(source, data.file or source)
    if isinstance(source, pd.DataFrame):
        sheet = open_frame(source, replace(hints_in(data, False), decimal=data.decimal))
        if not tested and len(sheet.labels) == len(source):
            sheet = replace(sheet, rows=np.arange(len(source)), notes=())
        sheets = [sheet]
    else:
        sheets, passed_over = open_file(
            source, hints_in(data, own), lambda sheet: _count_found(sheet, fields, data)
        )
        sheets = [replace(sheet, usual_decimal=sheet.usual_decimal or data.decimal) for sheet in sheets]
        notes += passed_over
    tables = [_extract(sheet, fields, data, own) for sheet in sheets]
    table = tables[0] if len(tables) == 1 else _join(replace(sheets[0].origin, sheet=""), sheets, tables)
    return replace(table, notes=(*notes, *table.notes))


def hints_in(data: DataSource, own: bool) -> Hints:
    """Those on where the table lies hold for the problem's own file only."""
    where = (data.sheet, data.header_row, data.last_row, data.decimal) if own else (None,) * 4
    return Hints(*where, data.missing, data.ignore)


def _is_same(path: Path, other: Path) -> bool:
    try:
        return path == other or path.samefile(other)
    except (OSError, ValueError):
        return False


def _count_found(sheet: Sheet, fields: Sequence[Field], data: DataSource) -> int:
    def is_found(field: Field) -> bool:
        try:
            return bool(find_columns(sheet, field, data))
        except MixoptError:  # found twice
            return True

    return sum(map(is_found, fields))


def _extract(sheet: Sheet, fields: Sequence[Field], data: DataSource, own: bool) -> Table:
    extraction = Extraction(sheet, fields, data, own)
    if len(extraction.found) < min(2, len(fields)):
        wanted = {
            key(parse(str(name)).name) for f in fields for name in (f.name, data.columns.get(f.name, f.name))
        }
        check_upright(sheet, lambda text: key(parse(text).name) in wanted)
    if not len(sheet.rows):
        raise TableError(f"{sheet.origin} has a header but no rows of numbers", sheet.origin)
    frame = extraction.frame()
    return Table(
        sheet.origin, frame, tuple(column.title for column in sheet.columns), tuple(extraction.notes)
    )


def check_upright(sheet: Sheet, is_name: Callable[[str], bool]) -> None:
    """Refuse a sheet on which the names that belong in the header run down a column."""
    for column in sheet.columns[:20]:
        texts = (as_text(column.cells[row]) for row in np.flatnonzero(column.scan.kinds == TEXT)[:100])
        if len(names := list(dict.fromkeys(filter(is_name, texts)))) > 1:
            raise TableError(
                f"{sheet.origin} is not a table of mixes: '{names[0]}' and '{names[1]}' run down a column, as on a "
                "form. Give each of them a column, with one row for each mix or test (a spreadsheet can transpose it)",
                sheet.origin,
            )


def _join(origin: Place, sheets: list[Sheet], tables: list[Table]) -> Table:
    names = dict.fromkeys(name for table in tables for name in table.frame)
    frames, notes = [], []
    for sheet, table in zip(sheets, tables, strict=True):
        for name in (name for name in names if name not in table.frame):
            raise TableError(
                f"{sheet.origin} has no column for '{name}', as the other sheets do", sheet.origin
            )
        frames.append(table.frame.set_axis([f"{row} of sheet '{sheet.name}'" for row in table.frame.index]))
        notes += [Note(f"Sheet '{sheet.name}': {note}", note.code, note.place) for note in table.notes]
    return Table(origin, pd.concat(frames), tables[0].headers, tuple(notes))
