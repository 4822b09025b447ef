"""The public tables that the suites run on, each as a problem with its rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import mixopt
from mixopt.benchmarks.harness import Settings
from mixopt.data.dataset import DATE, LABORATORY, MIX_CODE
from mixopt.data.loading import read_results
from mixopt.problems.problem import Problem
from mixopt.surrogates.folds import group_folds

_CONCRETE = {
    **{kind: {"kind": kind} for kind in ("cement", "slag", "fly_ash", "water")},
    "superplasticizer": {"kind": "admixture"},
    **{kind: {"kind": kind} for kind in ("coarse_aggregate", "fine_aggregate")},
}
_AAB_INPUTS = (
    "temperature LOI SiO2 Al2O3 Fe2O3 MgO CaO Na2O K2O SO3 blaine d50 solution_to_powder "
    "solution_SiO2_molpct solution_Na2O_molpct solution_K2O_molpct solution_H2O_molpct"
)
_STRENGTH = {"strength": {"unit": "MPa"}}
# No `group`: the folds hold out mixes of known studies. The studies suite holds out whole ones.
TABLES: dict[str, dict[str, Any]] = {
    "yeh_strength": {"materials": _CONCRETE, "conditions": {"age": 28}, "responses": _STRENGTH},
    "boxcrete": {
        "materials": _CONCRETE,
        "conditions": {"source": {"choices": [0, 1]}, "temperature": 22, "age": 28},
        "responses": _STRENGTH,
    },
    "aab_binders": {
        "conditions": {name: {} for name in _AAB_INPUTS.split()},
        "responses": _STRENGTH,
    },
    "one_part": {
        "basis": "mass",
        "materials": {"fly_ash": {"kind": "fly_ash"}, "slag": {"kind": "slag"}},
        "conditions": {"Na2O_pct": {}, "water_to_binder": {}, "temperature": {}},
        "responses": _STRENGTH,
    },
    "yeh_slump": {"materials": _CONCRETE, "responses": {"slump": {"unit": "mm"}}},
}


@dataclass(frozen=True)
class Case:
    name: str
    problem: Problem  # its first response is the one scored; pass rows of `frame` to `fit` as data
    frame: pd.DataFrame  # with `mix` and `fold` columns

    @property
    def response(self) -> str:
        return next(iter(self.problem.responses))


def tidy_case(folder: Path, name: str) -> Case:
    return Case(name, Problem.model_validate(TABLES[name]), pd.read_csv(folder / f"{name}.csv"))


def own_case(name: str, problem: Problem) -> Case:
    """Any problem's table, split five ways by mix."""
    dataset = read_results(problem)
    dataset = dataset.take(dataset.measured(next(iter(problem.responses))))
    headers = {LABORATORY: problem.table.group, MIX_CODE: problem.table.mix, DATE: problem.table.date}
    frame = dataset.to_frame().reset_index(drop=True).assign(mix=dataset.mixes)
    frame = frame.assign(**{header: frame[label] for label, header in headers.items() if header})
    frame["fold"] = 0
    for number, (_, unseen) in enumerate(group_folds(dataset.mixes, seed=0, count=5)):
        frame.loc[unseen, "fold"] = number
    return Case(name, problem, frame)


def cases(settings: Settings) -> list[Case]:
    """The user's problem if one is named, else every public table, else the embedded example."""
    if settings.problem is not None:
        return [own_case(settings.problem.stem, mixopt.load(settings.problem))]
    if settings.data is None:
        return [own_case("concrete", mixopt.example("concrete"))]
    return [tidy_case(settings.data, name) for name in TABLES]
