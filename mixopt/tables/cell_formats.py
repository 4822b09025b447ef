"""What python-calamine does not tell of a workbook: a sheet's size, and its cells shown as percentages.

It gives 45% as a bare 0.45, and allocates the whole rectangle around a sheet's values, up to gigabytes. For xlsx
and ods the XML is streamed here: openpyxl is slower, and refuses or misreads files that calamine opens.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from functools import cached_property
from itertools import product
from xml.etree import ElementTree
from xml.parsers import expat

from mixopt.errors import Place
from mixopt.tables.grid import MAX_UNPACKED, check_size, refusal

Places = list[tuple[int, int]]  # rows and columns, from 0
MAX_TEXT = 4 * MAX_UNPACKED  # characters, once every repeat is written out

# Without these, a sheet lies within column BZ and row 99,999, and needs no closer look.
_FAR = re.compile(rb"""r(?<![:\w]r)\s*=\s*["'](?![A-B]?[A-Z]\d{1,5}["']|\d{1,5}["']|[A-Z]+\d+:)""")
_UNPLACED = re.compile(rb"<(?:\w+:)?c(?! r=)[\s>]")


class BinaryFormats:
    """Of an xls file, whose format itself limits a sheet's size."""

    def __init__(self, content: bytes) -> None:
        import xlrd

        options = {"on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
        self.book = xlrd.open_workbook(
            logfile=io.StringIO(), file_contents=content, formatting_info=True, **options
        )

    def percentages(self, sheet: str, origin: Place) -> Places:
        formats = {key for key, each in self.book.format_map.items() if _is_percent(each.format_str or "")}
        styles = {xf.xf_index for xf in self.book.xf_list if xf.format_key in formats and not xf.is_style}
        rows = enumerate(self.book.sheet_by_name(sheet).get_rows() if styles else ())
        return [(i, j) for i, row in rows for j, cell in enumerate(row) if cell.xf_index in styles]


class ZippedFormats:
    """Of an xlsx or ods file."""

    def __init__(self, origin: Place, content: bytes) -> None:
        self.origin = origin
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        members = self.archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED:
            raise refusal(origin, f"unpacks to more than {MAX_UNPACKED // 2**20} MiB, which is the limit")
        for member in members:  # a size that was understated fails its checksum here
            with self.archive.open(member) as stream:
                while stream.read(2**20):
                    pass
        self.names = {member.filename.lower().replace("\\", "/"): member for member in members}
        if "content.xml" not in self.names and "xl/workbook.xml" not in self.names:
            raise refusal(origin, "is not a table: give CSV, TSV, xlsx, xls or ods")
        self.ods = self._survey_ods() if "content.xml" in self.names else None

    def percentages(self, sheet: str, origin: Place) -> Places:
        """Refuse the sheet if it is too large, and find its cells that are shown as percentages."""
        if self.ods is not None:
            return self.ods.get(sheet, [])
        links = {link.get("Id"): link.get("Target", "") for link in self._tree("xl/_rels/workbook.xml.rels")}
        entries = self._tree("xl/workbook.xml").iterfind(".//{*}sheet")
        entry = next(each for each in entries if each.get("name") == sheet)
        target = links[next(value for name, value in entry.items() if name.endswith("}id"))]
        xml = self._read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))
        self._check_text(self._longest_string * xml.count(b't="s"'))
        styles = self._percent_styles
        if styles or _FAR.search(xml) or _UNPLACED.search(xml):
            return _survey_xlsx(origin, xml, styles)
        return []

    def _read(self, name: str) -> bytes:
        return self.archive.read(self.names[name.lower()]) if name.lower() in self.names else b""

    def _tree(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._read(name) or b"<empty/>")

    def _check_text(self, length: int) -> None:
        if length > MAX_TEXT:
            raise refusal(
                self.origin, f"repeats more than {MAX_TEXT // 2**20} MiB of text, which is the limit"
            )

    @cached_property
    def _longest_string(self) -> int:
        return max(map(len, self._read("xl/sharedstrings.xml").split(b"</si>")))

    @cached_property
    def _percent_styles(self) -> set[str]:
        styles = self._tree("xl/styles.xml")
        codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
        formats = {"9", "10"} | {number for number, code in codes.items() if _is_percent(code)}
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number) for number, style in cell_styles if style.get("numFmtId") in formats}

    def _survey_ods(self) -> dict[str, Places]:
        sheets: dict[str, Places] = {}
        percents: Places = []
        row = column = width = row_repeats = repeats = text = 0
        areas: dict[int, int] = {}  # the library loads every sheet at once

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal percents, row, column, width, row_repeats, repeats
            if tag == "table:table":
                percents = sheets[attributes.get("table:name", "")] = []
                row = width = row_repeats = 0
            elif tag == "table:table-row":
                row, column = row + row_repeats, 0
                row_repeats = max(1, int(attributes.get("table:number-rows-repeated", 1)))
            elif tag in ("table:table-cell", "table:covered-table-cell"):
                count = max(1, int(attributes.get("table:number-columns-repeated", 1)))
                column, repeats = column + count, count * row_repeats
                if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                    width = max(width, column)
                    areas[len(sheets)] = (row + row_repeats) * width
                    check_size(self.origin, row + row_repeats, width, sum(areas.values()))
                    if attributes.get("office:value-type") == "percentage":
                        percents += product(range(row, row + row_repeats), range(column - count, column))
            elif tag == "text:s":
                characters("", int(attributes.get("text:c", 1)))

        def characters(piece: str, spaces: int = 0) -> None:
            nonlocal text
            text += (len(piece) + spaces) * repeats
            self._check_text(text)

        _parse(self._read("content.xml"), start, characters)
        return sheets


def _is_percent(number_format: str) -> bool:
    """A quoted or escaped sign is only a label."""
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format)


def _survey_xlsx(origin: Place, xml: bytes, percent_styles: set[str]) -> Places:
    percents: Places = []
    row = column = height = width = 0
    cell: dict[str, str] = {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, cell
        tag = tag.rpartition(":")[2]
        if tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0
        elif tag == "c":
            cell, column = attributes, column + 1
            if place := cell.get("r"):
                letters = place.rstrip("0123456789").upper()
                row, column = int(place[len(letters) :]), 0
                for letter in letters[:8]:
                    column = 26 * column + ord(letter) - 64
        elif tag in ("v", "is"):  # cells that are only formatted take no room
            if row > height or column > width:
                height, width = max(height, row), max(width, column)
                check_size(origin, height, width)
            if cell.get("s") in percent_styles:
                percents.append((row - 1, column - 1))

    _parse(xml, start)
    return percents


def _parse(xml: bytes, start: Callable, characters: Callable | None = None) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = start, characters
    parser.Parse(xml, True)
