"""A mix design problem as pymoo sees it, with sampling and repair that stay inside the polytope."""

from typing import Any

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling

from mixopt.problems.region.moves import SCALE, WIDTH
from mixopt.problems.region.polytope import Polytope
from mixopt.surrogates.arrays import Floats

FIXED_RANGE = 1e-6  # as a share of the value


class MixProblem(Problem):
    """Minimises the goals, those to maximise negated. Variables are `names`; a category holds its choice's index.

    `evaluator` maps points to their goals followed by their soft limits' excess. The last constraint is the
    distance outside the polytope. Under any algorithm, points are repaired before they are evaluated and the
    population keeps the repaired ones, so no operator can lose a limit.
    """

    def __init__(self, names: list[str], polytope: Polytope, evaluator: Any, goals: int, soft: int) -> None:
        half = 0.499 * (polytope.choices > 0)  # the first and last choices get as much room as the others
        # Algorithms divide by each variable's range, so a fixed one gets some, which the repair takes back.
        half += FIXED_RANGE * polytope.box[SCALE] * (polytope.box[WIDTH] == 0)
        super().__init__(
            n_var=len(names),
            n_obj=goals,
            n_ieq_constr=soft + 1,
            xl=polytope.least - half,
            xu=polytope.most + half,
            requires_kwargs=True,
        )
        self.names, self.polytope, self.evaluator = names, polytope, evaluator
        self.sampling, self.repair = FeasibleSampling(), FeasibleRepair()

    def __deepcopy__(self, memo: dict) -> "MixProblem":
        return self  # pymoo copies algorithms for their history; nothing in here changes

    def _evaluate(self, X: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        X = np.ascontiguousarray(X, dtype=float)
        if (algorithm := kwargs.get("algorithm")) is not None:
            X = out["X"] = self.repair._do(self, X, random_state=algorithm.random_state)
        values = np.nan_to_num(self.evaluator(X), nan=1e30, posinf=1e30, neginf=1e30)
        undefined = (values >= 1e30).any(axis=1)
        out["F"] = values[:, : self.n_obj]
        outside = np.where(undefined, 1e30, self.polytope.excess(X))
        out["G"] = np.column_stack([values[:, self.n_obj :], outside])


class FeasibleSampling(Sampling):
    def _do(
        self, problem: MixProblem, n_samples: int, *args: Any, random_state: Any = None, **kwargs: Any
    ) -> Floats:
        return problem.polytope.sample(n_samples, np.random.default_rng(random_state))


class FeasibleRepair(Repair):
    def _do(self, problem: MixProblem, X: Floats, random_state: Any = None, **kwargs: Any) -> Floats:
        polytope = problem.polytope
        grid = np.where(polytope.choices > 0, 1, polytope.steps)
        counts = X / np.where(grid > 0, grid, 1)
        off = (polytope.excess(X) > 0) | ((grid > 0) & (np.abs(counts - np.rint(counts)) > 1e-9)).any(axis=1)
        X = np.array(X, dtype=float)
        if off.any():
            X[off] = polytope.repair(X[off], np.random.default_rng(random_state or 0))
        return X
