"""CSV, TSV and other delimited text."""

import contextlib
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
# What spreadsheets write besides UTF-8 and UTF-16, the commoner first.
CODE_PAGES = (
    "cp1252", "cp1250", "cp1251", "euc_kr", "gb18030", "cp932", "cp950", "cp1254", "cp1253", "cp1257", "cp1256",
    "cp1255", "cp874",
)  # fmt: skip
# Signs of the wrong page: a symbol inside a word, a run of accented letters, half-width kana, Hangul beside Hanzi.
_MISREAD = re.compile(r"[a-z][£¥³¹¼¾¿][a-zß-ÿœ]|[À-ÿ]{4}|[ｦ-ﾟ]|[가-힣][一-鿿]|[一-鿿][가-힣]")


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
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    for encoding in ["utf_16"] if content[:2] in (b"\xff\xfe", b"\xfe\xff") else _code_pages(content):
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode(encoding)
    raise refusal(origin, "is not a table: give CSV, TSV, xlsx, xls or ods")


def _code_pages(content: bytes) -> list[str]:
    """The likeliest first. A few headers seldom settle it, and then the commoner page wins."""
    import charset_normalizer

    if b"\0" in content:
        return []
    # Rows of plain digits would drown the few that tell.
    telling = itertools.islice((line for line in content.splitlines() if not line.isascii()), 200)
    ranked = []
    for match in charset_normalizer.from_bytes(b"\n".join(telling), cp_isolation=list(CODE_PAGES)):
        place = min(CODE_PAGES.index(name) for name in match.could_be_from_charset if name in CODE_PAGES)
        misread, fluency = bool(_MISREAD.search(str(match))), match.coherence + 0.03 * (place == 0)
        ranked.append((misread, match.chaos > 0.06, -fluency, place))
    is_western = bool(re.search(rb"m[\xb2\xb3](?![\w\x80-\xff])", content))  # only there is this m² or m³
    return [*CODE_PAGES[:is_western], *(CODE_PAGES[rank[-1]] for rank in sorted(ranked)), CODE_PAGES[0]]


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
