"""Cells that the rest of a table contradicts. They are left out and named, so that a slip cannot steer a search."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mixopt.data.closure import LEAST_VOLUME, shortfalls, volumes
from mixopt.data.dataset import LABORATORY, Dataset
from mixopt.data.outliers import MARKS, far_results, isolated, off_total
from mixopt.notes import Note, caution
from mixopt.problems.problem import Problem
from mixopt.problems.spec.data_source import DataSource
from mixopt.problems.spec.materials import BINDER
from mixopt.surrogates.arrays import Bools, Floats, Ints

ESSENTIAL = ("cement", "water", "fine_aggregate", "coarse_aggregate")  # kinds that are no optional extra
HELD_TOTAL = 0.005  # of a total of parts: it is a rule of the table if most rows are this close
LISTED = 5  # cells in one note


@dataclass(frozen=True)
class Suspect:
    row: int | np.integer
    name: str
    reason: str


def screened(problem: Problem, dataset: Dataset, data: DataSource) -> Dataset:
    """Without the rows that have a suspect input, and with suspect results blank. `data.keep` overrules both."""
    if data.keep is True:
        return dataset
    kept = (
        dataset.rows.astype(str).isin(list(map(str, data.keep)))
        if data.keep
        else np.zeros(len(dataset), bool)
    )
    inputs = {
        each.row: each for each in reversed(list(_inputs(problem, dataset, data.air))) if not kept[each.row]
    }
    notes = _notes(dataset, sorted(inputs.values(), key=lambda each: each.row), "row")
    if inputs:
        sound = np.setdiff1d(np.arange(len(dataset)), list(inputs))
        dataset, kept = dataset.take(sound), kept[sound]
    results = [each for each in _results(problem, dataset) if not kept[each.row]]
    notes += _notes(dataset, results, "result")
    columns = dataset.columns | {
        name: dataset.columns[name].copy() for name in {each.name for each in results}
    }
    for each in results:
        columns[each.name][each.row] = np.nan
    return replace(dataset, columns=columns, notes=(*dataset.notes, *notes))


def _notes(dataset: Dataset, suspects: list[Suspect], what: str) -> list[Note]:
    suspects = list({(dataset.rows[each.row], each.name): each for each in suspects}.values())
    if not suspects:
        return []
    places = [dataset.place(int(each.row), each.name).without_folder() for each in suspects]
    cells = [
        f"{place if number == 0 else replace(place, file='', sheet='')}: "
        f"{dataset.columns[each.name][each.row]:g} {each.reason}"
        for number, (each, place) in enumerate(zip(suspects[:LISTED], places, strict=False))
    ]
    rows = ", ".join(repr(row) for row in pd.unique(pd.Series([place.row for place in places])).tolist())
    count = f"A suspect {what} was" if len(suspects) == 1 else f"{len(suspects)} suspect {what}s were"
    text = f"{count} left out. {'; '.join(cells)}{'; and more' * (len(suspects) > LISTED)}."
    return [
        caution(
            f"{text} Correct the table or, if it is right, add keep = [{rows}] under [data].",
            "suspect-cell",
            places[0],
        )
    ]


def _input_names(problem: Problem, dataset: Dataset) -> list[str]:
    return [name for name in dataset.columns if name not in problem.responses]


def _recipe_numbers(problem: Problem, dataset: Dataset) -> Ints:
    """Equal for rows whose inputs are, but for the age. A random projection is far quicker than sorting the rows."""
    X = dataset.stack([name for name in _input_names(problem, dataset) if name != problem.age])
    projected = (X * np.random.default_rng(0).uniform(1, 2, X.shape[1])).sum(axis=1)
    return pd.factorize(projected, use_na_sentinel=False)[0]


def _inputs(problem: Problem, dataset: Dataset, air: float) -> Iterator[Suspect]:
    """The surest reason for a row comes first."""
    names = [name for name in _input_names(problem, dataset) if name not in dataset.levels]
    recipe = [name for name in names if name != problem.age]
    if (
        problem.age in names
        and problem.responses_of("strength")
        and (ages := dataset.columns[problem.age]).any()
    ):
        tested = np.any(
            [dataset.columns.get(name, 0 * ages) > 0 for name in problem.responses_of("strength")], axis=0
        )
        yield from (
            Suspect(row, str(problem.age), "is no age for a strength")
            for row in np.flatnonzero(tested & (ages == 0))
        )
    if not recipe:
        return
    mix = _recipe_numbers(problem, dataset)
    first = np.unique(mix, return_index=True)[1]
    mixes = dataset.take(first)
    for suspect in _recipes(problem, mixes, recipe, air):
        yield from (replace(suspect, row=row) for row in np.flatnonzero(mix == suspect.row))


def _recipes(problem: Problem, mixes: Dataset, names: list[str], air: float) -> Iterator[Suspect]:
    """`mixes` has one row for each recipe."""
    for name in names:
        values = mixes.columns[name]
        marked = np.isin(values, MARKS)
        if marked.any() and len(others := values[~marked]) > marked.sum():
            reach = 0 if name in problem.materials or name in mixes.recorded else np.ptp(others)
            odd = (values > 3 * others.max()) | (
                (values < 0) & (others.min() >= 0) & (values < others.min() - reach)
            )
            yield from (
                Suspect(row, name, "looks like a mark for a missing value")
                for row in np.flatnonzero(marked & odd)
            )
    vouched = np.zeros(len(mixes), dtype=bool)
    for weights, gaps, describe in _totals(problem, mixes, air):
        off, close = off_total(gaps)
        vouched |= close
        for row in np.flatnonzero(off):
            yield Suspect(
                row, _culprit(mixes, weights, row, gaps[row] - np.median(gaps), ~off), describe(gaps, row)
            )
    for name in names:
        values, material = mixes.columns[name], problem.materials.get(name)
        alone = material is not None and problem.materials_of(material.kind) == [name]
        essential = name in mixes.recorded and name.startswith(("water /", "total_water /"))
        essential |= alone and material is not None and material.kind in ESSENTIAL
        if (odd_one := isolated(values, both_ways=essential)) is not None and not (
            material and vouched[odd_one] and material.kind != "admixture"
        ):
            others = np.delete(values, odd_one)
            yield Suspect(odd_one, name, f"is far from the other mixes' {others.min():g} to {others.max():g}")


def _totals(problem: Problem, mixes: Dataset, air: float) -> Iterator[tuple]:
    """What the amounts add up to: each one's weight, each mix's relative excess, and words for a mix that is off."""
    if (filled := volumes(problem, mixes)) is not None and np.median(filled) >= LEAST_VOLUME:
        weights = {name: 1 / (each.factor("density") or np.inf) for name, each in problem.materials.items()}
        yield (
            weights,
            -shortfalls(problem, mixes, air),
            lambda gaps, row: (
                f"makes its mix fill {1 + gaps[row]:.2f} m3, against {1 + np.median(gaps):.2f} for most"
            ),
        )
        return
    for parts in dict.fromkeys((tuple(problem.materials), tuple(problem.materials_of(*BINDER)))):
        if len(parts) > 1 and mixes.columns.keys() >= set(parts):
            sums = mixes.stack(parts).sum(axis=1)
            # A round total is a rule of the table. Any other may be a series with one mix that differs on purpose.
            if (total := np.median(sums).round(1)) in (1, 100, 1000) and np.mean(
                abs(sums / total - 1) < HELD_TOTAL
            ) >= 0.8:
                yield (
                    dict.fromkeys(parts, 1 / total),
                    sums / total - 1,
                    lambda gaps, row, total=total: (
                        f"makes a sum of {total * (1 + gaps[row]):.4g}, against {total:g} for most"
                    ),
                )


def _culprit(mixes: Dataset, weights: dict[str, float], row: np.integer, excess: float, sound: Bools) -> str:
    """The amount that gains most in likelihood if it is changed to close the row. A zero or a moved point leads."""

    def gain(name: str) -> float:
        others, written = mixes.columns[name][sound], mixes.columns[name][row]
        if not weights[name] or (meant := written - excess / weights[name]) < -0.02 / weights[name]:
            return -np.inf
        before, after = (
            abs(each - others.mean()) / (others.std() + 0.05 * others.mean() + 1e-9)
            for each in (written, meant)
        )
        is_slip = written == 0 or (meant > 0 and abs(abs(np.log10(written / meant)) - 1) < 0.05)
        return float(np.log1p(before**2) - np.log1p(after**2) + is_slip)

    return max(weights, key=gain)


def _results(problem: Problem, dataset: Dataset) -> Iterator[Suspect]:
    terms, mixes = _terms(problem, dataset), _recipe_numbers(problem, dataset)
    for name in (name for name in problem.responses if name in dataset.columns):
        rows: Ints = dataset.measured(name)
        values = dataset.columns[name][rows]
        far, expected = far_results(
            terms[rows], values, mixes[rows], zero_is_odd=problem.kind(name) == "strength"
        )
        for row, usual in zip(rows[far], expected[far], strict=True):
            yield Suspect(row, name, f"is far from the {usual:.3g} that the other rows suggest")


def _terms(problem: Problem, dataset: Dataset) -> Floats:
    """Of a plain regression: the inputs, log age, the binder's make-up, and each category and laboratory."""
    columns, terms = dataset.columns, [np.zeros(len(dataset))]
    labels = [columns[name] for name in dataset.levels] + [dataset.labels.get(LABORATORY, terms[0])]
    terms += [
        each
        for name in _input_names(problem, dataset)
        if name not in (*dataset.levels, problem.age)
        for each in [columns[name]]
    ]
    binders, liquids = (
        [name for name in problem.materials_of(*kinds) if name in columns]
        for kinds in (BINDER, ["water", "activator"])
    )
    if binders:
        binder = np.maximum(dataset.stack(binders).sum(axis=1), 1e-9)
        shares = [columns[name] / binder for name in binders[1:]] + [
            np.log(dataset.stack(liquids).sum(axis=1) / binder + 0.01)
        ]
        terms += shares
    if problem.age in columns:
        age = np.log(columns[problem.age] + 0.1)
        terms += [
            age,
            (age - age.mean()) ** 2,
            *((age - age.mean()) * (each - each.mean()) for each in (shares if binders else ())),
        ]
    for each in labels:
        codes = pd.factorize(each)[0]
        counts = np.bincount(codes)
        terms += [codes == code for code in np.argsort(-counts)[1:200]]
    return np.nan_to_num(np.column_stack(terms))
