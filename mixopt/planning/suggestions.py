"""The next mixes to cast."""

import numpy as np
import pandas as pd

from mixopt.errors import InfeasibleError, MethodError
from mixopt.fitting.models import Models
from mixopt.fitting.training import GivenModels, models_for
from mixopt.planning.improvement import Improvement
from mixopt.planning.tested import tested_mixes
from mixopt.problems.formulas import expression as ex
from mixopt.problems.problem import Problem
from mixopt.problems.region import moves
from mixopt.problems.region.linear import Row
from mixopt.search.annealer import Annealer
from mixopt.search.task import Evaluator, Task, check_goals, pose
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.jit import kernel

MAX_SUGGESTIONS = 50
SCOUTS = 512
EVALUATIONS = 6000  # for each mix of the batch
DISTINCT = 0.03  # of a variable's range: two mixes differ by more than this in at least one
WEAK_CHANCE = 0.05


def suggest(
    problem: Problem,
    models: GivenModels = None,
    n: int = 5,
    seed: int = 0,
    *,
    stay_near_data: bool | None = None,
) -> pd.DataFrame:
    """The `n` untested mixes that together are expected to improve the tested front most, the most useful first.

    They meet every limit that needs no model; limits on responses count by the chance of meeting them. They may lie
    far from the tested mixes, and are then marked `far_from_data`, unless `stay_near_data` is set here or spelt out
    in the problem. Remarks are in `attrs["notes"]`.
    """
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_SUGGESTIONS:
        raise MethodError(
            f"the number of mixes should be a whole number from 1 to {MAX_SUGGESTIONS}, not {n!r}"
        )
    task = _pose(problem, models, seed, stay_near_data)
    region, rng = task.region, np.random.default_rng(seed)
    starts = region.polytope.repair(task.starts(), rng)
    scouts = region.values(np.vstack([starts, region.polytope.sample(SCOUTS, rng)]))
    improvement = Improvement(task, scouts, seed)
    objective, gains = _Objective(task, improvement), []
    picks = scouts[:0]
    while len(picks) < n:
        archive = (
            Annealer(region.polytope, objective, int(rng.integers(2**31)), starts).run(EVALUATIONS).archive
        )
        if not archive.feasible:
            break
        point = region.polytope.as_written(archive.points[0])
        picks, starts = np.vstack([picks, region.values(point[np.newaxis])]), np.vstack([starts, point])
        gains.append(max(float(improvement(picks[-1:])[0]), 0.0))
        objective.pick(picks[-1])
    assessment = task.assess(picks if len(picks) else scouts)
    certain = [not ex.readings(comparison.excess) for _, comparison in assessment.comparisons]
    if len(picks) < n or not assessment.met[:, certain].all():
        soft = list(dict.fromkeys(limit.text for limit, each in region.soft if not ex.readings(each.excess)))
        raise InfeasibleError(
            f"only {len(picks)} untested mixes that differ from each other were found, not {n}, inside "
            f"{' and '.join([*soft, 'the other limits']) if soft else 'the limits'}; "
            "ask for fewer, or widen the limits",
            soft,
        )
    table = assessment.table(task.goals).assign(expected_improvement=gains, distance=task.distances(picks))
    outside = np.any([around.outside(inputs(picks)) for around, inputs in task.neighbourhoods], axis=0)
    table["far_from_data"] = (table["distance"] > 1.001) | outside
    table.attrs["notes"] = _notes(task, table, len(improvement.tested))
    return table


def _pose(problem: Problem, models: GivenModels, seed: int, stay_near_data: bool | None) -> Task:
    check_goals(problem)
    if isinstance(problem, Problem) and models is not None and not isinstance(models, Models):
        # Own regressors are calibrated only if the problem asks for bounds.
        bounded = problem.model_copy(deep=True)
        for response in bounded.responses.values():
            response.confidence = 0.9
        models = models_for(bounded, models, seed)
    models = models_for(problem, models, seed)
    if stay_near_data is None:
        stay_near_data = "stay_near_data" in problem.search.model_fields_set and problem.search.stay_near_data
    search = problem.search.model_copy(update={"stay_near_data": stay_near_data})
    task = pose(problem.model_copy(update={"search": search}), models)
    if not task.readings:
        raise MethodError(
            "no goal or limit uses a response, so no cast can teach anything; use `mixopt solve`"
        )
    for reading in task.readings:
        if not models[reading.response].surrogate.has_bounds:
            raise MethodError(
                f"suggestions need bounds on {reading.response}, but its regressor was taken at confidence = 0.5; "
                "pass the regressor itself, or fit it again with a higher confidence"
            )
    return task


class _Objective:
    """For the annealer: the gain as a loss, then the limits that need no model, then the likeness to a known mix."""

    def __init__(self, task: Task, improvement: Improvement) -> None:
        soft = [comparison for _, comparison in task.region.soft if not ex.readings(comparison.excess)]
        self._region, self._improvement = task.region, improvement
        self._limits = Evaluator(task, [ex.ZERO], soft)
        box = task.region.polytope.box
        self._apart = np.where(box[moves.CHOICES] > 0, 0, DISTINCT * box[moves.WIDTH]) + 1e-9
        self._known = tested_mixes(task.models)
        self.linear: list[Row | None] = [None]
        self.cost, self.smooth = improvement.cost, False

    def pick(self, mix: Floats) -> None:
        self._improvement.pick(mix)
        self._known = np.vstack([self._known, mix])

    def __call__(self, points: Floats) -> Floats:
        mixes = self._region.values(points)
        gain = self._improvement(mixes)
        loss = -np.sign(gain) * np.sqrt(np.abs(gain))  # gains span orders of magnitude
        repeats = 1 - _least_gaps(mixes / self._apart, self._known / self._apart)
        return np.column_stack([loss, self._limits(points)[:, 1:], repeats])


@kernel
def _least_gaps(mixes: Floats, known: Floats) -> Floats:
    """To the nearest known mix, by the variable that differs most; 2 for any that is further."""
    gaps = np.full(len(mixes), 2.0)
    for i in range(len(mixes)):
        for other in range(len(known)):
            gap = 0.0
            for j in range(mixes.shape[1]):
                gap = max(gap, abs(mixes[i, j] - known[other, j]))
                if gap >= gaps[i]:
                    break
            gaps[i] = min(gaps[i], gap)
    return gaps


def _notes(task: Task, table: pd.DataFrame, acceptable: int) -> list[str]:
    notes = [*task.models.notes, *task.notes]
    if not acceptable:
        notes.append(
            "No tested mix is known to meet the limits, so any mix that meets them counts as an improvement."
        )
    if far := int(table["far_from_data"].sum()):
        notes.append(
            f"{far} of {len(table)} mixes are far from every tested mix: they are trials, and their predictions "
            "are extrapolations."
        )
    if idle := int((table["expected_improvement"] == 0).sum()):
        notes.append(
            f"{idle} of {len(table)} mixes are not expected to improve on the tested ones; they come closest."
        )
    for column in table.columns[table.columns.str.startswith("chance(")]:
        if table[column].max() < WEAK_CHANCE:
            notes.append(
                f"No suggestion has more than a {table[column].max():.1%} chance of meeting {column[7:-1]}."
            )
    return notes
