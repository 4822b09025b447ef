"""A file's cells in rows, before anything is known of its header, and the limits on its size."""

from dataclasses import dataclass

from mixopt.errors import MixoptError

MAX_BYTES = 64 * 2**20
MAX_UNPACKED = 256 * 2**20
MAX_ROWS = 500_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Grid:
    origin: str
    rows: list[list]  # from the file's first row; they may differ in length
    separator: str = ""  # of a text file
    sheet: str = ""


def check_size(origin: str, rows: int, columns: int, cells: int = 0) -> None:
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells or rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise MixoptError(
                f"{origin} spans more than {limit:,} {what}, which is the limit. Delete stray cells far from the "
                "table, or save the table on its own"
            )


def column_letters(position: int) -> str:
    """As a spreadsheet names the column at this position from 0."""
    return (column_letters(position // 26 - 1) if position >= 26 else "") + chr(65 + position % 26)
