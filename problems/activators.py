"""From a dose, a modulus and a water/binder ratio to the masses to weigh."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from mixopt.errors import ArgumentError
from mixopt.problems.chemistry import molar_mass
from mixopt.problems.section import explain
from mixopt.problems.spec.materials import Material


def activator_masses(
    binder: float,
    na2o_dose: float,
    modulus: float,
    water_to_binder: float,
    silicate: Material | dict[str, Any],
    hydroxide: Material | dict[str, Any] | None = None,
) -> dict[str, float]:
    """The `silicate`, `hydroxide` and added `water` for this mass of binder, in the same unit.

    `na2o_dose` is percent of the binder, `modulus` is molar SiO2 / (Na2O + K2O), and `water_to_binder` counts the
    activators' water. The two activators are stated as in a problem file; the hydroxide defaults to solid NaOH.
    """
    if not (binder > 0 and na2o_dose > 0 and modulus >= 0 and water_to_binder > 0):
        raise ArgumentError(
            "binder, na2o_dose and water_to_binder should be above zero, and modulus not below it"
        )
    columns = []
    for name, stated in (("silicate", silicate), ("hydroxide", hydroxide or {"compound": "NaOH"})):
        try:
            if not isinstance(stated, Material):
                stated = Material.model_validate({"kind": "activator"} | stated)
        except ValidationError as error:
            raise ArgumentError(f"{name}: {explain(error)}") from None
        analysis = stated.analysis() or {}
        share = {oxide: analysis.get(oxide, 0) / 100 for oxide in ("SiO2", "Na2O", "K2O", "H2O")}
        alkali = share["Na2O"] / molar_mass("Na2O") + share["K2O"] / molar_mass("K2O")
        columns.append([share["Na2O"], share["SiO2"] / molar_mass("SiO2") - modulus * alkali, share["H2O"]])
    try:
        wanted = [binder * na2o_dose / 100, 0, binder * water_to_binder]
        masses = np.linalg.solve(np.array([*columns, [0, 0, 1]]).T, wanted)
    except np.linalg.LinAlgError:
        raise ArgumentError("these two activators cannot set the Na2O dose and the modulus apart") from None
    if masses[:2].min() < -1e-9 * binder:
        raise ArgumentError(f"a modulus of {modulus:g} is out of reach of this silicate and hydroxide")
    if masses[2] < -1e-9 * binder:
        least = water_to_binder - masses[2] / binder
        raise ArgumentError(
            f"the activators alone bring water/binder to {least:.3f}, above {water_to_binder:g}"
        )
    return dict(zip(("silicate", "hydroxide", "water"), np.maximum(masses, 0).tolist(), strict=True))
