"""Token doses, such as 0.2 kg of fly ash in a cubic metre, are left out where no goal notices."""

import numpy as np

from mixopt.search.task import Evaluator, Task
from mixopt.surrogates.arrays import Floats

MINIMUM_DOSE = 0.01  # of the most of that material that the limits allow


def without_token_doses(task: Task, evaluator: Evaluator, points: Floats, values: Floats) -> Floats:
    polytope, goals = task.region.polytope, evaluator.goals
    is_amount = np.array([name in task.problem.materials for name in task.region.names])
    token = is_amount & (polytope.lower == 0) & (points > 0) & (points < MINIMUM_DOSE * polytope.most)
    if not task.problem.search.round or not len(rows := np.flatnonzero(token.any(axis=1))):
        return points
    unnoticed = MINIMUM_DOSE / 10 * np.abs(values[rows, :goals])
    for attempt in range(4):  # each lets other materials make up the difference
        trials = polytope.without(points[rows], token[rows], attempt)
        new = evaluator(trials)
        fine = (new[:, :goals] <= values[rows, :goals] + unnoticed).all(axis=1)
        fine &= (new[:, goals:] <= 0).all(axis=1) & ~(token[rows] & (trials > 0)).any(axis=1)
        points[rows[fine]] = trials[fine]
    return points
