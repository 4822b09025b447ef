"""One column of amounts that holds several materials, told apart by another: "SCM where SCM type = slag"."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mixopt.errors import TableError
from mixopt.surrogates.arrays import Ints
from mixopt.tables.cells import NUMBER
from mixopt.tables.sheet import Column, Sheet


@dataclass(frozen=True, eq=False)
class Portion(Column):
    """A column with zeros in the rows that have another label."""

    whole: Column
    labels: Column


def portion(sheet: Sheet, whole: Column, labels: Column, label: str) -> Portion:
    texts = sheet.texts(labels, np.arange(len(sheet.labels)))
    own = np.array([text.casefold() == label.strip().casefold() for text in texts])
    scan = replace(
        whole.scan, kinds=np.where(own, whole.scan.kinds, NUMBER), values=np.where(own, whole.scan.values, 0)
    )
    return Portion(whole.title, whole.own, whole.parts, whole.group_unit, whole.cells, scan, whole, labels)


def check_all_taken(sheet: Sheet, columns: Iterable[Column], rows: Ints) -> None:
    """An amount under a label that no material takes would vanish from its mix."""
    portions = [column for column in columns if isinstance(column, Portion)]
    for whole, labels in {each.whole: each.labels for each in portions}.items():
        takers = np.sum([each.scan.values[rows] > 0 for each in portions if each.whole is whole], axis=0)
        for row in rows[(whole.scan.values[rows] > 0) & (takers != 1)][:1]:
            label = sheet.texts(labels, np.array([row]))[0]
            raise TableError.at(
                sheet.place(labels, row),
                f"exactly one material under [data] columns must take '{whole.title}' where this is '{label}'",
            )
