"""Whether bounds hold on unseen mixes, and on the lean ones that an optimiser would pick."""

from typing import Any

import numpy as np
import pandas as pd

from mixopt.benchmarks.harness import Findings, Settings
from mixopt.benchmarks.held_out import measured_cases, predict_folds, stock_predictions
from mixopt.benchmarks.race import boosted_trees
from mixopt.benchmarks.tables import Case

PERCENTILES = np.arange(20, 90, 5)
PICKS = 3
LEAST_ROWS = 20  # at one age, to report its coverage
MARGINS = np.linspace(0, 2, 201)  # in standard deviations of the measured strengths

METHOD = (
    "Five folds that keep each mix whole; models and bounds are fitted on the training rows alone. Coverage is "
    "of the 90% interval, and of the default one-sided bound. The backtest takes the unseen mixes of each fold at "
    "the problem's age, with repeated tests averaged. For 14 targets, the 20th to the 85th percentile of their "
    "strengths, it picks the three with least cement whose bound reaches the target. Boosted trees get the "
    "smallest flat margin that matches mixopt's success rate, or comes closest, chosen in hindsight. Cement is "
    "compared on the picks (fold, target and rank) that both made."
)


def run(settings: Settings) -> Findings:
    coverage, by_age, backtests = [], [], []
    for case in measured_cases(settings):
        frame, age = predict_folds(case).frame, case.problem.age
        frame["measured"] = case.frame[case.response]
        coverage.append({"table": case.name, **_coverage(frame)})
        if age in case.frame:
            for days, rows in frame.groupby(case.frame[age]):
                if len(rows) >= LEAST_ROWS:
                    by_age.append({"table": case.name, "age": days, **_coverage(rows)})
        backtests += _backtest(case, frame, settings.quick)
    tables = {"Coverage": coverage, "Coverage by age": by_age, "Design backtest": backtests}
    return Findings(METHOD, {title: pd.DataFrame(rows) for title, rows in tables.items() if rows})


def _coverage(frame: pd.DataFrame) -> dict[str, Any]:
    return {
        "rows": len(frame),
        "inside 90% interval, %": 100 * frame["measured"].between(frame["p05"], frame["p95"]).mean(),
        "mean width": (frame["p95"] - frame["p05"]).mean(),
        "above default bound, %": 100 * (frame["measured"] >= frame["low"]).mean(),
    }


def pick_leanest(mixes: pd.DataFrame, promised: pd.Series, targets: np.ndarray) -> pd.DataFrame:
    """The `cement` of each pick and whether it `reached` its target, by fold, target number and rank."""
    ordered = mixes.assign(promised=promised).sort_values(["cement", "promised"], ascending=[True, False])
    offers = ordered.merge(pd.DataFrame({"number": range(len(targets)), "target": targets}), how="cross")
    offers = offers[offers["promised"] >= offers["target"]]
    offers = offers.assign(
        rank=offers.groupby(["fold", "number"]).cumcount(), reached=offers["measured"] >= offers["target"]
    )
    return offers[offers["rank"] < PICKS].set_index(["fold", "number", "rank"])[["cement", "reached"]]


def _matching_margin(mixes: pd.DataFrame, targets: np.ndarray, success: float) -> float:
    """The smallest margin on the trees that succeeds this often, or else the one that succeeds most."""
    rates = {}
    for margin in MARGINS * mixes["measured"].std():
        reached = pick_leanest(mixes, mixes["trees"] - margin, targets)["reached"]
        rates[margin] = reached.mean() if len(reached) else 0.0
        if rates[margin] >= success:
            break
    return max(rates, key=rates.__getitem__)


def _backtest(case: Case, frame: pd.DataFrame, quick: bool) -> list[dict[str, Any]]:
    problem = case.problem
    cements = [name for name, material in problem.materials.items() if material.kind == "cement"]
    if not cements or problem.kind(case.response) != "strength":
        return []
    frame = frame.assign(
        cement=case.frame[cements].sum(axis=1),
        trees=stock_predictions(case, boosted_trees(80 if quick else 800)),
    ).join(case.frame[["fold", "mix"]])
    if problem.age is not None and problem.age in case.frame:
        ages, stated = case.frame[problem.age], problem.conditions[problem.age].fixed
        frame = frame[ages == (stated if (ages == stated).any() else ages.mode()[0])]
    mixes = frame.groupby(["fold", "mix"], as_index=False).mean()
    targets = np.percentile(mixes["measured"], PERCENTILES)

    ours = pick_leanest(mixes, mixes["low"], targets)
    rules = {
        "mixopt, default bound": ours,
        "boosted trees, no margin": pick_leanest(mixes, mixes["trees"], targets),
    }
    margin = _matching_margin(mixes, targets, ours["reached"].mean())
    rules[f"boosted trees, margin {margin:.1f}"] = pick_leanest(mixes, mixes["trees"] - margin, targets)
    return [
        {
            "table": case.name,
            "rule": rule,
            "picks": len(picks),
            "possible": mixes["fold"].nunique() * len(targets) * PICKS,
            "reached, %": 100 * picks["reached"].mean(),
            "cement on shared picks": picks["cement"][shared].mean(),
            "mixopt's on those": ours["cement"][shared].mean(),
        }
        for rule, picks in rules.items()
        for shared in [picks.index.intersection(ours.index)]
    ]
