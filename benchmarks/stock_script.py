"""The script that mixopt replaces: load a trained model, run pymoo's NSGA-II, write the front. Run as a file."""

import sys
from typing import Any

import joblib
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

DENSITIES = np.array([3150, 2900, 2300, 1000, 1100, 2650])


class Concrete(Problem):
    def __init__(self, model: Any) -> None:
        lower, upper = [102, 0, 0, 121.8, 0, 801], [540, 359.4, 200.1, 247, 32.2, 1145]
        super().__init__(n_var=6, n_obj=2, n_ieq_constr=8, xl=np.array(lower), xu=np.array(upper))
        self.model = model

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        cement, slag, fly_ash, water, _, coarse = X.T
        sand, binder = 2650 * (0.98 - X @ (1 / DENSITIES)), cement + slag + fly_ash
        ratio, fines = water / binder, sand / (sand + coarse)
        out["F"] = np.column_stack(
            [-self.model.predict(np.column_stack([X, sand, np.full(len(X), 28)])), cement]
        )
        ratios = [
            0.3 - ratio,
            ratio - 0.6,
            slag / binder - 0.5,
            fly_ash / binder - 0.35,
            0.35 - fines,
            fines - 0.5,
        ]
        out["G"] = np.column_stack([*ratios, 1 - sand / 594, sand / 992.6 - 1])


if __name__ == "__main__":
    found = minimize(Concrete(joblib.load(sys.argv[1])), NSGA2(pop_size=100), ("n_gen", 200), seed=0)
    np.savetxt(sys.argv[2], np.hstack([found.X, found.F]), delimiter=",")
