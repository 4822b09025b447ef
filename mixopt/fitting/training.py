"""Training a problem's models, or taking the user's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mixopt.data import checks
from mixopt.errors import ModelError, did_you_mean
from mixopt.files import cache_folder
from mixopt.fitting import regressors
from mixopt.fitting.cache import cached
from mixopt.fitting.domain import Neighbourhood
from mixopt.fitting.forecaster import ResponseModel, input_expressions
from mixopt.fitting.mix_table import Source
from mixopt.fitting.models import Evidence, Models
from mixopt.fitting.observations import Observations, observe
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.problem import Problem, require_problem
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.samples import Samples

GivenModels = Models | Mapping[str, Any] | None


def fit(
    problem: Problem,
    data: Source | None = None,
    *,
    seed: int = 0,
    regressors: Mapping[str, Any] | None = None,
) -> Models:
    """Train, validate and calibrate a model for each response, or fetch it from the cache.

    `data` is a DataFrame or file to use in place of the problem's table. `regressors` maps responses to fitted
    scikit-learn regressors, which are used as they are and cross-validated by mix for their bounds.
    """
    require_problem(problem)
    check_seed(seed)
    own = dict(regressors or {})
    for name in own.keys() - problem.responses.keys():
        raise ModelError(f"the problem has no response '{name}'{did_you_mean(str(name), problem.responses)}")
    has_data = data is not None or problem.data.file is not None or problem.data.dataset is not None
    if not has_data and problem.responses.keys() - own.keys():
        raise ModelError("the problem has responses but no test results: name a file under [data]")
    observations = observe(problem, data) if has_data else None
    responses = {}
    for name in problem.responses:
        if name in own:
            responses[name] = _adopt(problem, observations, name, own[name], seed)
        elif observations is not None:
            responses[name] = _train(observations, name, seed)
    if observations is None:
        return Models(problem, responses)
    notes = [*observations.table.notes, *checks.duplicate_notes(observations.table)]
    for name, model in responses.items():
        notes += [f"{name}: {note}" for note in getattr(model.surrogate, "notes", ())]
    return Models(problem, responses, Evidence.of(observations), tuple(notes))


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
        raise ModelError(f"the seed should be a whole number from 0 to {2**31 - 1}, not {seed!r}")


def models_for(problem: Problem, models: GivenModels, seed: int) -> Models:
    """The models that a call should use: newly fitted, the user's regressors, or earlier ones that still apply."""
    require_problem(problem)
    check_seed(seed)
    if models is not None and not isinstance(models, Mapping):
        raise ModelError(
            'give models from mixopt.fit, or regressors by response, as in {"strength": regressor}'
        )
    if not isinstance(models, Models):
        return fit(problem, seed=seed, regressors=models)
    if (difference := _difference(models.problem, problem)) is not None:
        raise ModelError(f"these models were trained for another problem: {difference}. Fit them again")
    responses = {name: models[name] for name in problem.responses}
    return Models(problem, responses, models.evidence, models.notes)


def _difference(trained: Problem, problem: Problem) -> str | None:
    """What would make the old models misread the new problem's mixes."""
    if trained.basis != problem.basis:
        return f"it was on the {trained.basis} basis"
    if trained.data.air != problem.data.air:
        return f"its tested mixes held {trained.data.air:.1%} air"
    by_formulas = all(
        trained.responses[name].inputs for name in trained.responses.keys() & problem.responses.keys()
    )
    for name in [*problem.responses, *problem.all_conditions, *(() if by_formulas else problem.materials)]:
        if name not in (*trained.responses, *trained.variables):
            return f"it had no {name}"
        if trained.unit(name) != problem.unit(name):
            return f"its {name} was in {trained.unit(name)}"
        if name in trained.materials and trained.materials[name].kind != getattr(
            problem.materials.get(name), "kind", None
        ):
            return f"its {name} was of kind {trained.materials[name].kind}"
    for name in () if by_formulas else trained.materials:
        if name not in problem.materials:
            return f"it also had {name}, which range = [0, 0] would leave out"
    for name in trained.responses.keys() & problem.responses.keys():
        specimen = trained.responses[name].specimen
        if specimen and problem.responses[name].specimen not in (None, specimen):
            return f"its {name} was from {specimen}s"
    for name, text in trained.formulas.items():
        if problem.formulas.get(name, text) != text:
            return f"its formula {name} was {text}"
    return None


def _train(observations: Observations, response: str, seed: int) -> ResponseModel:
    stated, samples = observations.problem.responses[response], observations.samples(response)

    def train_now() -> CalibratedSurrogate:
        from mixopt.surrogates.training import train
        from mixopt.surrogates.tuning.nested import resuming

        try:
            with resuming(cache_folder() / "tuning"):
                return train(samples, stated.model, tuner=stated.tuner, settings=stated.settings, seed=seed)
        except (ValueError, TypeError) as error:
            raise ModelError.at(
                f"responses.{response}", f"{stated.model} cannot be fitted: {error}"
            ) from error

    surrogate = cached((samples, stated.model, stated.tuner, stated.settings, seed), train_now)
    inputs = observations.inputs(response)
    around = _neighbourhood(observations, response, inputs, observations.values(response, inputs))
    return ResponseModel(samples.names, surrogate, around)


def _neighbourhood(observations: Observations, response: str, inputs: list[str], X: Floats) -> Neighbourhood:
    ignored = np.array(
        [observations.depends_on_age(text) or text in observations.unvaried for text in inputs]
    )
    return Neighbourhood.around(inputs, X, observations.mixes[observations.rows(response)], ignored)


def _adopt(
    problem: Problem, observations: Observations | None, response: str, regressor: Any, seed: int
) -> ResponseModel:
    inputs = regressors.regressor_inputs(problem, response, regressor)
    samples = around = None
    needs_table = problem.confidence(response) > 0.5 or problem.search.stay_near_data
    if observations and (needs_table or observations.table.columns.keys() >= set(problem.variables)):
        table, rows = observations.table, observations.rows(response)
        if needs_table:
            checks.check_enough_mixes(table, response, observations.mixes[rows])
            spelt = observations.one_hot(inputs)
            around = _neighbourhood(observations, response, spelt, observations.values(response, spelt))
        X = table.compute(input_expressions(table.vocabulary, inputs, Reading(response)))[rows]
        time = inputs.index(problem.age) if problem.age in inputs else None
        samples = Samples(X, table.columns[response][rows], observations.mixes[rows], tuple(inputs), time)
    levels = observations.table.labels if observations else {}
    surrogate = regressors.adopt(problem, response, regressor, inputs, levels, samples, seed)
    return ResponseModel(tuple(inputs), surrogate, around)
