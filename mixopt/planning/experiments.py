"""A first plan of experiments, as a table to fill in and feed back."""

import numpy as np
import pandas as pd

from mixopt.data.checks import LEAST_MIXES
from mixopt.errors import ArgumentError, did_you_mean
from mixopt.fitting.training import check_seed
from mixopt.planning.classical import classical
from mixopt.planning.design_space import Ground
from mixopt.planning.exchange import d_optimal, space_filling
from mixopt.problems.problem import Problem
from mixopt.surrogates.arrays import Floats

METHODS = ("space_filling", "d_optimal", "factorial", "central_composite")
MAX_RUNS = 500


def design(
    problem: Problem, method: str = "space_filling", runs: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """Distinct mixes inside every limit that needs no model, in a random order, with empty columns for their results.

    `runs` is the number of mixes, or for the factorial and central composite methods the most allowed. Each mix has
    a row for every age that the problem asks about. Remarks are in `attrs["notes"]`.
    """
    if not isinstance(problem, Problem):
        raise ArgumentError(
            f"expected a Problem, not a {type(problem).__name__}; read a file with mixopt.load"
        )
    check_seed(seed)
    if (name := str(method).lower().replace("-", "_").replace(" ", "_")) not in METHODS:
        raise ArgumentError(f"there is no method '{method}'{did_you_mean(name, METHODS)}")
    if runs is not None and not (isinstance(runs, int | np.integer) and 2 <= runs <= MAX_RUNS):
        raise ArgumentError(
            f"the number of mixes should be a whole number from 2 to {MAX_RUNS}, not {runs!r}"
        )
    ground, rng = Ground(problem), np.random.default_rng(seed)
    if name in ("space_filling", "d_optimal"):
        points, notes = (space_filling if name == "space_filling" else d_optimal)(ground, runs, rng)
    else:
        points, notes = classical(ground, name == "central_composite", runs, MAX_RUNS, rng)
    if len(ground.dependents):
        notes.append(f"The equalities are made up with {ground.names(ground.dependents)}.")
    if len(points) < LEAST_MIXES and problem.responses:
        notes.append(f"A model needs at least {LEAST_MIXES} mixes, and this plan has {len(points)}.")
    sheet = _sheet(ground, rng.permutation(points))
    sheet.attrs["notes"] = ground.notes + notes
    return sheet


def _sheet(ground: Ground, points: Floats) -> pd.DataFrame:
    problem, mixes = ground.problem, pd.DataFrame(points, columns=ground.region.names)
    for name, condition in problem.conditions.items():
        if choices := condition.choices:
            mixes[name] = [choices[int(index) if len(choices) > 1 else 0] for index in mixes[name]]
    rows = pd.concat([mixes.assign(**test) for test in ground.tests]).drop_duplicates()
    rows = rows.reset_index(names="run number").sort_values(
        ["run number", *filter(None, [problem.age])], kind="stable"
    )
    rows["run number"] += 1
    if problem.data.group and problem.data.group not in rows:
        rows[problem.data.group] = "plan"
    rows[list(problem.responses)] = np.nan
    taken = "run" in rows
    return rows.rename(columns={} if taken else {"run number": "run"}).reset_index(drop=True)
