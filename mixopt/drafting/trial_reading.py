"""Reading a table through its draft, in spite of a few bad cells."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mixopt.data.dataset import Dataset
from mixopt.data.loading import read_results
from mixopt.drafting.column_guess import Guess
from mixopt.errors import DataError, MixoptError, TableError
from mixopt.problems.problem import Problem, snapshot
from mixopt.tables.cells import NUMBER
from mixopt.tables.sheet import Sheet
from mixopt.units import find_unit

MOST_FAULTS = 10  # more are no slips: the column or the table is misread


def read_around_faults(
    problem: Problem, sheet: Sheet, guesses: list[Guess]
) -> tuple[Dataset | None, list[str]]:
    """The rows that can be read, if any, and what `solve` will say of the others."""
    try:
        return read_results(problem), []
    except (DataError, TableError) as error:
        faults: list[MixoptError] = [error]
    problem, frame = _as_frame(problem, sheet, guesses)
    while len(faults) <= MOST_FAULTS and (row := faults[-1].place.row) in frame.index:
        frame = frame.drop(index=row)
        try:
            dataset = read_results(problem, frame)
        except (DataError, TableError) as error:
            faults.append(error)
        else:
            name = str(dataset.origin)
            texts = [str(fault).replace(name, str(sheet.origin), 1) for fault in faults[1:]]
            return replace(dataset, origin=sheet.origin, notes=sheet.notes), [str(faults[0]), *texts]
    if isinstance(faults[0], TableError):
        raise faults[0]
    return None, [str(faults[0])]


def _as_frame(problem: Problem, sheet: Sheet, guesses: list[Guess]) -> tuple[Problem, pd.DataFrame]:
    """The used columns, and a problem that states what a frame lacks: the units from headings and titles."""
    problem, columns = snapshot(problem), {}
    for guess in (guess for guess in guesses if guess.role not in ("out", "unknown")):
        column = guess.column
        cells = np.array([column.cells[row] for row in sheet.rows], dtype=object)
        if guess.role != "category" and column.scan.units is None and np.isfinite(guess.values).any():
            cells = np.where(
                column.scan.kinds[sheet.rows] == NUMBER, sheet.numbers(column, sheet.rows), cells
            )
        columns[column.title] = cells
        if guess.role == "material" and guess.unit and find_unit(guess.unit):
            problem.table.units.setdefault(guess.name, guess.unit)
    return problem, pd.DataFrame(columns, sheet.labels[sheet.rows]).infer_objects()
