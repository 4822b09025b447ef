"""The search against stock pymoo over model families, goals, materials and rows."""

import itertools

import numpy as np
import pandas as pd

import mixopt
from mixopt.benchmarks.contest import MATCH, METHOD, contest, on_library_predictors
from mixopt.benchmarks.harness import Findings, Settings
from mixopt.benchmarks.peers import GENERATIONS
from mixopt.benchmarks.synthetic import synthetic_problem, synthetic_table

# One model for each kind of predictor, and the speed-up that it should reach.
FAMILIES = {
    "gradient_boosting": 30,
    "random_forest": 30,
    "xgboost": 30,
    "ann": 10,
    "knn": 10,
    "svr": 10,
    "quadratic": 10,
    "auto": 10,
}
GOALS, MATERIALS, ROWS = (1, 2, 3), (3, 7, 15, 30), (100, 1000, 10_000)
LIMITS = {"loose": 0.2, "tight": 0.75}  # the quantile of measured strength that the cautious bound must reach


def run(settings: Settings) -> Findings:
    grid = [("gradient_boosting", 3, 100)] if settings.quick else itertools.product(FAMILIES, MATERIALS, ROWS)
    cells = [cell for number, point in enumerate(grid) for cell in _cells(number, *point, settings.quick)]
    table = pd.DataFrame(cells).reindex(columns=list(dict.fromkeys(key for cell in cells for key in cell)))
    method = (
        "Synthetic tables, for timing only. Every safeguard is on and curing is a searched category. Cells take "
        "turns at a loose or a tight strength limit (the 20th or 75th percentile) and at cement in 5 kg steps. "
        f"One seed a cell, one thread. {METHOD}"
    )
    run_cells = table.dropna(subset="speed-up")
    target = run_cells["model"].map(FAMILIES)
    scored = run_cells.assign(
        fast=run_cells["speed-up"] >= target, good=run_cells["default / pymoo hypervolume"] >= MATCH
    )
    summaries = {f"By {key}": _summary(scored, key) for key in ("model", "goals", "materials", "rows")}
    return Findings(method, {**summaries, "Cells": table})


def _cells(number: int, model: str, materials: int, rows: int, quick: bool) -> list[dict]:
    table = synthetic_table(materials, rows)
    place = {"model": model, "materials": materials, "rows": rows}
    try:
        models = mixopt.fit(synthetic_problem(materials, model), table)
    except mixopt.MixoptError as error:
        return [place | {"note": str(error)[:80]}]
    peer, cells = on_library_predictors(models), []
    for goals in GOALS:
        limit, stepped = list(LIMITS)[(number + goals) % 2], (number // 2 + goals) % 2 == 0
        problem = synthetic_problem(
            materials, model, goals, table["strength"].quantile(LIMITS[limit]), stepped
        )
        found = contest(problem, models, peer, generations=10 if quick else GENERATIONS)
        cells.append(place | {"goals": goals, "limit": limit, "stepped": stepped} | found)
    return cells


def _summary(cells: pd.DataFrame, key: str) -> pd.DataFrame:
    groups = cells.groupby(key, sort=False)
    ratios = groups["default / pymoo hypervolume"]
    columns = {
        "cells": groups.size(),
        "front no worse": groups["good"].sum(),
        "worst front / pymoo's": ratios.min(),
        "pymoo finds no mix": ratios.agg(lambda column: int(np.isinf(column).sum())),
        "at target speed-up": groups["fast"].sum(),
        "median speed-up": groups["speed-up"].median(),
        "least speed-up": groups["speed-up"].min(),
    }
    return pd.DataFrame(columns).reset_index()
