"""Nobody weighs 0.2 kg of fly ash into a cubic metre: such amounts are left out where no goal notices."""

import numpy as np

from mixopt.search.task import Evaluator, Task
from mixopt.surrogates.arrays import Floats

CRUMB = 0.01  # of the most of that material that the limits allow


def without_crumbs(task: Task, evaluator: Evaluator, points: Floats, values: Floats) -> Floats:
    polytope, goals = task.region.polytope, evaluator.goals
    is_amount = np.array([name in task.problem.materials for name in task.region.names])
    crumbs = is_amount & (polytope.lower == 0) & (points > 0) & (points < CRUMB * polytope.most)
    if not task.problem.search.round or not len(rows := np.flatnonzero(crumbs.any(axis=1))):
        return points
    unnoticed = CRUMB / 10 * np.abs(values[rows, :goals])
    for attempt in range(4):  # each lets other materials make up the difference
        trials = polytope.without(points[rows], crumbs[rows], attempt)
        new = evaluator(trials)
        fine = (new[:, :goals] <= values[rows, :goals] + unnoticed).all(axis=1) & (new[:, goals:] <= 0).all(
            axis=1
        )
        fine &= ~(crumbs[rows] & (trials > 0)).any(axis=1)
        points[rows[fine]] = trials[fine]
    return points
