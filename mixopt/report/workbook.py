"""Workbooks: of any table, and mixes.xlsx with the mixes, their batch sheets and their compliance."""

import io
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from mixopt.errors import MixoptError
from mixopt.problems.spec.sources import VOLUME
from mixopt.report.units import SYSTEMS, Units
from mixopt.report.view import View
from mixopt.results.batching import moisture_corrections
from mixopt.results.solution import Solution


def workbook(result: Solution) -> bytes:
    view, units = View(result), Units(result.problem, result.terms.dimensions)
    sheets, notes = {"Mixes": _mixes(view, units)}, list[str](result.notes)
    try:
        sheets["Batch sheets"] = _batches(view)
    except MixoptError as error:
        notes.append(f"There are no batch sheets: {error}.")
    if len(compliance := result.compliance):
        quantities = compliance["quantity"].where(compliance["source"] != VOLUME, "volume")
        labels = {quantity: units(quantity).label for quantity in set(quantities)}
        sheets["Compliance"] = compliance.assign(unit=quantities.map(labels))
    statement = (result.certificate or {}).get("statement")
    lines = [result.problem.title, f"The recommended mix is mix {result.recommended}.", statement, *notes]
    sheets["Notes"] = pd.DataFrame({"note": [line for line in lines if line]})
    return to_xlsx(sheets, result.recommended)


def to_xlsx(sheets: dict[str, pd.DataFrame], marked: int | None = None) -> bytes:
    """Rows that start with the number `marked` are shaded."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"author": "mixopt"})
        for name, frame in sheets.items():
            _write(book, name, frame, marked)
    return file.getvalue()


def _mixes(view: View, units: Units) -> pd.DataFrame:
    def titled(column: str) -> str:
        if column == "recommended" or column.startswith("chance("):
            return column
        return units(view.formula(column)).titled(column)

    mixes = view.result.mixes.rename(columns=titled)
    return pd.concat([pd.Series(mixes.index, name="mix"), mixes], axis=1)


def _batches(view: View) -> pd.DataFrame:
    problem, amounts = view.problem, view.amounts
    corrections = moisture_corrections(problem, amounts)
    columns = {
        "mix": np.repeat(np.arange(view.count), amounts.shape[1]),
        "material": list(problem.materials) * view.count,
    }
    masses = {"design": amounts, "correction": corrections, "weigh": amounts + corrections}
    for system in SYSTEMS:
        scale = Units(problem, {}, system).stated("kg/m3" if problem.basis == "volume" else "kg")
        columns |= {scale.titled(name): scale(each).ravel() for name, each in masses.items()}
    return pd.DataFrame(columns)


def _write(book: Any, name: str, frame: pd.DataFrame, recommended: int | None) -> None:
    sheet = book.add_worksheet(name)
    head = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
    marked = book.add_format({"bg_color": "#FBE8C8"})
    is_marked = [recommended is not None and cell == recommended for cell in frame.iloc[:, 0].tolist()]
    for place, (title, column) in enumerate(frame.items()):
        cells = column.tolist()
        longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
        sheet.set_column(place, place, min(max(longest, len(str(title).partition(" ")[0]), 10) + 3, 140))
        _write_text(sheet, 0, place, str(title), head)
        for row, cell in enumerate(cells, 1):
            look = marked if is_marked[row - 1] else None
            if isinstance(cell, str):
                _write_text(sheet, row, place, cell, look)
            else:
                sheet.write(row, place, None if pd.isna(cell) or cell in (np.inf, -np.inf) else cell, look)
    sheet.freeze_panes(1, 1 if frame.shape[1] > 1 else 0)
    sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any) -> None:
    """Never a formula or a link. XlsxWriter takes text in <r> tags for its own XML, unless it comes in pieces."""
    if text.startswith("<r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, look)
