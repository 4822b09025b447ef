"""From a problem to checked mixes."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mixopt.analysis.solution import result_of
from mixopt.errors import ArgumentError, InfeasibleError
from mixopt.fitting.training import GivenModels
from mixopt.outputs import Result
from mixopt.problems.problem import Problem
from mixopt.search.annealer import Annealer, default_evaluations
from mixopt.search.archive import spread_out, undominated
from mixopt.search.diagnosis import explain_failure
from mixopt.search.minimum_dose import without_token_doses
from mixopt.search.task import Evaluator, Task, pose, prepare
from mixopt.surrogates.arrays import Floats

if TYPE_CHECKING:
    from mixopt.search.algorithms import TaskProblem

MAX_MIXES = 200
NOISE = 1e-11  # equal sums of different amounts differ by less than this share
MOST_EXTRA_WORK = 50  # times the default, at which a search ends even with time to spare


def solve(
    problem: Problem,
    models: GivenModels = None,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    evaluations: int | None = None,
    certify: bool | float = False,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """The best mixes that meet every limit. Raises InfeasibleError, with the reason, if none is found.

    `models` come from `fit`, or map responses to fitted regressors; by default they are trained or fetched from
    the cache. `time_limit` is the search's length in seconds. `evaluations` sets its length by work instead, and
    replays a timed search from `result.evaluations`. `certify` also proves a bound for tree models, within a minute
    or within that many seconds. `progress` is called with the share that is done.
    """
    for name, value in (("time_limit", time_limit), ("evaluations", evaluations)):
        if value is not None and not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
            raise ArgumentError(f"{name} should be a number above zero, not {value!r}")
    task = prepare(problem, models, seed)
    if not certify:
        try:
            return _solved(task, seed, time_limit, evaluations, progress)
        except InfeasibleError:
            if (trial := _as_trial(task)) is None:
                raise
            return _solved(trial, seed, time_limit, evaluations, progress)
    from mixopt.certify import proof

    proof.check_certifiable(task)
    result = _solved(task, seed, time_limit, evaluations, progress)
    proof.certify(result, proof.TIME_LIMIT if certify is True else certify)
    return result


def _as_trial(task: Task) -> Task | None:
    """With no test at all, bounds can be too wide for any mix. A first trial is then designed to the prediction."""
    problem = task.problem
    untested = [
        problem.responses[name]
        for name, model in task.models.items()
        if model.prior_domain and not model.domain
    ]
    if not (open_ := [stated for stated in untested if stated.design_to is None]):
        return None
    for stated in open_:
        stated.design_to = "prediction"
    return pose(task.models)


def _solved(
    task: Task,
    seed: int,
    time_limit: float | None,
    evaluations: int | None,
    progress: Callable[[float], None] | None,
) -> Result:
    # The faster forms of the models can disagree with the full ones at a limit; then the full ones search.
    for exact in (False, True):
        deadline = np.inf if time_limit is None else time.perf_counter() + time_limit
        found, used = _search(task, Evaluator(task, exact=exact), seed, evaluations, deadline, progress)
        if not len(found):
            raise explain_failure(task, seed)
        points, passed = _checked(task, found)
        if passed >= 0.9 or (exact and len(points)):
            return result_of(task, points, seed, time_limit, used)
    raise explain_failure(task, seed)


def to_pymoo(problem: Problem, models: GivenModels = None, *, seed: int = 0) -> "TaskProblem":
    """A pymoo Problem for any algorithm. It carries `sampling`, `repair`, `names` and `mixes(X)`."""
    from mixopt.search.algorithms import TaskProblem

    task = prepare(problem, models, seed)
    return TaskProblem(task, Evaluator(task, exact=True))


def _search(
    task: Task,
    evaluator: Evaluator,
    seed: int,
    evaluations: float | None,
    deadline: float,
    progress: Callable[[float], None] | None,
) -> tuple[Floats, int]:
    """Feasible points that span the front, and the evaluations used."""
    polytope, extra = task.region.polytope, 1 if deadline == np.inf else MOST_EXTRA_WORK
    if task.problem.search.algorithm == "anneal":
        annealer = Annealer(polytope, evaluator, seed, task.starts())
        budget = evaluations or extra * annealer.worth(default_evaluations(polytope, evaluator))
        annealer.run(budget, deadline, progress)
        archive, used = annealer.archive, annealer.evaluations
    else:
        from mixopt.search.algorithms import GENERATIONS, POPULATION, run_pymoo

        budget = evaluations or extra * POPULATION * GENERATIONS
        archive, used = run_pymoo(task, evaluator, seed, budget, deadline, progress)
    if not archive.feasible:
        return archive.points[:0], used
    kept = spread_out(archive.values[:, : evaluator.goals], MAX_MIXES)[0]
    return without_token_doses(task, evaluator, archive.points[kept], archive.values[kept]), used


def _checked(task: Task, points: Floats) -> tuple[Floats, float]:
    """The points that meet every limit as written and on the full models, in order along the front; and their share."""
    points = task.region.polytope.as_written(points)
    assessment = task.assess(task.region.values(points))
    losses = assessment.compute([goal.loss for goal in task.goals])
    passed = task.admits(assessment) & np.isfinite(losses).all(axis=1)
    noise = NOISE * np.abs(losses[passed]).max(axis=0, initial=0)
    kept = np.flatnonzero(passed)[undominated(losses[passed], noise)]
    return points[kept[np.lexsort(losses[kept].T)]], float(passed.mean())
