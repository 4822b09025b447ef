"""Turning mixes into oxide ratios and other inputs, against vectorised pandas."""

from functools import partial

import numpy as np
import pandas as pd

import mixopt
from mixopt.benchmarks.harness import Findings, Settings, fastest
from mixopt.problems.formulas.program import Program
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem

FORMULAS = [
    "Ca / Si",
    "Si / Al",
    "Na / Al",
    "total_water / binder",
    "na2o_dose",
    "silica_modulus",
    "slag / binder",
    "co2",
]
MOLAR_MASSES = pd.Series({"SiO2": 60.0843, "Al2O3": 101.96128, "CaO": 56.0774, "Na2O": 61.97894})


def run(settings: Settings) -> Findings:
    problem = mixopt.example("oxide-ratios")
    names, vocabulary = list(problem.materials), Vocabulary(problem)
    program = Program([vocabulary.formula(text) for text in FORMULAS], names)
    by_pandas, rows = _pandas_version(problem), []
    for count in (100, 10_000) if settings.quick else (100, 10_000, 1_000_000):
        X = np.random.default_rng(0).uniform(1, 100, (count, len(names)))
        frame, repeats = pd.DataFrame(X, columns=names), max(5, 20_000 // count)
        difference = np.abs(program(X) / by_pandas(frame).to_numpy() - 1).max()
        theirs, ours = fastest(partial(by_pandas, frame), repeats), fastest(partial(program, X), repeats)
        rows.append((count, 1e3 * theirs, 1e3 * ours, theirs / ours, difference))
    method = (
        f"{len(FORMULAS)} formulas ({', '.join(FORMULAS)}) over {len(names)} materials, on random amounts; the best of "
        "several runs on one thread. pandas takes a DataFrame and uses one matrix product and column arithmetic; "
        "the kernel takes an array. The two sides use their own molar masses."
    )
    columns = ["rows", "pandas ms", "mixopt ms", "speed-up", "largest relative difference"]
    return Findings(method, {"Feature conversion": pd.DataFrame(rows, columns=columns)})


def _pandas_version(problem: Problem) -> partial[pd.DataFrame]:
    materials = problem.materials
    shares = (
        pd.DataFrame({name: material.analysis() for name, material in materials.items()}).T.fillna(0) / 100
    )
    kinds = pd.Series({name: material.kind for name, material in materials.items()})
    weights = shares[MOLAR_MASSES.index] / MOLAR_MASSES
    weights = weights.assign(
        water=shares["H2O"],
        binder=kinds.isin(["fly_ash", "slag", "scm", "silica_fume"]).astype(float),
        co2=pd.Series({name: material.factor("co2") for name, material in materials.items()}),
        added_SiO2=weights["SiO2"] * (kinds == "activator"),
        added_Na2O=weights["Na2O"] * (kinds == "activator"),
    )
    return partial(_convert, weights)


def _convert(weights: pd.DataFrame, mixes: pd.DataFrame) -> pd.DataFrame:
    sums = mixes @ weights
    values = [
        sums["CaO"] / sums["SiO2"],
        sums["SiO2"] / (2 * sums["Al2O3"]),
        sums["Na2O"] / sums["Al2O3"],
        sums["water"] / sums["binder"],
        100 * MOLAR_MASSES["Na2O"] * sums["added_Na2O"] / sums["binder"],
        sums["added_SiO2"] / sums["added_Na2O"],
        mixes["slag"] / sums["binder"],
        sums["co2"],
    ]
    return pd.DataFrame(dict(zip(FORMULAS, values, strict=True)))
