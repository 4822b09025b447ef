"""The rows of a table that hold mixes, among totals, notes and repeated headers."""

import re
from itertools import compress

import numpy as np
import pandas as pd

from mixopt.errors import Place, TableError
from mixopt.notes import Note
from mixopt.surrogates.arrays import Bools, Ints
from mixopt.tables import headers
from mixopt.tables.cells import BLANK, NUMBER, TEXT, as_text
from mixopt.tables.sheet import Column, skipped
from mixopt.units import find_unit

EXTENT = ("header_row", "last_row")
_TOTAL = r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt|suma|somme|totale|итого|合计|合計"
_MEAN = r"(?:overall )?(?:average|mean|avg)|mittelwert|moyenne|promedio|média|media|среднее|平均值?"
_SPREAD = r"median|min|max|minimum|maximum|count|range|cov|cv|sd|std|stdev|(?:std|st|standard)\.? ?dev\w*"
_SUMMARY = re.compile(
    rf"(?:({_TOTAL})|({_MEAN})|{_SPREAD}|.*:)(?: values?| \(.*\)| of .*)?[ .:=]*", re.IGNORECASE
)


def is_unit(text: str) -> bool:
    return not headers.parse(text).name or bool(text[1:] and find_unit(text))


def find_mixes(
    origin: Place, columns: list[Column], wanted: list[bool], labels: pd.Index, head: list[list[str]]
) -> tuple[Ints, list[Note]]:
    """The positions of the rows that hold mixes, and notes on the others. An ignored column may still say "Total"."""
    if not any(wanted) or not len(labels):
        return np.arange(0), []
    kinds = np.array([column.scan.kinds for column in columns])
    numbers, texts = kinds == NUMBER, kinds == TEXT
    counts = numbers.sum(axis=1)
    of_numbers = (counts > 0) & (counts >= texts.sum(axis=1))
    numeric = of_numbers & wanted
    has_numbers, blank = numbers[numeric].any(axis=0), (kinds[wanted] == BLANK).all(axis=0)
    repeated, summary = np.zeros((2, len(labels)), dtype=bool)
    if texts.any():
        worded = np.flatnonzero(texts[numeric].sum(axis=0) >= min(2, max(1, numeric.sum())))
        repeated[_repeated_headers(columns, worded, head)] = True
        summary[_summaries(columns, kinds, of_numbers, has_numbers)] = True
        mixes = np.flatnonzero(has_numbers & ~repeated & ~summary)
        for row in np.flatnonzero(~repeated & ~has_numbers & texts[numeric].any(axis=0)).tolist():
            words = (as_text(columns[place].cells[row]) for place in np.flatnonzero(texts[:, row] & numeric))
            has_unit = any(word[1:] and is_unit(word) for word in words)
            is_heading = has_unit or 2 * texts[numeric, row].sum() > numeric.sum()
            if len(mixes) and row < mixes[-1] and is_heading:
                raise TableError.at(
                    origin.cell(labels[row]),
                    "it holds words where numbers belong, and may start another table. "
                    "Correct it, or choose one table with header_row and last_row under [data]",
                    EXTENT,
                )
    kept = np.flatnonzero(has_numbers & ~repeated & ~summary)
    if len(kept) > 3 and _is_sum([each.scan.values[kept] for each in compress(columns, numeric)]):
        summary[kept[-1]], kept = True, kept[:-1]
    if len(kept) == len(labels):
        return kept, []
    blank_inside = blank & (np.arange(len(labels)) < (kept[-1] if len(kept) else 0))
    reasons = {
        "empty": blank_inside,
        "the header again": repeated,
        "totals, statistics or remarks": summary & ~repeated,
        "no numbers": ~has_numbers & ~blank & ~repeated & ~summary,
    }
    notes = (skipped(origin, labels, np.flatnonzero(rows), why) for why, rows in reasons.items())
    return kept, [note for some in notes for note in some]


def _repeated_headers(columns: list[Column], worded: Ints, head: list[list[str]]) -> list[int]:
    known = [{headers.key(text) for text in row} | {""} for row in head]
    near = {row + step for row in worded.tolist() for step in range(1 - len(head), len(head))}

    def is_header(row: int) -> bool:
        return 0 <= row < len(columns[0].cells) and any(
            all(headers.key(as_text(column.cells[row])) in keys for column in columns) for keys in known
        )

    return [row for row in near if is_header(row) and any(as_text(column.cells[row]) for column in columns)]


def _summaries(columns: list[Column], kinds: np.ndarray, numeric: Bools, has_numbers: Bools) -> list[int]:
    """Rows of totals and statistics. Inside the table, a label such as "average" may well be a category."""
    labelled: dict[int, tuple[int, re.Match]] = {}
    for position, column in enumerate(columns):
        if len(rows := np.flatnonzero(kinds[position] == TEXT)):
            words = {cell for row in rows.tolist() if isinstance(cell := column.cells[row], str)}
            found = {word: match for word in words if (match := _SUMMARY.fullmatch(word.strip()[:100]))}
            for row in rows.tolist() if found else ():
                if isinstance(cell := column.cells[row], str) and cell in found:
                    labelled.setdefault(row, (position, found[cell]))
    ordinary = has_numbers.copy()
    ordinary[list(labelled)] = False
    if not ordinary.any():
        return []
    last = np.flatnonzero(ordinary)[-1]
    always = (kinds[:, ordinary] != BLANK).all(axis=1)
    inside = {match[0] for row, (_, match) in labelled.items() if row < last}
    found_rows = []
    for row, (position, match) in labelled.items():
        leads = (kinds[:position, row] == BLANK).all()
        gaps = (kinds[always, row] == BLANK).any()
        trails = row > last and (leads or match[1]) and match[0] not in inside
        if numeric[position] or gaps or (leads and match[1]) or trails:
            found_rows.append(row)
    return found_rows


def _is_sum(columns: list[np.ndarray]) -> bool:
    """Whether the last row adds up the others, as a row of totals without a label does."""
    values = np.nan_to_num(np.array(columns))
    last, above = values[:, -1], values[:, :-1]
    adds_up = (np.abs(above.sum(axis=1) - last) <= 1e-3 * last) & ((above > 0).sum(axis=1) > 2)
    return bool(adds_up.sum() >= max(2, (last > 0).sum() / 2))
