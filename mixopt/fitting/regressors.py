"""Users' own fitted regressors: what their inputs mean in a problem, and their bounds."""

from typing import Any

import numpy as np

from mixopt.data.checks import check_enough_mixes
from mixopt.data.dataset import Dataset
from mixopt.errors import ModelError
from mixopt.fitting.forecaster import ResponseModel
from mixopt.fitting.inputs import ModelInputs
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.formulas.program import Program
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem
from mixopt.problems.spec.conditions import encode
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.external import BlackBox, able_to_predict, feature_names
from mixopt.surrogates.plain import PlainSurrogate
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.surrogate import Surrogate

MODEL_NAME = "own regressor"
PROBES = 500  # rows


class UncompiledRegressor(BlackBox):
    def predict(self, X: Floats) -> Floats:
        try:
            return super().predict(X)
        except ValueError as error:
            raise ModelError(str(error)) from error


def _formulas(problem: Problem, response: str, regressor: Any) -> list[str]:
    """The formula for each of the regressor's inputs: by its feature names, else in the problem's order."""
    place = f"the regressor for {response}"
    if not hasattr(regressor, "predict"):
        raise ModelError(f"{place} is a {type(regressor).__name__}, which has no predict method")
    if (names := feature_names(regressor)) is None:
        formulas = problem.responses[response].inputs or [*problem.materials, *problem.conditions]
        if (count := getattr(regressor, "n_features_in_", None) or len(formulas)) != len(formulas):
            raise ModelError(
                f"{place} takes {count} unnamed inputs, not the {len(formulas)} of {', '.join(formulas)}"
            )
    else:
        aliases = {header: key for key, header in problem.table.columns.items() if isinstance(header, str)}
        for name, condition in problem.conditions.items():
            aliases |= {
                f"{name}_{choice}": f"chosen({name}, {choice!r})" for choice in condition.choices or ()
            }
        known = {text: text for text in problem.responses[response].inputs or ()} | aliases
        underscored = {text.replace(" ", "_"): known[text] for text in known}  # as LightGBM keeps them
        formulas = [aliases.get(name) or underscored.get(name, name) for name in names]
    vocabulary = Vocabulary(problem)
    for text in formulas:
        if text in problem.responses:
            raise ModelError(f"{place} takes the response {text} as an input")
        if text not in vocabulary.conditions:
            vocabulary.formula(text, f"{place}, input")
    if set(problem.air_content.inputs(response)) - set(formulas):
        raise ModelError(f"{place} knows nothing of air; give the response air_loss, or air under [data]")
    return list(formulas)


def adopt(
    problem: Problem, dataset: Dataset | None, response: str, regressor: Any, seed: int
) -> ResponseModel:
    """A snapshot of the regressor, compiled if that changes nothing, with bounds if the confidence asks for them."""
    inputs, levels = _formulas(problem, response, regressor), dataset.levels if dataset else {}
    labels = {
        position: {encode(label): label for label in [*levels.get(name, ()), *(condition.choices or ())]}
        for position, name in enumerate(inputs)
        if (condition := problem.conditions.get(name)) and condition.is_text
    }
    box = UncompiledRegressor(able_to_predict(regressor), labels)
    plain, table, domain = problem.confidence(response) == 0.5, None, None
    if dataset is not None and (not plain or problem.search.stay_near_data):
        check_enough_mixes(dataset, response)
        table = ModelInputs(problem, dataset, response)
        X, domain = table.values(inputs), table.domain(table.one_hot(inputs))
    elif dataset is not None and dataset.columns.keys() >= set(problem.variables):
        X = dataset.compute(dataset.vocabulary(problem).model_inputs(inputs, Reading(response)))
    else:
        X = _probes(problem, response, inputs)
    predictor = box.frozen(np.where(np.isfinite(X), X, 1.0))
    if plain:
        return ResponseModel(tuple(inputs), PlainSurrogate(predictor, MODEL_NAME), domain)
    if table is None:
        raise ModelError(
            f"bounds on {response} need its test results under [data]; without, set confidence = 0.5"
        )
    time = inputs.index(problem.age) if problem.age in inputs else None
    laboratories, own = table.dataset.laboratories()
    samples = Samples(
        X, table.results, table.dataset.mixes, tuple(inputs), time, laboratories=laboratories, own=own
    )
    return ResponseModel(tuple(inputs), _calibrated(box, predictor, samples, seed), domain)


def _calibrated(box: BlackBox, predictor: Predictor, samples: Samples, seed: int) -> Surrogate:
    from mixopt.surrogates.training import calibrate

    own = box.predict(samples.X)
    try:
        held_out = box.held_out(samples, seed)
        if np.array_equal(held_out, own):
            raise ValueError("the regressor's clones do not refit, so it has no held-out errors")
        surrogate = calibrate(predictor, samples, held_out, MODEL_NAME)
    except ValueError as error:
        raise ModelError(f"{error}; set confidence = 0.5 to use its plain prediction") from error
    miss, clones_miss = (np.sqrt(np.mean((each - samples.y) ** 2)) for each in (own, held_out))
    if miss > 3 * max(clones_miss, samples.y.std()):
        raise ModelError(
            f"the {type(box.regressor).__name__} misses the test results by {miss:.3g}, and its clones by only "
            f"{clones_miss:.3g}; was it fitted in other units, or on inputs in another order than "
            f"{', '.join(samples.names)}?"
        )
    return surrogate


def _probes(problem: Problem, response: str, inputs: list[str]) -> Floats:
    """The inputs at random points of the problem's ranges, or from 0.1 to 1,000 where it states none."""
    rng, stated = np.random.default_rng(0), {**problem.materials, **problem.all_conditions}
    rows = 10 ** rng.uniform(-1, 3, (PROBES, len(stated)))
    for column, each in zip(rows.T, stated.values(), strict=True):
        if choices := getattr(each, "choices", None):
            column[:] = rng.choice([encode(choice) for choice in choices], PROBES)
        elif ends := getattr(each, "range", None):
            column[:] = rng.uniform(ends[0], ends[1], PROBES)
        elif (value := getattr(each, "value", None)) is not None:
            column[::2] = value  # a formula may ask for another, as in strength(age=7)
    return Program(Vocabulary(problem).model_inputs(inputs, Reading(response)), list(stated))(rows)
