"""Oxides, elements and the composition of activators."""

import re
from functools import cache

import molmass
import numpy as np

from mixopt.errors import ProblemError, did_you_mean

OXIDES = (
    *("SiO2", "Al2O3", "Fe2O3", "FeO", "CaO", "MgO", "Na2O", "K2O", "Li2O", "SO3", "TiO2", "P2O5", "MnO"),
    *("Mn2O3", "Cr2O3", "V2O5", "BaO", "SrO", "ZnO", "ZrO2", "B2O3", "CuO", "NiO", "PbO", "Cl", "H2O"),
)
ANALYSIS = (*OXIDES, "LOI", "other")  # what an analysis may list
K2O_AS_NA2O = 0.658
ALKALI = {"NaOH": "Na2O", "KOH": "K2O", "sodium_silicate": "Na2O", "potassium_silicate": "K2O"}

# Sodium hydroxide in water at 20 C.
_NAOH_PERCENT = (0, 1, 5, 10, 20, 30, 40, 50)
_NAOH_DENSITY = (998.2, 1009.5, 1053.8, 1108.9, 1219.2, 1327.7, 1429.9, 1525.0)


def _elements() -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for oxide in OXIDES:
        if (match := re.fullmatch(r"([A-Z][a-z]?)(\d?)O\d?", oxide)) and oxide != "H2O":
            found.setdefault(match[1], {})[oxide] = int(match[2] or 1)
    return found


ELEMENTS = _elements()  # element -> its atoms in each oxide that holds it


@cache
def molar_mass(compound: str) -> float:
    """In kg/mol."""
    return molmass.Formula(compound).mass / 1000


def check_analysis(oxides: dict[str, float], activator: bool) -> None:
    """Refuse an analysis that cannot be mass percent."""
    for name in oxides:
        if name not in ANALYSIS:
            raise ProblemError(f"unknown oxide '{name}'{did_you_mean(name, ANALYSIS)}")
    total = sum(oxides.values())
    if total > 105:
        raise ProblemError(f"the oxides add up to {total:.4g}%, far above 100%")
    # A cement may list only its alkalis, which do add up to about one percent.
    if 0 < total <= 1.5 and (activator or {"SiO2", "CaO", "Al2O3"} & oxides.keys()):
        raise ProblemError(
            f"the oxides add up to {total:.3g}: give mass percent (52.1), not fractions (0.521)"
        )
    if activator and total < 90 and not {"H2O", "LOI", "other"} & oxides.keys():
        raise ProblemError(
            f"the oxides add up to {total:.4g}%: say what the rest is, with H2O = {100 - total:.4g} "
            f"for a solution or other = {100 - total:.4g}"
        )


def naoh_density(percent: float) -> float | None:
    """Of a solution, in kg/m3. None past the table's end."""
    return float(np.interp(percent, _NAOH_PERCENT, _NAOH_DENSITY)) if percent <= _NAOH_PERCENT[-1] else None


def molarity_to_percent(compound: str, molarity: float, density: float | None) -> float:
    """Mass percent of hydroxide in a solution of this many mol/L."""
    dissolved = 1000 * molarity * molar_mass(compound)  # kg/m3
    if density is not None:
        if dissolved > 0.75 * density:
            raise ProblemError(
                f"{molarity:g} mol/L of {compound} does not fit a density of {density:g} kg/m3"
            )
        return 100 * dissolved / density
    if compound != "NaOH":
        raise ProblemError(
            f"a molarity of {compound} needs the solution's density; or give solids, in mass %"
        )
    percent = np.linspace(0, _NAOH_PERCENT[-1], 501)
    table = percent / 100 * np.interp(percent, _NAOH_PERCENT, _NAOH_DENSITY)
    if dissolved > table[-1]:
        raise ProblemError(f"{molarity:g} mol/L is past the NaOH table's 19 mol/L; give solids, in mass %")
    return float(np.interp(dissolved, table, percent))


def hydroxide_oxides(compound: str, solids: float) -> dict[str, float]:
    """Two moles of hydroxide are one of oxide and one of water."""
    oxide = ALKALI[compound]
    percent = solids * molar_mass(oxide) / (2 * molar_mass(compound))
    return {oxide: percent, "H2O": 100 - percent}


def silicate_oxides(compound: str, mass_modulus: float, solids: float) -> dict[str, float]:
    alkali = solids / (1 + mass_modulus)
    return {"SiO2": solids - alkali, ALKALI[compound]: alkali, "H2O": 100 - solids}


def to_mass_modulus(compound: str, molar_modulus: float) -> float:
    return molar_modulus * molar_mass("SiO2") / molar_mass(ALKALI[compound])
