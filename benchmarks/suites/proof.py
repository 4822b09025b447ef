"""Proofs of optimality on tree models, beside the textbook mixed-integer model on HiGHS."""

from typing import Any

import highspy
import numpy as np
import pandas as pd

import mixopt
from mixopt.benchmarks.harness import Findings, Settings, timed
from mixopt.benchmarks.race import race_model
from mixopt.certify.proof import certify
from mixopt.outputs import Result
from mixopt.problems.problem import Problem
from mixopt.search.task import prepare
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.trees import TreeEnsemble

TIME_LIMIT = 60.0
METHOD = (
    "The strongest mix with at most 200 kg/m3 of cement under the search race's limits, on scikit-learn's boosted "
    "trees (depth 4, 3 features a split, rate 0.077) fitted to Yeh's results. Both provers start from the default "
    f"search's answer and get {TIME_LIMIT:g} s on one thread, with kernels warm. The textbook model has a binary for "
    "each threshold and a weight for each leaf; it is given the trees with the age and the ranges already folded in. "
    "The second table runs mixopt alone: the catalogue's tree models on the embedded example, with plain "
    "predictions, default steps and no need to stay near the data."
)
_PLAIN = {"confidence": 0.5, "stay_near_data": False}


def run(settings: Settings) -> Findings:
    if settings.problem is not None:
        result = mixopt.solve(mixopt.load(settings.problem))
        table = pd.DataFrame([_ours(result, 5 if settings.quick else TIME_LIMIT)])
        return Findings(f"The default search, then a proof of {TIME_LIMIT:g} s at most.", {"proof": table})
    lines = []
    for trees in (10,) if settings.quick else (100, 300, 800):
        result = capped_race(trees)
        for line in (_ours(result, TIME_LIMIT), {"prover": "textbook", **textbook(result, TIME_LIMIT)}):
            lines.append({"trees": trees, **line})
    tables = {"boosted trees": pd.DataFrame(lines)}
    if not settings.quick:
        tables["other models and goals"] = pd.DataFrame(_other_cases())
    return Findings(METHOD, tables)


def capped_race(trees: int, seed: int = 0) -> Result:
    """The default search's answer on this many boosted trees."""
    stated = mixopt.example("concrete").to_dict()
    changes = {"limits": [*stated["limits"], "cement <= 200"], "search": _PLAIN | {"round": False}}
    problem = Problem.model_validate(stated | changes | {"maximize": ["strength"], "minimize": []})
    return mixopt.solve(problem, {"strength": race_model(trees, seed)}, seed=seed)


def _ours(result: Result, time_limit: float) -> dict[str, Any]:
    certify(result, 0.01)
    certificate = certify(result, time_limit)
    return {
        "prover": "mixopt",
        **{key: certificate[key] for key in ("found", "bound", "gap", "closed", "seconds")},
    }


def _other_cases() -> list[dict[str, Any]]:
    stated, lines = mixopt.example("concrete").to_dict() | {"search": _PLAIN}, []
    goals = {
        "most strength at the knee's cement": {},
        "least cost for 50 MPa": {
            "maximize": [],
            "minimize": ["cost"],
            "limits": [*stated["limits"], "strength >= 50"],
        },
    }
    for model in ("gradient_boosting", "xgboost", "random_forest", "extra_trees"):
        for goal, changes in goals.items():
            problem = Problem.model_validate(stated | changes | {"responses": {"strength": {"model": model}}})
            lines.append({"model": model, "goal": goal, **_ours(mixopt.solve(problem), 10)})
    return lines


def textbook(result: Result, time_limit: float) -> dict[str, Any]:
    """The greatest prediction, by the usual mixed-integer model of a tree ensemble, linked to the mix's rows.

    For one response on trees whose inputs are the problem's variables, with no steps.
    """
    task = prepare(result.problem, result.models, result.seed)
    start = result.mixes.loc[result.recommended, task.region.names].to_numpy(float)
    polytope, trees = (
        task.region.polytope,
        getattr(next(iter(task.models.values())).surrogate, "predictor", None),
    )
    assert isinstance(trees, TreeEnsemble)
    highs, initial = highspy.Highs(), []
    highs.silent()
    for option, setting in {"time_limit": float(time_limit), "mip_rel_gap": 1e-6}.items():
        highs.setOptionValue(option, setting)

    def variable(value: float, low: float = 0, high: float = 1, gain: float = 0, whole: bool = False) -> Any:
        initial.append(float(value))
        return (highs.addIntegral if whole else highs.addVariable)(low, high, gain)

    def build(trees: TreeEnsemble, least: Floats, most: Floats) -> None:
        x = [variable(*ends) for ends in zip(start, least, most, strict=True)]
        for row, (weights, limit) in enumerate(zip(polytope.A, polytope.b, strict=True)):
            total = highs.qsum(
                weight * each for weight, each in zip(weights.tolist(), x, strict=True) if weight
            )
            highs.addConstr(total == limit if row < polytope.equalities else total <= limit)
        below = {}
        for j in np.unique(trees.feature[trees.feature >= 0]):
            cuts = np.unique(trees.threshold[trees.feature == j]).tolist()
            for rank, cut in enumerate(cuts):
                below[j, cut] = z = variable(start[j] <= cut, whole=True)
                highs.addConstr(x[j] + float(most[j] - cut) * z <= most[j])
                highs.addConstr(x[j] + float(cut - least[j]) * z >= cut)
                if rank:
                    highs.addConstr(below[j, cuts[rank - 1]] <= z)

        def leaves(node: int, reached: bool) -> list[Any]:
            if (j := trees.feature[node]) < 0:
                return [variable(reached, gain=trees.value[node])]
            cut = float(trees.threshold[node])
            left = leaves(trees.left[node], reached and start[j] <= cut)
            right = leaves(trees.right[node], reached and start[j] > cut)
            highs.addConstr(highs.qsum(left) <= below[j, cut])
            highs.addConstr(highs.qsum(right) + below[j, cut] <= 1)
            return left + right

        for root in trees.roots:
            highs.addConstr(highs.qsum(leaves(root, True)) == 1)
        highs.changeObjectiveOffset(trees.offset)
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        highs.setSolution(len(initial), np.arange(len(initial), dtype=np.int32), np.array(initial))

    build(trees.within(polytope.least, polytope.most), polytope.least, polytope.most)
    seconds = timed(highs.run)[1]
    found, bound = float(trees.predict(start[np.newaxis])[0]), highs.getInfo().mip_dual_bound
    closed = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return {"found": found, "bound": bound, "gap": 1 - found / bound, "closed": closed, "seconds": seconds}
