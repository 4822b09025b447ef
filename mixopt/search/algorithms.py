"""Our search as a pymoo Algorithm, and pymoo's own algorithms set up for mixes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from mixopt.problems.region.pymoo_problem import MixProblem
from mixopt.search.annealer import Annealer, default_evaluations
from mixopt.search.archive import Archive
from mixopt.search.task import Evaluator, Task
from mixopt.surrogates.arrays import Floats

POPULATION, GENERATIONS = 100, 200


class TaskProblem(MixProblem):
    """What `mixopt.to_pymoo` returns."""

    def __init__(self, task: Task, evaluator: Evaluator) -> None:
        super().__init__(task.region.names, task.region.polytope, evaluator, evaluator.goals, evaluator.soft)
        self.task = task

    def mixes(self, X: Floats) -> Any:
        """Points, such as a pymoo result's X, as the DataFrame that `Result.mixes` would be."""
        values = self.task.region.values(np.atleast_2d(X).astype(float))
        return self.task.assess(values).table(self.task.goals)


class Annealing(Algorithm):
    """mixopt's default search, for `pymoo.optimize.minimize` on a problem from `mixopt.to_pymoo`."""

    termination: Any

    def __init__(self, evaluations_per_generation: int = 2000, **options: Any) -> None:
        super().__init__(**options)
        self.evaluations_per_generation = evaluations_per_generation

    def _setup(self, problem: TaskProblem, **options: Any) -> None:
        if self.termination is None:
            budget = default_evaluations(problem.polytope, problem.evaluator)
            self.termination = MaximumFunctionCallTermination(budget)

    def _initialize_advance(self, infills: Any = None, **options: Any) -> None:
        task, seed = self.problem.task, int(self.random_state.integers(2**31))
        self.annealer = Annealer(task.region.polytope, self.problem.evaluator, seed, task.starts())
        self._advance()

    def _advance(self, infills: Any = None, **options: Any) -> None:
        annealer = self.annealer.run(self.annealer.evaluations + self.evaluations_per_generation)
        X = annealer.archive.points.copy()
        F, G = self.problem.evaluate(X, return_values_of=["F", "G"])
        self.pop, self.evaluator.n_eval = Population.new(X=X, F=F, G=G), annealer.evaluations


def run_pymoo(
    task: Task,
    evaluator: Evaluator,
    seed: int,
    evaluations: float,
    deadline: float,
    progress: Callable[[float], None] | None,
) -> tuple[Archive, int]:
    """The best of all that the problem's named algorithm evaluated, and how many evaluations that took."""
    problem = TaskProblem(task, evaluator)
    algorithm = _named(task.problem.search.algorithm, problem)
    algorithm.setup(problem, seed=seed, termination=("n_gen", 10**9))
    archive = Archive(problem.n_var, problem.n_obj, np.ones(problem.n_obj + evaluator.soft), 4 * POPULATION)
    start = time.perf_counter()
    while (infills := algorithm.ask()) is not None and len(infills):
        algorithm.evaluator.eval(problem, infills, algorithm=algorithm)
        X, F, G = infills.get("X", "F", "G")
        archive.offer(X, np.hstack([np.where(G[:, -1:] > 0, np.inf, F), G[:, :-1]]))
        used, now = algorithm.evaluator.n_eval, time.perf_counter()
        if used >= evaluations or now >= deadline:
            break
        algorithm.tell(infills=infills)
        if progress is not None:
            progress(max(used / evaluations, (now - start) / (deadline - start)))
    return archive, algorithm.evaluator.n_eval


def _named(name: str, problem: MixProblem) -> Algorithm:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.algorithms.moo.sms import SMSEMOA
    from pymoo.algorithms.soo.nonconvex.ga import FitnessSurvival
    from pymoo.operators.selection.tournament import TournamentSelection
    from pymoo.util.ref_dirs.das_dennis import DasDennis

    options = {"pop_size": POPULATION, "sampling": problem.sampling, "repair": problem.repair}
    if problem.n_obj == 1:  # the three differ only in how they spread a front
        return NSGA2(**options, survival=FitnessSurvival(), selection=TournamentSelection(_least_violation))
    if name == "nsga2":
        return NSGA2(**options)
    options["selection"] = TournamentSelection(_least_violation)
    if name == "smsemoa":
        return SMSEMOA(**options)
    grids = (DasDennis(partitions, problem.n_obj) for partitions in range(POPULATION, 0, -1))
    return NSGA3(next(grid for grid in grids if grid.number_of_points() <= POPULATION).next(), **options)


def _least_violation(population: Population, pairs: np.ndarray, **options: Any) -> np.ndarray:
    """pymoo's own tournaments break some ties without the seed. Pairs are drawn at random, so the first can win."""
    violation = population.get("CV")[pairs, 0]
    return pairs[np.arange(len(pairs)), violation.argmin(axis=1)][:, np.newaxis]
