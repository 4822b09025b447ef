"""The batch sheets of all of a result's mixes at once."""

import numpy as np

from mixopt.problems.problem import Problem
from mixopt.results.batching import batch
from mixopt.surrogates.arrays import Floats

AMPLE_WATER = 10.0  # kg for each kg of aggregate, however wet


def moisture_corrections(problem: Problem, amounts: Floats) -> Floats:
    """To `amounts`, of shape (mixes, materials). NaN for a mix whose aggregates bring more water than it has.

    Corrections are linear in each aggregate, so `batch` is asked once for each, not once for each mix.
    """
    names, corrections = list(problem.materials), np.zeros_like(amounts)
    is_water = np.array([material.kind == "water" for material in problem.materials.values()])
    water = np.zeros(len(amounts))
    for place, material in enumerate(problem.materials.values()):
        if material.moisture is not None:
            probe = (np.arange(len(names)) == place) + AMPLE_WATER * is_water
            for_each_kg = batch(problem, dict(zip(names, probe.tolist(), strict=True)))[
                "correction"
            ].to_numpy()
            corrections[:, place] = amounts[:, place] * for_each_kg[place] * ~is_water[place]
            water += amounts[:, place] * for_each_kg[is_water].sum()
    if water.any():
        corrections[np.arange(len(amounts)), np.where(is_water, amounts, -1).argmax(axis=1)] += water
    corrections[(amounts + corrections < 0).any(axis=1)] = np.nan
    return corrections
