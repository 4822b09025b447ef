"""xlsx, xls and ods files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from mixopt.errors import FileError, MixoptError, Place, did_you_mean
from mixopt.tables.cell_formats import BinaryFormats, ZippedFormats
from mixopt.tables.grid import Grid, check_size, refusal

MAX_SHEETS = 200


class Workbook:
    def __init__(self, origin: Place, content: bytes) -> None:
        self.origin = origin
        self._cells = 0  # of the sheets read so far
        with self._reading():
            is_zipped = content.startswith(b"PK")
            self._formats = ZippedFormats(origin, content) if is_zipped else BinaryFormats(content)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            sheets = [each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if len(sheets) > MAX_SHEETS:
            raise refusal(origin, f"has more than {MAX_SHEETS} sheets, which is the limit")
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def find(self, sheet: str | int) -> str:
        """By its name in any letter case, or else by its place from 1."""
        wanted = str(sheet).strip().casefold()
        for name in self.names:
            if name.strip().casefold() == wanted:
                return name
        if wanted.isascii() and wanted.isdigit() and len(wanted) < 5 and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        raise refusal(self.origin, f"has no sheet '{sheet}'{did_you_mean(str(sheet), self.names)}")

    def grid(self, name: str) -> Grid:
        origin = replace(self.origin, sheet=name) if len(self.names) > 1 else self.origin
        check_size(self.origin, 1, 1, self._cells)
        with self._reading():
            percents = self._formats.percentages(name, origin)
            has_merges = isinstance(self._formats, BinaryFormats) or self._formats.ods is None
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=has_merges)
            if sheet.end is None:
                return Grid(origin, [], sheet=name)
            height, width = sheet.end[0] + 1, sheet.end[1] + 1
            self._cells += height * width
            check_size(origin, height, width, self._cells)
            rows: list[list] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            merges = sheet.merged_cell_ranges if has_merges else []
        for row in rows:
            if CellError in map(type, row):
                row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for i, j in percents:
            if 0 <= i < height and 0 <= j < width and type(rows[i][j]) in (float, int):
                rows[i][j] = f"{100 * rows[i][j]:.14e}%"
        # A cell merged over several rows, such as a mix tested at three ages, belongs to each of them.
        tall = [(top, min(bottom, height - 1), left) for (top, left), (bottom, _) in merges if left < width]
        check_size(origin, 1, 1, sum(max(0, bottom - top) for top, bottom, _ in tall))
        for top, bottom, left in tall:
            for i in range(top + 1, bottom + 1):
                rows[i][left] = rows[top][left]
        return Grid(origin, rows, sheet=name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (MixoptError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the library's Rust code is no Exception
            fault = f"cannot be opened as a workbook; it may be damaged or have a password ({error!s:.100})"
            raise FileError(f"{self.origin} {fault}", self.origin) from None
