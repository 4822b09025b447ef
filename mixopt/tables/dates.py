"""A column of dates, in whichever order of day, month and year it writes them."""

import re

import numpy as np
import pandas as pd

from mixopt.errors import TableError
from mixopt.surrogates.arrays import Ints
from mixopt.tables.cells import BLANK, MARK
from mixopt.tables.sheet import Column, Sheet

_DAY_AND_MONTH = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_ORDERS = ("%Y %m %d", "%Y%m%d", *(f"{first} {year}" for first in _DAY_AND_MONTH for year in ("%Y", "%y")))
_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*")


def read_dates(sheet: Sheet, column: Column, rows: Ints) -> np.ndarray:
    """Days as datetime64, with NaT for gaps. One order must suit the whole column, and no other read it differently."""
    texts = sheet.texts(column, rows)
    index, distinct = pd.factorize(np.where(np.isin(column.scan.kinds[rows], (BLANK, MARK)), "", texts))
    spaced = [re.sub(r"[-/., ]+", " ", _TIME_OF_DAY.sub("", text)).strip() for text in distinct]
    parsed = (pd.to_datetime(spaced, format=order, errors="coerce") for order in _ORDERS)
    readings = [dates.to_numpy("datetime64[D]")[index] for dates in parsed]
    faults = [np.isnat(days) & (distinct != "")[index] for days in readings]
    fitting = [days for days, faulty in zip(readings, faults, strict=True) if not faulty.any()]
    doubtful = ((fitting[0] != fitting[-1]) & ~np.isnat(fitting[0])) if fitting else min(faults, key=np.sum)
    if doubtful.any():
        cause = "could have its day or its month first" if fitting else "is not a date like the others"
        row = doubtful.argmax()
        place = sheet.place(column, rows[row])
        raise TableError.at(place, f"'{texts[row][:60]}' {cause}; write dates as 2025-03-31")
    return fitting[0]
