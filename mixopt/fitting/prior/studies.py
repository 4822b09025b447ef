"""The two collections of published studies that the prior is fitted on."""

import csv
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixopt.surrogates.arrays import Bools, Floats, Ints

TABLES = ("studies.csv", "binder_series.csv")
_POWDERS = ("cement", "slag", "fly_ash", "silica_fume", "scm")
ENTRAINED_AIR = 3.0  # percent beyond 2, assumed where a table only says that air was entrained


@dataclass(frozen=True, eq=False)
class Studies:
    """One row per result."""

    X: Floats  # (rows, inputs)
    strength: Floats  # MPa
    mixes: Ints
    study: NDArray[np.str_]
    family: NDArray[np.str_]  # the first of the studies that print some of the same results
    reprinted: Bools  # an earlier study has this result
    series: Bools  # from binder_series.csv
    cement_class: Floats  # in steps of 10 MPa from 42.5; NaN if unknown

    def take(self, rows: Ints | Bools) -> "Studies":
        return Studies(*(getattr(self, field.name)[rows] for field in fields(self)))


def read_studies(folder: Path) -> Studies:
    """Read `studies.csv` and `binder_series.csv`."""
    rows: list[dict[str, str]] = []
    for name in TABLES:
        with (folder / name).open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)

    def column(name: str) -> Floats:
        return np.array([float(row.get(name, "nan")) for row in rows])

    powders = np.column_stack([column(name) for name in _POWDERS])
    binder, sand, recycled = powders.sum(axis=1), column("fine_aggregate"), column("recycled_aggregate")
    coarse = column("coarse_aggregate") + recycled
    coarse[coarse == 0] = np.nan  # left out by a slip: these are concretes
    X = np.column_stack(
        [
            column("water") / binder,
            powders[:, 1:] / binder[:, None],
            np.zeros(len(rows)),
            binder,
            column("superplasticizer") / binder,
            sand / (sand + coarse),
            np.nan_to_num(recycled / coarse),
            np.nan_to_num(column("air_entrained")) * ENTRAINED_AIR,
            [row.get("specimen") == "cylinder" for row in rows],
            column("age"),
        ]
    )
    study, strength = np.array([row["study"] for row in rows]), column("strength")
    keys = np.column_stack([powders.round(), column("water").round(), column("age"), strength.round(1)])
    _, first, result = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    source, family = study[first[result.ravel()]], study.copy()
    for pair in sorted(set(zip(source, study, strict=True))):
        joined = np.unique(family[np.isin(study, pair)])
        family[np.isin(family, joined)] = joined[0]
    classes = np.array([float(row.get("cement_class", "")[:4] or "nan") for row in rows])
    mixes = column("mix").astype(np.int64)
    return Studies(X, strength, mixes, study, family, source != study, np.isnan(sand), (classes - 42.5) / 10)
