"""Finding the table in a grid: its header among titles and unit rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from mixopt.errors import Place, TableError
from mixopt.notes import Note
from mixopt.surrogates.arrays import Bools, Ints
from mixopt.tables import headers
from mixopt.tables.cells import BLANK, MARK, NUMBER, TEXT, Scan, as_text, read_cell, scan
from mixopt.tables.grid import Grid, Hints, column_letters, refusal
from mixopt.tables.mix_rows import EXTENT, find_mixes, is_unit
from mixopt.tables.sheet import Column, Sheet, are_alike, skipped

MAX_TITLE_ROWS = 200
MAX_HEADER_ROWS = 5
_ENOUGH = 8  # rows of numbers in a run, after which the header has been seen


class NotATable(TableError):
    """Other sheets of a workbook may still hold one."""


def lay_out(grid: Grid, hints: Hints, labels: pd.Index | None = None) -> Sheet:
    """`labels` name the grid's rows after the first, in place of their numbers."""
    rows = grid.rows[: hints.last_row]
    start, stop = _find_header(grid.origin, rows, hints.header_row)
    body, width = rows[stop:], max(map(len, rows[start:]))
    lengths = np.fromiter(map(len, body), np.intp, len(body))
    if (lengths < width).any():
        body = [row + [""] * (width - len(row)) for row in body]
    head = [[as_text(cell) for cell in row] + [""] * (width - len(row)) for row in rows[start:stop]]
    columns = name_columns(head, list(zip(*body, strict=True)) or [()] * width, hints)
    labels = pd.RangeIndex(stop + 1, len(rows) + 1) if labels is None else labels[stop - 1 :]
    wanted = not_ignored(columns, hints)
    kept, notes = find_mixes(grid.origin, columns, wanted, labels, head)
    numbers = pd.RangeIndex(1, len(grid.rows) + 1)
    titles = np.flatnonzero([any(map(as_text, row)) for row in rows[:start]])
    notes = skipped(grid.origin, numbers, titles, "above the header") + notes
    notes += skipped(grid.origin, numbers, np.arange(len(rows), len(grid.rows)), "past last_row")
    if grid.separator and len(kept):
        named = max(map(len, rows[start:stop]))
        notes += _check_lengths(grid, named, lengths[kept], labels[kept], rows[stop:], kept)
    usual = "." if grid.separator == "," else None
    above = (cell for row in rows[:start][-MAX_TITLE_ROWS:] for cell in row if isinstance(cell, str))
    units = tuple(dict.fromkeys(unit for text in above for unit in headers.units_in(text)))
    columns = list(compress(columns, wanted))
    return Sheet(grid.origin, grid.sheet, columns, labels, kept, tuple(notes), hints.decimal, usual, units)


def _check_lengths(
    grid: Grid, named: int, lengths: Ints, labels: pd.Index, body: list[list], kept: Ints
) -> list[Note]:
    """A separator too many shifts every value after it into the wrong column."""
    for place in np.flatnonzero(lengths > named):
        if lengths[place] > lengths.min() >= named or any(map(as_text, body[kept[place]][named:])):
            hint = "; put numbers that hold a comma in quotes" if grid.separator == "," else ""
            cause = f"it has {lengths[place]} cells and the header has {named}{hint}"
            raise TableError.at(grid.origin.cell(labels[place]), cause)
    if (short := lengths < min(named, lengths.max())).any():
        first = labels[short.argmax()]
        text = f"{short.sum()} rows end early (first: row {first}); their last cells count as empty."
        return [Note(text, "short-rows", grid.origin.cell(first))]
    return []


def _kind(cell: object) -> int:
    """For finding headers, in which "28 days" is a name."""
    read = read_cell(cell)
    return TEXT if read.unit in ("days", "hours", "weeks", "mm") else read.kind


def _find_header(origin: Place, rows: list[list], stated: int | None) -> tuple[int, int]:
    """The header is the first row that names the most columns of numbers, with the header rows around it."""
    first = (stated or 1) - 1
    kinds: list[list[int]] = []
    run = 0
    for row in rows[first : first + MAX_TITLE_ROWS + _ENOUGH]:
        kinds.append([_kind(cell) for cell in row])
        run = run + 1 if kinds[-1].count(NUMBER) > 2 else 0
        if run == _ENOUGH:
            break
    table = np.full((len(kinds) + 1, max(map(len, kinds), default=0)), BLANK)
    for place, row in enumerate(kinds):
        table[place, : len(row)] = row
    numbers, texts = table == NUMBER, table == TEXT
    if not (numbers | texts).any():
        raise NotATable(f"{origin} is empty" + (f" from row {stated}" if stated else ""), origin)
    texts_below = texts & (numbers.cumsum(axis=0) > 0)
    numeric = numbers.any(axis=0) & (2 * numbers.sum(axis=0) >= texts_below.sum(axis=0))
    if not numeric.any():
        if texts.any(axis=1).sum() == 1:
            return (only := first + int(texts.any(axis=1).argmax())), only + 1
        raise NotATable(f"{origin} is not a table of mixes: it has no column of numbers", origin)
    named = (texts & numeric).sum(axis=1) * (numbers[::-1].any(axis=1).cumsum()[::-1] > 0)
    anchor = 0 if stated else int(named.argmax())
    if not named[anchor] or (numbers[anchor].any() and not _may_be_ages(rows[first + anchor])):
        raise NotATable(
            f"{origin} is not a table of mixes: no row of headers stands above its numbers. A table has one header "
            "for each column and one row for each mix or test",
            origin,
        )
    full = numbers[:anchor].sum(axis=1) >= max(3, numeric.sum() / 2)
    if full.sum() > 2:
        raise refusal(
            origin,
            f"seems to hold one table from row {full.argmax() + 1} and another from row {anchor + 1}. "
            "Choose one with header_row and last_row under [data]",
            EXTENT,
        )
    start, stop, furthest = anchor, anchor + 1, min(anchor + MAX_HEADER_ROWS - 2, len(kinds))
    while stop < furthest and _continues(rows[first + stop], table, stop, numeric):
        stop += 1
    while start and stop - start < MAX_HEADER_ROWS and _heads(rows[first + start - 1], table, start - 1):
        start -= 1
    return first + start, first + stop


def _may_be_ages(row: list) -> bool:
    """Whether a row's numbers could be ages or specimens' numbers."""
    values = [cell.value for cell in map(read_cell, row) if cell.kind == NUMBER and not cell.unit]
    return all(value in headers.USUAL_AGES or value in range(1, 13) for value in values)


def _continues(row: list, table: np.ndarray, place: int, numeric: Bools) -> bool:
    """Whether a row is more of the header above it: units, ages or specimens."""
    numbers, texts = table[place] == NUMBER, table[place] == TEXT
    if not numbers.any():
        lone = texts.sum() == 1 and not headers.parse(as_text(row[texts.argmax()])).unit
        return bool((texts & numeric).any()) and not lone
    spanned = table[place - 1] == BLANK
    under_group = spanned | np.append(spanned[1:], False)
    return bool((numbers & spanned).any() and under_group[numbers].all()) and _may_be_ages(row)


def _heads(row: list, table: np.ndarray, place: int) -> bool:
    """Whether a row holds headings for the header below it, rather than a title or the details of an export."""
    filled, below = np.flatnonzero(table[place] != BLANK), np.flatnonzero(table[place + 1] != BLANK)
    if not len(filled) or (table[place] == NUMBER).any() or as_text(row[filled[0]]).endswith(":"):
        return False
    return bool(filled[-1] > below[0] or filled[0] < below[0])


def name_columns(head: list[list[str]], cells: Sequence, hints: Hints) -> list[Column]:
    """Give each column its header. A heading reaches over the empty cells to its right."""
    suffixes = [""] * len(cells)
    if len(head) > 1 and _is_unit_row(head[-1]):
        head, units = head[:-1], head[-1]
        suffixes = [
            "" if read_cell(unit.strip("()[]")).kind != TEXT or unit == name else f" ({unit.strip('()[]')})"
            for unit, name in zip(units, head[-1], strict=True)
        ]
    stacks: list[list[str]] = []
    reaching = [""] * len(head)
    for written in zip(*head, strict=True):
        if levels := [level for level, text in enumerate(written) if text]:
            reaching[levels[0] :] = written[levels[0] :]
        else:
            reaching = list(written)
        stacks.append(list(dict.fromkeys(text for text in reaching if text)))
    leaves = Counter(f"{stack[-1]}{suffix}" for stack, suffix in zip(stacks, suffixes, strict=True) if stack)
    owns = [_own(stack, suffix, leaves) for stack, suffix in zip(stacks, suffixes, strict=True)]
    scans = [scan(column, hints.missing) for column in cells]
    _number_specimens(owns, scans)
    repeats = Counter(owns)
    columns = []
    for position, (stack, own) in enumerate(zip(stacks, owns, strict=True)):
        title = own if own and repeats[own] == 1 else f"{own} [column {column_letters(position)}]".strip()
        unit = next((unit for text in reversed(stack[:-1]) if (unit := headers.parse(text).unit)), None)
        columns.append(Column(title, own, tuple(stack), unit, cells[position], scans[position]))
    return columns


def not_ignored(columns: list[Column], hints: Hints) -> list[bool]:
    ignored = set(map(headers.key, hints.ignore))
    return [not (ignored and ignored & {headers.key(each.title), headers.key(each.own)}) for each in columns]


def _number_specimens(owns: list[str], scans: list[Scan]) -> None:
    """One header over several columns of like numbers, as a merged cell leaves it, names all of them."""
    for first in (place for place in range(len(owns) - 1) if owns[place] and not owns[place + 1]):
        last, values = first, scans[first].values
        while last + 1 < len(owns) and not owns[last + 1] and are_alike(values, scans[last + 1].values):
            last += 1
        if last > first:
            owns[first : last + 1] = [f"{owns[first]} #{number}" for number in range(1, last - first + 2)]


def _is_unit_row(row: list[str]) -> bool:
    texts = [text.strip("()[]") for text in row if read_cell(text).kind not in (BLANK, MARK)]
    return 2 * sum(map(is_unit, texts)) >= len(texts)


def _own(stack: list[str], suffix: str, leaves: Counter) -> str:
    """The lowest header cell, with those above it for as long as it says too little, as "28 days" does."""
    taken = 1 + (len(stack) > 1 and leaves[f"{stack[-1]}{suffix}"] > 1)
    while taken < len(stack) and not headers.parse(" ".join(stack[-taken:])).stem:
        taken += 1
    return f"{' '.join(stack[-taken:])}{suffix}".strip()
