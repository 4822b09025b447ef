"""Users' own fitted regressors, behind the interface of ours."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mixopt.errors import ModelError
from mixopt.problems.formulas.vocabulary import Vocabulary
from mixopt.problems.problem import Problem
from mixopt.problems.spec.conditions import encode
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.folds import group_folds
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples

MODEL_NAME = "own regressor"


@dataclass(frozen=True, eq=False)
class Foreign(Predictor):
    """A regressor that we cannot compile, called through `predict`."""

    regressor: Any
    labels: dict[int, dict[float, str]]  # by input: the text of each category's code

    def shaped(self, X: Floats) -> Any:
        """The inputs in the form that the regressor was fitted on."""
        names = getattr(self.regressor, "feature_names_in_", None)
        if names is None and not self.labels:
            return X
        frame = pd.DataFrame(X, columns=names)
        for position, labels in self.labels.items():
            frame[frame.columns[position]] = frame.iloc[:, position].map(labels)
        return frame.to_numpy() if names is None else frame

    def predict(self, X: Floats) -> Floats:
        try:
            return np.asarray(self.regressor.predict(self.shaped(X)), dtype=float).reshape(len(X))
        except Exception as error:
            raise ModelError(
                f"{type(self.regressor).__name__}.predict did not give one number a mix: {error}"
            ) from error

    @property
    def cost(self) -> float:
        return 20.0


def regressor_inputs(problem: Problem, response: str, regressor: Any) -> list[str]:
    """The formula for each of the regressor's inputs: by its feature names, else in the problem's order."""
    place = f"the regressor for {response}"
    if not hasattr(regressor, "predict"):
        raise ModelError(f"{place} is a {type(regressor).__name__}, which has no predict method")
    if (names := getattr(regressor, "feature_names_in_", None)) is None:
        formulas = problem.responses[response].inputs or [*problem.materials, *problem.conditions]
        if (count := getattr(regressor, "n_features_in_", len(formulas))) != len(formulas):
            raise ModelError(
                f"{place} takes {count} unnamed inputs, not the {len(formulas)} of {', '.join(formulas)}"
            )
    else:
        aliases = {header: key for key, header in problem.data.columns.items() if isinstance(header, str)}
        for name, condition in problem.conditions.items():
            aliases |= {
                f"{name}_{choice}": f"chosen({name}, {choice!r})" for choice in condition.choices or ()
            }
        formulas = [aliases.get(name, name) for name in map(str, names)]
    vocabulary = Vocabulary(problem)
    for text in formulas:
        if text in problem.responses:
            raise ModelError(f"{place} takes the response {text} as an input")
        if text not in vocabulary.conditions:
            vocabulary.formula(text, f"{place}, input")
    if "air" in vocabulary.conditions and "air" not in formulas and problem.suffers_from_air(response):
        raise ModelError(f"{place} knows nothing of air; give the response air_loss, or air under [data]")
    return list(formulas)


def wrap(problem: Problem, regressor: Any, inputs: list[str], levels: dict[str, list]) -> Foreign:
    texts = {
        position: {encode(label): label for label in [*levels.get(name, ()), *(condition.choices or ())]}
        for position, name in enumerate(inputs)
        if (condition := problem.conditions.get(name)) and condition.is_text
    }
    return Foreign(regressor, texts)


def compiled(foreign: Foreign) -> Predictor:
    from mixopt.surrogates.conversion import compile_predictor

    try:
        return (None if foreign.labels else compile_predictor(foreign.regressor)) or foreign
    except (ValueError, AttributeError) as error:
        raise ModelError(f"the {type(foreign.regressor).__name__} cannot be used: {error}") from error


def cross_validate(foreign: Foreign, samples: Samples, seed: int) -> Floats:
    """Each row's prediction by a clone that never saw its mix."""
    from sklearn.base import clone

    held_out = np.empty(len(samples.y))
    for seen, unseen in group_folds(samples.groups, seed):
        try:
            copy = clone(foreign.regressor)
            unseeded = [
                key
                for key, value in copy.get_params().items()
                if key.endswith("random_state") and value is None
            ]
            copy.set_params(**dict.fromkeys(unseeded, seed)).fit(
                foreign.shaped(samples.X[seen]), samples.y[seen]
            )
        except Exception as error:
            raise ModelError(
                f"the {type(foreign.regressor).__name__} cannot be cloned and refitted for its bounds ({error}); "
                "set confidence = 0.5 to use its plain prediction"
            ) from error
        held_out[unseen] = replace(foreign, regressor=copy).predict(samples.X[unseen])
    own = foreign.predict(samples.X)
    miss, clones_miss = (np.sqrt(np.mean((each - samples.y) ** 2)) for each in (own, held_out))
    if miss > 3 * max(clones_miss, samples.y.std()):
        raise ModelError(
            f"the {type(foreign.regressor).__name__} misses the test results by {miss:.3g}, and its clones by only "
            f"{clones_miss:.3g}; was it fitted in other units, or on inputs in another order than "
            f"{', '.join(samples.names)}?"
        )
    if np.array_equal(held_out, own):
        raise ModelError(
            "the regressor's clones do not refit, so it has no held-out errors; set confidence = 0.5"
        )
    return held_out
