"""Fit the prior's coefficients across studies, by penalised marginal likelihood."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from mixopt.fitting.prior.coefficients import FILE, SPREAD, Prior
from mixopt.fitting.prior.covariance import Process
from mixopt.fitting.prior.law import ADDITIONS, BEYOND, SHAPE, TERMS, Design, covered_values, design
from mixopt.fitting.prior.studies import Studies, read_studies
from mixopt.surrogates.arrays import Floats

ROUNDS, ITERATIONS = 3, 35  # slips are looked for before each round

# Hyperpriors, as (centre, deviation); for the spread, the deviation of its logarithm.
# A deviation of 0 fixes what the tables cannot tell, at a value from engineering practice.
_SHAPE = {
    **dict.fromkeys(SHAPE, (0.0, 0.5)),
    "silica_fume ln k": (0.7, 0.5),
    "filler ln k": (np.log(0.2), 0.0),
    "filler ln k by age": (0.0, 0.0),
    "filler ln k by share": (-0.5, 0.0),
    "Box-Cox power": (0.6, 0.2),
}
_MEANS = {
    **dict.fromkeys(TERMS, (0.0, 0.0)),
    **dict.fromkeys(("binder", "admixture", "sand_share", "recycled_share"), (0.0, 0.08)),
    **{name: (0.0, 0.04) for name in TERMS if name.startswith("recycled_share ")},
    **dict.fromkeys(("binder by age", "admixture by age"), (0.0, 0.04)),
    **dict.fromkeys(("level late", "first week", "first days", "replacement by water"), (0.0, 0.08)),
    **dict.fromkeys((f"{name} late" for name in ADDITIONS), (0.0, 0.15)),
    **{name: (0.0, 0.03) for name in TERMS if name.endswith("used")},
    "level": (3.7, 0.3),
    "water": (-1.0, 0.3),
    "level by age": (0.4, 0.2),
    "water by age": (0.2, 0.2),
    "cylinder": (-0.18, 0.08),
    "air": (-0.05, 0.0),
    "setting": (-1.2, 0.0),
}
_SPREAD = {
    **dict.fromkeys(SPREAD, (0.08, 1.0)),
    **{name: (1.5, 0.7) for name in SPREAD if name.endswith("relevance")},
    **dict.fromkeys((f"{name} efficiency" for name in ADDITIONS), (0.25, 0.4)),
    **dict.fromkeys((f"{name} saturation" for name in (*ADDITIONS, "filler")), (0.5, 0.0)),
    **dict.fromkeys((f"{name} delay" for name in ADDITIONS), (0.25, 0.5)),
    **dict.fromkeys(("level", "water"), (0.15, 0.7)),
    **dict.fromkeys(BEYOND, (0.3, 0.0)),
    **dict.fromkeys(("terms shared", "smooth shared"), (0.3, 0.0)),
    "filler efficiency": (0.9, 0.0),
    "filler relevance": (1.5, 0.0),
    "air": (0.015, 0.0),
    "cylinder": (0.06, 0.0),
    "specimen unknown": (0.1, 0.0),
    "setting": (0.4, 0.0),
    "years": (0.2, 0.0),
}
# Fitted and then dropped: the effect of a cement class; the step in level between the two tables, so that
# the prior lies midway; and log factors on the binder series' residuals, which hide unrecorded changes.
_NUISANCE = [(0.05, 0.1), (0.0, 0.1), *[(0.0, 0.7)] * 6, *[(0.0, 0.0)] * 2]


def refit(studies: Studies) -> Prior:
    """The most probable coefficients, with each study as a laboratory. Reprinted results count once."""
    studies = studies.take(~studies.reprinted)
    covered = np.nanquantile(covered_values(studies.X), [0.005, 0.995], axis=0).T
    groups = [np.flatnonzero(studies.study == name) for name in np.unique(studies.study)]
    logs = [(np.log(centre), width) for centre, width in _SPREAD.values()]
    centres, widths = np.array([*_SHAPE.values(), *_MEANS.values(), *logs, *_NUISANCE]).T
    ends = np.cumsum([len(SHAPE), len(TERMS), len(SPREAD)])
    water = [ends[0] + TERMS.index(name) for name in ("water", "water by age")]
    nonlinear = [*np.flatnonzero(widths[: ends[0]]), *water]
    y, slips = np.log(studies.strength), np.zeros(len(studies.strength))

    classes = studies.cement_class - np.nanmean([studies.cement_class[rows[0]] for rows in groups])
    known = np.column_stack([np.nan_to_num(classes), studies.series - 0.5])

    def unpack(scores: Floats) -> tuple[Prior, Floats]:
        shape, means, log_spread, nuisance = np.split(centres + widths * scores, ends)
        return Prior(shape, means, np.exp(log_spread), covered), nuisance

    def lay_out(prior: Prior) -> Design:
        return design(studies.X, prior.shape, covered, prior.means)

    def processes(whole: Design, prior: Prior, nuisance: Floats) -> Iterator[Process]:
        residuals = y - whole.mean - known @ nuisance[:2]
        for rows in groups:
            spread = prior.spread.copy()
            spread[-8:] *= np.exp(nuisance[2:] * studies.series[rows[0]])
            table = whole.take(rows), residuals[rows], studies.mixes[rows], 0 * rows, slips[rows]
            yield Process(*table, spread)

    def objective(scores: Floats) -> tuple[float, Floats]:
        prior, nuisance = unpack(scores)
        whole, loss, slopes = lay_out(prior), scores @ scores / 2, np.zeros(len(scores))
        _, by_means, by_spread, by_nuisance = np.split(slopes, ends)
        by_residuals, by_terms, by_loadings = map(np.zeros_like, (y, whole.terms, whole.loadings))
        for rows, process in zip(groups, processes(whole, prior, nuisance), strict=True):
            gradient = process.gradient()
            loss += process.loss
            by_spread += gradient.log_spread
            by_nuisance[2:] += gradient.log_spread[-8:] * studies.series[rows[0]]
            by_residuals[rows], by_terms[rows] = gradient.residuals, gradient.terms
            by_loadings[rows] = gradient.loadings
        by_means -= by_residuals @ whole.terms
        by_nuisance[:2] = -by_residuals @ known
        # The chain rule through the law, by forward differences.
        for i in nonlinear:
            moved = lay_out(unpack(scores + (np.arange(len(scores)) == i) * 1e-6 / widths[i])[0])
            change = ((moved.terms - whole.terms) * by_terms).sum() - (moved.mean - whole.mean) @ by_residuals
            slopes[i] = (change + np.vdot(moved.loadings - whole.loadings, by_loadings)) / 1e-6
        return float(loss), slopes * widths + scores

    scores = np.zeros(len(centres))
    for _ in range(ROUNDS):
        prior, nuisance = unpack(scores)
        for rows, process in zip(groups, processes(lay_out(prior), prior, nuisance), strict=True):
            slips[rows] = process.slips()
        options = {"maxiter": ITERATIONS, "maxcor": 30}
        scores = minimize(objective, scores, jac=True, method="L-BFGS-B", options=options).x
    return unpack(scores)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds studies.csv and binder_series.csv")
    parser.add_argument("--without", nargs="*", default=[], help="studies to leave out, with their families")
    parser.add_argument("--output", type=Path, default=FILE)
    arguments = parser.parse_args()
    studies = read_studies(arguments.folder)
    if unknown := set(arguments.without) - set(studies.study):
        parser.error(f"no such study: {', '.join(sorted(unknown))}")
    left_out = np.isin(studies.family, studies.family[np.isin(studies.study, arguments.without)])
    arguments.output.write_text(refit(studies.take(~left_out)).to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
