"""What each mix is measured against: the baseline, or else the best comparable tested mix."""

import numpy as np

from mixopt.fitting.assessment import Assessment
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.requirements import Goal
from mixopt.problems.spec.sources import BUILT_IN_SOURCES
from mixopt.results.solution import Reference, Tested
from mixopt.results.terms import GoalTerm
from mixopt.search.task import Task
from mixopt.surrogates.arrays import Bools


def find_reference(
    task: Task, found: Assessment, baseline: Assessment | None, tested: Tested | None
) -> Reference | None:
    goal = next((each for each in task.goals if not ex.readings(each.value)), task.goals[0])
    if baseline is None:
        return _best_tested(task, goal, found, tested) if tested else None
    verdicts = zip(baseline.comparisons, baseline.met[0], strict=True)
    fails = [each.text for (limit, each), met in verdicts if not met and limit.source not in BUILT_IN_SOURCES]
    columns = {name: np.repeat(each, len(found.X)) for name, each in baseline.columns(task.goals).items()}
    return Reference(GoalTerm.of(goal), columns, {}, fails=tuple(fails))


def _best_tested(task: Task, goal: Goal, assessment: Assessment, tested: Tested) -> Reference | None:
    """A measurement is set against the plain prediction, since both estimate the same thing and a bound does not."""
    mixes, sign = assessment.columns(task.goals), -1 if goal.maximize else 1
    losses = sign * tested.columns[goal.column]
    complete = np.isfinite([losses, *(tested.columns[each.label] for each in task.readings)]).all(axis=0)
    if not complete.any():
        return None
    within_limits = bool((complete & tested.compliant).any())
    candidates = np.flatnonzero(complete & tested.compliant if within_limits else complete)
    candidates = candidates[np.argsort(losses[candidates], kind="stable")]

    # More is not better for a response that limits hold from both sides: those limits alone decide.
    sought = ex.readings(*(each.value for each in task.goals))
    limited = [each for each in task.readings if each.plain not in {other.plain for other in sought}]
    one_sided = [a for a in limited if all(a.side == b.side for b in limited if a.plain == b.plain)]
    own = {each.plain for each in ex.readings(goal.value)}
    matched = [each for each in (*sought, *one_sided) if each.plain not in own]

    def reaching(labels: list[str]) -> Bools:
        reached = np.ones((len(mixes[goal.column]), len(candidates)), dtype=bool)
        for each, label in zip(matched, labels, strict=True):
            reached &= each.side * tested.columns[label][candidates] <= each.side * mixes[label][:, None]
        return reached

    as_good = reaching([each.plain.label for each in matched])
    found, best = as_good.any(axis=1), candidates[as_good.argmax(axis=1)]
    ahead = losses[candidates] < sign * mixes[goal.column][:, None]
    uncertain = [each for each in task.goals if ex.readings(each.value)]
    return Reference(
        GoalTerm.of(goal),
        {name: np.where(found, column[best], np.nan) for name, column in tested.columns.items()},
        {each.column: assessment.compute([ex.at_prediction(each.value)])[:, 0] for each in uncertain},
        [tested.rows[row] if reached.any() else None for row, reached in zip(best, as_good, strict=True)],
        tuple(matched),
        within_limits,
        np.count_nonzero(ahead & reaching([each.label for each in matched]), axis=1) if matched else None,
    )
