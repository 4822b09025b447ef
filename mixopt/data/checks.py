"""Checks of a table that catch real mistakes before a model learns them."""

import numpy as np
import pandas as pd

from mixopt.errors import DataError
from mixopt.fitting.mix_table import MixTable
from mixopt.problems.spec.materials import BINDER
from mixopt.surrogates.arrays import Ints
from mixopt.units import convert, find_unit

LEAST_MIXES = 5
STRONGEST = 500.0  # MPa: well above ultra-high-performance concrete
LEAST_VOLUME = 0.75  # m3: less means that materials are missing, or that amounts are not per cubic metre
ODD_VOLUME = 1.6  # times the table's median, or as far below it


def check_results(table: MixTable) -> None:
    """Refuse strengths that cannot be in their stated unit."""
    problem = table.problem
    for name in problem.responses:
        unit = find_unit(problem.unit(name))
        if name not in table.columns or unit is None or unit.base != "MPa" or unit.name == "GPa":
            continue
        values = table.columns[name]
        if "modulus" in name.lower() or np.isnan(values).all():
            continue
        megapascals, row = convert(values, unit.name, "MPa"), int(np.nanargmax(values))
        if megapascals[row] > STRONGEST:
            raise DataError.at(
                table.place(row),
                f"a {name} of {values[row]:g} {unit.name} is not plausible. If the column "
                f'is in psi, put "(psi)" in its header or give the response unit = "psi"',
            )
        if unit.name == "psi" and megapascals[row] < 1:
            raise DataError.at(
                table.origin, f'no {name} is above {values[row]:g} psi; if these are MPa, set unit = "MPa"'
            )
        if np.nanmin(values) < 0 and problem.is_strength(name):
            row = int(np.nanargmin(values))
            raise DataError.at(table.place(row), f"{name} is {values[row]:g}; leave a missing result empty")


def check_analyses(table: MixTable) -> None:
    for name, material in table.problem.materials.items():
        silica = table.columns.get(f"{name}.SiO2")
        if silica is not None and material.kind in BINDER and 0 < silica.max() <= 1:
            raise DataError.at(
                table.origin,
                f"{name}.SiO2 is at most {silica.max():g}; oxides are mass percent, not fractions",
            )


def is_per_cubic_metre(table: MixTable) -> bool:
    """Whether the rows are whole concrete or mortar mixes. A problem with goals on the volume basis needs that."""
    if (volumes := table.volumes()) is None:
        return False
    typical = float(np.median(volumes))
    if typical < LEAST_VOLUME:
        if table.problem.maximize or table.problem.minimize:
            raise DataError.at(
                table.origin,
                f"the materials of a typical row fill {typical:.3g} m3, not 1 m3. List every material "
                'in kg/m3 and check the densities, or set basis = "mass" if the amounts are parts or batch masses',
            )
        return False
    for row in np.flatnonzero((volumes > ODD_VOLUME * typical) | (volumes < typical / ODD_VOLUME))[:1]:
        raise DataError.at(
            table.place(row),
            f"its materials fill {volumes[row]:.2f} m3, against {typical:.2f} m3 for a typical "
            "row; check it for a mistyped amount or another unit",
        )
    return True


def check_enough_mixes(table: MixTable, response: str, mixes: Ints) -> None:
    if (count := len(np.unique(mixes))) < LEAST_MIXES:
        raise DataError.at(
            table.origin,
            f"too few mixes: {response} was measured on {count}, and a model needs at least "
            f"{LEAST_MIXES}. `mixopt design` plans a first set",
        )


def duplicate_notes(table: MixTable) -> list[str]:
    repeated = pd.DataFrame(table.columns).duplicated().to_numpy()
    if not repeated.any():
        return []
    return [
        f"{repeated.sum()} rows are duplicates of earlier ones, results included "
        f"(first: {table.place(int(repeated.argmax()))}); they were kept."
    ]
