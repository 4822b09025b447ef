"""The default search on constrained problems from pymoo's collection, against NSGA-II at equal time."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import mixopt
from mixopt.benchmarks.contest import hypervolume
from mixopt.benchmarks.harness import Findings, Settings, timed
from mixopt.benchmarks.peers import GENERATIONS, POPULATION
from mixopt.surrogates.arrays import Floats

_TRUSS = "max(20 * sqrt(16 + c**2) / (c * a), 80 * sqrt(1 + c**2) / (c * b))"
# Goals, then limits, over the variables a, b, c, ... in pymoo's order. pymoo's own code scores the answers.
PROBLEMS: dict[str, tuple[list[str], list[str]]] = {
    "bnh": (
        ["4 * a**2 + 4 * b**2", "(a - 5)**2 + (b - 5)**2"],
        ["(a - 5)**2 + b**2 <= 25", "(a - 8)**2 + (b + 3)**2 >= 7.7"],
    ),
    "srn": (
        ["2 + (a - 2)**2 + (b - 1)**2", "9 * a - (b - 1)**2"],
        ["a**2 + b**2 <= 225", "a - 3 * b + 10 <= 0"],
    ),
    "osy": (
        [
            "-(25 * (a - 2)**2 + (b - 2)**2 + (c - 1)**2 + (d - 4)**2 + (e - 1)**2)",
            "a**2 + b**2 + c**2 + d**2 + e**2 + f**2",
        ],
        ["2 <= a + b <= 6", "b - a <= 2", "a - 3 * b <= 2", "(c - 3)**2 + d <= 4", "(e - 3)**2 + f >= 4"],
    ),
    "truss2d": (["a * sqrt(16 + c**2) + b * sqrt(1 + c**2)", _TRUSS], [f"{_TRUSS} <= 100000"]),
    "zdt1": (
        [
            "a",
            "(1 + 9 * (b + c + d + e + f + g + h + i + j) / 9) - sqrt(a * (1 + b + c + d + e + f + g + h + i + j))",
        ],
        [],
    ),
    "g1": (
        ["5 * (a + b + c + d) - 5 * (a**2 + b**2 + c**2 + d**2) - (e + f + g + h + i + j + k + l + m)"],
        [
            *("2 * a + 2 * b + j + k <= 10", "2 * a + 2 * c + j + l <= 10", "2 * b + 2 * c + k + l <= 10"),
            *("j <= 8 * a", "k <= 8 * b", "l <= 8 * c", "j <= 2 * d + e", "k <= 2 * f + g", "l <= 2 * h + i"),
        ],
    ),
    "g6": (
        ["(a - 10)**3 + (b - 20)**3"],
        ["(a - 5)**2 + (b - 5)**2 >= 100", "(a - 6)**2 + (b - 5)**2 <= 82.81"],
    ),
    "g9": (
        [
            "(a - 10)**2 + 5 * (b - 12)**2 + c**4 + 3 * (d - 11)**2 + 10 * e**6 + 7 * f**2 + g**4 - 4 * f * g"
            " - 10 * f - 8 * g"
        ],
        [
            "2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e <= 127",
            "7 * a + 3 * b + 10 * c**2 + d - e <= 282",
            "23 * a + b**2 + 6 * f**2 - 8 * g <= 196",
            "4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g <= 0",
        ],
    ),
}


def run(settings: Settings) -> Findings:
    seeds, names = (range(1), ["bnh", "g6"]) if settings.quick else (range(5), list(PROBLEMS))
    generations = 10 if settings.quick else GENERATIONS
    runs = pd.DataFrame(
        [{"problem": name} | _race(name, seed, generations) for name in names for seed in seeds]
    )
    method = (
        f"Medians of {len(seeds)} seeds, one thread. Both sides' answers are evaluated by pymoo's own definition of "
        "the problem. With two goals the figure is hypervolume, from 10% beyond the worst of both sides' fronts, as a "
        "share of the best side's; with one it is the value found, where lower is better. NSGA-II (pymoo's GA for one "
        f"goal) has 100 individuals, and runs once for as long as mixopt's default took and once "
        f"for {generations} generations."
    )
    return Findings(method, {"Known problems": runs.groupby("problem", sort=False).median().reset_index()})


def _race(name: str, seed: int, generations: int) -> dict[str, Any]:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from pymoo.termination.max_time import TimeBasedTermination

    theirs = get_problem(name, **({"n_var": 10} if name == "zdt1" else {}))
    letters = list("abcdefghijklm"[: theirs.n_var])
    # We refuse a denominator that can be zero.
    lower = np.maximum(theirs.xl, 1e-5) if name == "truss2d" else theirs.xl
    ends = {
        letter: [float(low), float(high)] for letter, low, high in zip(letters, lower, theirs.xu, strict=True)
    }
    goals, limits = PROBLEMS[name]
    problem = mixopt.Problem.model_validate(
        {"minimize": goals, "limits": limits, "conditions": ends, "search": {"round": False}}
    )

    def scored(X: Floats | None) -> Floats:
        if X is None:
            return np.empty((0, theirs.n_obj))
        F, G = theirs.evaluate(np.atleast_2d(X), return_values_of=["F", "G"])
        return F[(G <= 1e-9).all(axis=1)]

    def stock(termination: Any) -> Floats:
        algorithm = (GA if theirs.n_obj == 1 else NSGA2)(pop_size=POPULATION)
        return scored(minimize(theirs, algorithm, termination, seed=seed).X)

    mixopt.solve(problem, evaluations=2000)
    result, seconds = timed(partial(mixopt.solve, problem, seed=seed))
    full, their_seconds = timed(partial(stock, ("n_gen", generations)))
    fronts = {
        "mixopt": scored(result.mixes[letters].to_numpy()),
        "NSGA-II, equal time": stock(TimeBasedTermination(seconds)),
        "NSGA-II, full run": full,
    }
    if theirs.n_obj == 1:
        scores = {key: front.min(initial=np.inf) for key, front in fronts.items()}
        scores["known best"] = float(np.min(theirs.pareto_front()))
    else:
        both = np.vstack([fronts["mixopt"], full])
        volumes = {
            key: hypervolume(front, both.max(axis=0) + 0.1 * np.ptp(both, axis=0))
            for key, front in fronts.items()
        }
        scores = {key: volume / max(volumes.values()) for key, volume in volumes.items()}
    return {"goals": theirs.n_obj, **scores, "mixopt s": seconds, "full run s": their_seconds}
