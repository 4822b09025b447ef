"""A file's cells in rows, before anything is known of its header, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from mixopt.errors import Place, TableError

MAX_BYTES = 64 * 2**20
MAX_UNPACKED = 256 * 2**20
MAX_ROWS = 500_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Grid:
    origin: Place
    rows: list[list]  # from the file's first row; they may differ in length
    separator: str = ""  # of a text file
    sheet: str = ""


@dataclass(frozen=True)
class Hints:
    """What the user has said of a table's layout. These are the keys of the same names under `[data]`."""

    sheet: str | int | list[str | int] | None = None
    header_row: int | None = None
    last_row: int | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    ignore: Sequence[str] = ()


def refusal(origin: Place, fault: str, settings: Sequence[str] = ()) -> TableError:
    """An error whose subject is the file or sheet, as in "mixes.csv is empty"."""
    return TableError(f"{origin} {fault}", origin, settings)


def check_size(origin: Place, rows: int, columns: int, cells: int = 0) -> None:
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells or rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            advice = "Delete stray cells far from the table, or save the table on its own"
            raise refusal(origin, f"spans more than {limit:,} {what}, which is the limit. {advice}")


def column_letters(position: int) -> str:
    """As a spreadsheet names the column at this position from 0."""
    return (column_letters(position // 26 - 1) if position >= 26 else "") + chr(65 + position % 26)
