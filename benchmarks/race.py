"""The search race: the embedded example with every safeguard off, on 800 boosted trees."""

from typing import Any

import numpy as np
import pandas as pd

import mixopt
from mixopt.problems.problem import Problem

REFERENCE = np.array([-20.0, 540.0])  # of (-strength, cement)
BEST_KNOWN = 25_871  # hypervolume, with scikit-learn 1.9


def race_problem() -> Problem:
    off = {"confidence": 0.5, "stay_near_data": False, "round": False}
    return Problem.model_validate(mixopt.example("concrete").to_dict() | {"search": off})


def boosted_trees(trees: int = 800, seed: int = 0) -> Any:
    """The usual script's model, unfitted."""
    from sklearn.ensemble import GradientBoostingRegressor

    return GradientBoostingRegressor(
        max_depth=4, max_features=3, n_estimators=trees, learning_rate=0.077, random_state=seed
    )


def race_model(trees: int = 800, seed: int = 0) -> Any:
    problem = race_problem()
    table = pd.read_csv(str(problem.table.file))
    return boosted_trees(trees, seed).fit(table[problem.variables].to_numpy(), table["strength"])
