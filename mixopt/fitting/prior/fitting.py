"""Where the priors apply, and how each yields to the table's own model as the table grows."""

from collections.abc import Callable

import numpy as np

from mixopt.errors import MixoptError
from mixopt.fitting.cache import cached
from mixopt.fitting.domain import ApplicabilityDomain
from mixopt.fitting.forecaster import ResponseModel
from mixopt.fitting.inputs import ModelInputs
from mixopt.fitting.prior import law
from mixopt.fitting.prior.coefficients import built_in
from mixopt.fitting.prior.joining import ALONE_BELOW, DROPPED_ABOVE, blend, data_share
from mixopt.fitting.prior.law_inputs import LawInputs, law_inputs
from mixopt.fitting.prior.slump import fit_slump, slump_inputs
from mixopt.fitting.prior.strength import Layout, StrengthSurrogate
from mixopt.problems import water_demand
from mixopt.problems.binders import is_portland, is_portland_concrete
from mixopt.problems.formulas import syntax
from mixopt.problems.problem import Problem
from mixopt.problems.spec.responses import may_be_compressive
from mixopt.surrogates.arrays import Ints, varies
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.surrogate import Surrogate
from mixopt.units import convert, find_unit

TableModel = Callable[[], ResponseModel] | None  # trains it on first use

MOST_ROWS = 600  # that update the strength prior, whose cost is cubic in them
LEAST_CEMENT = 0.15  # of a table's typical binder
FARTHEST_LEVEL = 5.0  # times the law's strength, or as far below it: a table beyond holds something else
NOISY = 0.15  # of the mean strength: more error than tests scatter
SLUMP_ALONE_BELOW, SLUMP_DROPPED_ABOVE = 10, 40  # mixes
# How far a search may go past the prior's tables. The bounds widen there, and usually stop it sooner.
_TRUSTED = {
    "cement": (LEAST_CEMENT, 1.0),
    "slag": (0.0, 1 - LEAST_CEMENT),
    "fly_ash": (0.0, 0.7),
    "binder": (200.0, 700.0),
    "filler": (0.0, 0.35),
    "recycled_share": (0.0, 1.0),
    "air": (-2.0, 6.0),
    "age": (1.0, 365.0),
}


def with_prior(inputs: ModelInputs, table_model: TableModel) -> ResponseModel | None:
    """The model of a response that a prior knows; None for any other."""
    problem, name = inputs.problem, inputs.response
    stated, unit = problem.responses[name], find_unit(problem.unit(name))
    if stated.model != "auto" or not stated.prior or stated.settings or stated.tuner or unit is None:
        return None
    if (
        problem.kind(name) == "workability"
        and name.lower().endswith(("slump", "slump_mm", "slump_in"))
        and unit.base == "mm"
    ):
        return (
            _slump(inputs, table_model, convert(1.0, "mm", unit.name))
            if is_portland_concrete(problem)
            else None
        )
    if (
        problem.kind(name) == "strength"
        and may_be_compressive(name)
        and unit.base == "MPa"
        and is_portland(problem)
    ):
        known = None if stated.inputs or stated.rises_with_age is False else law_inputs(inputs)
        return _Strength(inputs, known, convert(1.0, "MPa", unit.name)).model(table_model) if known else None
    return None


def prior_models(problem: Problem) -> dict[str, ResponseModel]:
    """Of the responses that a prior knows, before any test."""
    found = {name: with_prior(ModelInputs(problem, None, name), None) for name in problem.responses}
    return {name: model for name, model in found.items() if model}


def _slump(inputs: ModelInputs, table_model: TableModel, per_mm: float) -> ResponseModel | None:
    formulas, mixes = slump_inputs(inputs.problem), inputs.mixes
    if (
        mixes > SLUMP_DROPPED_ABOVE
        or not all(map(inputs.can_compute, formulas))
        or (inputs.results > 300 * per_mm).any()
    ):
        return None
    samples = Samples(inputs.values(formulas), inputs.results, inputs.dataset.mixes, tuple(formulas))
    surrogate = fit_slump(samples, water_demand.aggregate_size(inputs.problem), per_mm)
    if (
        table_model
        and mixes >= SLUMP_ALONE_BELOW
        and _error((own := table_model()).surrogate) < _error(surrogate)
    ):
        return own
    conditions = [text for text in inputs.own() if _is_condition(inputs, text)] if mixes else []
    return ResponseModel(
        tuple(formulas), surrogate, _domain(inputs), ApplicabilityDomain.box(inputs.ranges(conditions)), mixes
    )


def _error(surrogate: Surrogate) -> float:
    validation = surrogate.validation()
    return validation.rmse if validation else np.inf


def _domain(inputs: ModelInputs) -> ApplicabilityDomain | None:
    return inputs.domain(inputs.own()) if inputs.mixes else None


def _is_condition(inputs: ModelInputs, text: str) -> bool:
    """Whether it is one, or a category's level, other than the age and the air."""
    problem = inputs.problem
    return bool(syntax.names(text) & problem.conditions.keys() - {problem.age, problem.air_content.variable})


class _Strength:
    """One response's results in the law's terms."""

    def __init__(self, inputs: ModelInputs, known: LawInputs, per_mpa: float) -> None:
        self.inputs, self.known, self.per_mpa = inputs, known, per_mpa
        problem, dataset = inputs.problem, inputs.dataset
        fibres, own = problem.materials_of("fibre"), inputs.own() if inputs.mixes else []
        in_law = {
            syntax.canonical(part) for text in known.formulas.values() for part in (text, *text.split(" + "))
        }
        self.unknown = [
            text
            for text in own
            if _is_condition(inputs, text)
            or text in fibres
            or (text in dataset.recorded and text not in in_law)
        ]
        self.others = [*known.materials, *(text for text in self.unknown if varies(inputs.values([text]))[0])]
        constants = [np.nan if isinstance(each, str) else each for each in known.stated.values()]
        self.law = np.tile(constants, (len(dataset), 1))
        self.law[:, [name in known.formulas for name in law.INPUTS]] = inputs.values(
            list(known.formulas.values())
        )
        self.constants = np.array(constants)
        self.laboratories, self.own = dataset.laboratories()
        self.is_own = (
            np.ones(len(dataset), dtype=bool) if self.laboratories is None else self.laboratories == self.own
        )
        self.own_mixes = len(np.unique(dataset.mixes[self.is_own]))

    def model(self, table_model: TableModel) -> ResponseModel | None:
        inputs = self.inputs
        if inputs.mixes and not self._follows_the_law():
            return None
        try:
            table = table_model() if table_model and inputs.mixes >= ALONE_BELOW else None
        except MixoptError:  # nothing varies, say, which the prior can bear
            if inputs.mixes > DROPPED_ABOVE:
                raise
            table = None
        large = table is not None and (self.own_mixes > DROPPED_ABOVE or self.is_own.sum() > MOST_ROWS)
        never_varied = (
            [name for name in self.known.formulas if not varies(self.law[:, law.INPUTS.index(name)])]
            if large
            else []
        )
        if large and not never_varied:
            return table
        fitted = table.surrogate if table and isinstance(table.surrogate, CalibratedSurrogate) else None
        formulas = tuple(
            dict.fromkeys([*(table.inputs if table else ()), *self.known.formulas.values(), *self.others])
        )
        samples = Samples(
            inputs.values(list(formulas)),
            inputs.results,
            inputs.dataset.mixes,
            formulas,
            laboratories=self.laboratories,
            own=self.own,
        )
        key = (built_in().to_json(), samples, self.constants, self.others, self.per_mpa, fitted)
        surrogate = cached(key, lambda: self._fit(samples, fitted, never_varied))
        if not isinstance(surrogate, StrengthSurrogate):
            return table
        ranges = self._ranges()
        scope = ApplicabilityDomain.box(ranges)
        if large and table is not None and table.domain is not None:
            released = [self.known.formulas[name] for name in never_varied]
            names = {name for text in released for name in syntax.names(text)}
            scope = table.domain.released(names, {text: ranges[text] for text in released})
        return ResponseModel(formulas, surrogate, _domain(inputs), scope, self.own_mixes)

    def _follows_the_law(self) -> bool:
        """Whether the table holds enough cement, and strengths of the size that the law expects."""
        prior, results = built_in(), self.inputs.results / self.per_mpa
        expected = np.exp(law.design(self.law, prior.shape, prior.covered, prior.means).mean)
        level = float(np.median(results / expected))
        return bool(
            np.median(law.covered_values(self.law)[:, -1]) >= LEAST_CEMENT
            and 1 / FARTHEST_LEVEL < level < FARTHEST_LEVEL
            and results.min() >= 0
        )

    def _fit(self, samples: Samples, table: CalibratedSurrogate | None, never_varied: list[str]) -> Surrogate:
        """The prior with its share of the table's model; or that model alone, where the table refutes the prior."""
        from mixopt.fitting.prior.update import update

        rows = self._some_rows()
        columns = [
            samples.names.index(text) if isinstance(text, str) else -1 for text in self.known.stated.values()
        ]
        layout = Layout(
            np.array(columns),
            self.constants,
            np.array([samples.names.index(text) for text in self.others], dtype=np.int64),
        )
        some, others = samples.take(rows), samples.X[:, layout.others]
        ranges = (
            np.array([others.min(axis=0), others.max(axis=0)])
            if len(rows)
            else np.outer([0, 1], np.ones(len(self.others)))
        )
        updated = update(
            self.law[rows], some.y / self.per_mpa, some.groups, some.laboratories, others[rows], ranges
        )
        new = some.laboratories is not None and self.own is None
        held_out = updated.leave_out(updated.laboratories if new else updated.mixes)
        scored = np.arange(len(rows)) if new else np.flatnonzero(self.is_own[rows])
        share, tested = (
            0.0,
            np.array([self.law.min(axis=0, initial=np.inf), self.law.max(axis=0, initial=-np.inf)]),
        )
        if never_varied:
            share, tested = 1.0, np.where(np.isin(law.INPUTS, never_varied), tested, [[-np.inf], [np.inf]])
        elif table is not None:
            errors = [
                (each - some.y)[scored]
                for each in (self.per_mpa * np.exp(held_out.centre), table.held_out[rows])
            ]
            share = (
                data_share(max(self.own_mixes, ALONE_BELOW), *errors) if len(scored) >= ALONE_BELOW else 0.0
            )
            if share == 1 or (
                not table.has_skill and np.std(errors[0]) > max(NOISY * some.y.mean(), 0.9 * some.y.std())
            ):
                return table
            held_out = blend(held_out, table.held_out[rows] / self.per_mpa, share)
        return StrengthSurrogate(
            updated.posterior(self.own if some.laboratories is not None else 0),
            layout,
            self.per_mpa,
            table if share else None,
            share,
            tested,
            some.take(scored),
            np.array([held_out.centre, held_out.model_scale, held_out.scatter])[:, scored],
            "laboratories" if new else "mixes",
        )

    def _some_rows(self) -> Ints:
        """Whole mixes at random, the own laboratory's first."""
        mixes = np.unique(self.inputs.dataset.mixes, return_inverse=True)[1]
        rank = np.random.default_rng(0).permutation(mixes.max(initial=0) + 1)[mixes]
        return np.sort(np.lexsort((rank, ~self.is_own))[:MOST_ROWS])

    def _ranges(self) -> dict[str, tuple[float, float]]:
        """What the prior's own tables cover or the user's does; for an input that it does not know, only the user's."""
        covered = dict(zip(law.COVERED, built_in().covered.tolist(), strict=True)) | _TRUSTED
        formulas = self.known.formulas
        additions = [formulas[name] for name in law.ADDITIONS if name in formulas]
        formulas |= {"cement": f"1 - ({' + '.join(additions)})"} if len(additions) > 1 else {}
        tested = self.inputs.ranges(list(formulas.values()))
        ranges = {
            text: (min(covered[name][0], tested[text][0]), max(covered[name][1], tested[text][1]))
            for name, text in formulas.items()
        }
        return ranges | self.inputs.ranges(self.unknown)
