"""CSV, TSV and other delimited text."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

from mixopt.errors import Place, TableError
from mixopt.tables.cells import NUMBER, read_cell
from mixopt.tables.grid import MAX_COLUMNS, Grid, check_size, refusal

SEPARATORS = "\t;|,"  # ties go to the earlier, since commas also occur inside numbers
_SAMPLE = 20_000  # characters
# What spreadsheets most often write besides UTF-8. With more code pages, a few headers no longer tell which it is.
ENCODINGS = ["utf_16", "cp1252", "cp1251", "gb18030"]


def read_text(origin: Place, content: bytes) -> Grid:
    text = _decode(origin, content)
    if text.lstrip()[:1] in ("<", "{"):
        raise refusal(origin, "is HTML, XML or JSON, not a table; save it as CSV or xlsx")
    if hint := re.match(r'"?sep=([,;|\t ])"?(?=[\r\n])', text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _find_separator(text[:_SAMPLE])
    lines = max(text.count("\n"), text.count("\r"))
    check_size(origin, lines, -(-text.count(separator) // (lines + 1)) if separator != " " else 1)
    if len(text) > 50 * _SAMPLE and separator != " ":  # before one endless line becomes a list
        check_size(origin, 1, max(line.count(separator) for line in io.StringIO(text, newline="")) // 10)
    rows: list[list] = []
    try:
        rows.extend(_split(text, separator, strict=True))
    except csv.Error:
        place = origin.cell(len(rows) + 1)
        raise TableError.at(place, 'a quotation mark (") is out of place or never closed') from None
    width = max(map(len, rows), default=0)
    check_size(origin, len(rows), width)
    if len(rows) < lines:
        _check_quotes(origin, rows, separator, width)
    return Grid(origin, rows, separator)


def _decode(origin: Place, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        import charset_normalizer

        # Rows of plain digits would drown the few that tell.
        telling = b"".join(line for line in content.splitlines(True) if not line.isascii() or b"\0" in line)
        if (match := charset_normalizer.from_bytes(telling, cp_isolation=ENCODINGS).best()) is None:
            raise refusal(origin, "is not a table: give xlsx, xls, ods, or CSV or TSV in UTF-8") from None
        return content.decode(match.encoding)


def _split(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(sample: str) -> str:
    """The one that sets the most numbers apart."""

    def numbers(separator: str) -> int:
        rows = itertools.islice(_split(sample, separator), 100)
        cells = (cell for row in rows if len(row) > 1 for cell in row[:MAX_COLUMNS])
        return sum(read_cell(cell).kind == NUMBER for cell in cells)

    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) == 1:
        return present[0]
    return max(present or ", ", key=numbers)


def _check_quotes(origin: Place, rows: list[list], separator: str, width: int) -> None:
    """Two stray quotation marks, such as ditto marks, would hide the rows between them in one cell."""
    for number, row in enumerate(rows, 1):
        for cell in row:
            if ("\n" in cell or "\r" in cell) and cell.count(separator) >= width - 1:
                pieces = [read_cell(piece).kind for piece in cell.split(separator)]
                if 2 * pieces.count(NUMBER) >= width - 2 and NUMBER in pieces:
                    cause = 'a stray quotation mark (") joins it to the next rows'
                    raise TableError.at(origin.cell(number), cause)
