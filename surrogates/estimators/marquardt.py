"""A network of one hidden layer, trained by Levenberg-Marquardt."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from mixopt.surrogates.arrays import Floats, varies
from mixopt.surrogates.estimators.compiled import CompiledRegressor, standardise, validation_rows
from mixopt.surrogates.predictors.network import Network
from mixopt.surrogates.samples import Samples

SWEEP_ROWS = 3000  # a larger table chooses its width on a sample
_JACOBIAN_ROWS = 2048  # at a time, so that memory does not grow with the table


class Rows(NamedTuple):
    X: Floats  # standardised, with a last column of ones
    y: Floats


class WidthTrial(NamedTuple):
    hidden: int
    training_rmse: float
    validation_rmse: float


@dataclass(eq=False, repr=False)
class MarquardtNetwork(CompiledRegressor):
    """tanh units and a linear output, stopped on the error of held-out groups.

    With `hidden=None`, every width up to `max_hidden` is tried. The one kept has the least validation error
    plus a quarter of its gap to the training error, and `sweep_` lists them all. It then takes `final_steps`
    on every row, so that none goes unused. `decay` penalises the squared weights. `network_` is the fitted
    network in standardised units.
    """

    hidden: int | None = None
    max_hidden: int = 25
    decay: float = 0.5
    validation_fraction: float = 0.15
    patience: int = 6
    max_steps: int = 100
    final_steps: int = 10
    random_state: int | None = 0

    def _train(self, samples: Samples) -> Network:
        self._require(max_hidden=(1, 201), decay=(0, np.inf))
        self._require(validation_fraction=(0, 1), max_steps=(1, np.inf))
        if self.hidden is not None:
            self._require(hidden=(1, 201))
        rng = np.random.default_rng(self.random_state)
        scores, centre, spread = standardise(samples.X)
        target, y_centre, y_spread = standardise(samples.y)
        design = np.column_stack([scores, np.ones(len(samples.y))])
        held = validation_rows(samples.groups, self.validation_fraction, rng)
        training, validation = Rows(design[~held], target[~held]), Rows(design[held], target[held])
        chosen = np.sort(rng.permutation(len(training.y))[:SWEEP_ROWS])
        sample = Rows(training.X[chosen], training.y[chosen])

        widths = range(1, self.max_hidden + 1) if self.hidden is None else [self.hidden]
        live = np.r_[varies(samples.X), True]
        trained = [self._descend(_initial(w, live, rng), sample, validation, self.max_steps) for w in widths]
        errors = np.array([[_rmse(weights, rows) for rows in (sample, validation)] for weights in trained])
        self.sweep_ = [WidthTrial(w, *map(float, e * y_spread)) for w, e in zip(widths, errors, strict=True)]
        best = int(np.argmin(errors[:, 1] + 0.25 * np.abs(errors[:, 1] - errors[:, 0])))
        self.hidden_, weights = widths[best], trained[best]
        if len(sample.y) < len(training.y):
            weights = self._descend(weights, training, validation, self.max_steps)
        weights = self._descend(weights, Rows(design, target), Rows(design, target), self.final_steps)

        first, second = _layers(weights, design.shape[1])
        layers, biases = (first[:, :-1].T.copy(), second[:-1, None]), (first[:, -1], second[-1:])
        self.network_ = Network(layers, biases, "tanh")
        return self.network_.rescaled(centre, spread, y_centre, y_spread)

    def _descend(self, weights: Floats, training: Rows, validation: Rows, steps: int) -> Floats:
        """The weights with the least validation error along the way."""

        def loss(weights: Floats) -> float:
            return len(training.y) * _rmse(weights, training) ** 2 + self.decay * float(weights @ weights)

        damping, current = 0.1 * len(training.y), loss(weights)
        best, least, stale = weights, _rmse(weights, validation), 0
        identity = np.eye(len(weights))
        for _ in range(steps):
            curvature, gradient = normal_equations(weights, training)
            gradient += self.decay * weights
            while True:
                _, step, failed = dposv(curvature + (damping + self.decay) * identity, gradient)
                if not failed and (lowered := loss(weights - step)) < current:
                    break
                damping *= 4
                if damping > 1e10:
                    return best
            weights, current, damping = weights - step, lowered, max(damping / 3, 1e-9)
            error = _rmse(weights, validation)
            stale = 0 if error < 0.999 * least else stale + 1
            if error < least:
                best, least = weights, error
            if stale >= self.patience:
                break
        return best


def residuals(weights: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """Predicted less measured, and the hidden units' outputs, shape (hidden, rows)."""
    first, second = _layers(weights, rows.X.shape[1])
    units = np.tanh(first @ rows.X.T)
    return second[:-1] @ units + second[-1] - rows.y, units


def normal_equations(weights: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """J'J and J'r, for the residuals r and their Jacobian J."""
    first, second = _layers(weights, rows.X.shape[1])
    curvature, gradient = np.zeros((len(weights), len(weights))), np.zeros(len(weights))
    for start in range(0, len(rows.y), _JACOBIAN_ROWS):
        part = Rows(*(array[start : start + _JACOBIAN_ROWS] for array in rows))
        error, units = residuals(weights, part)
        slopes = second[:-1, None] * (1 - units**2)
        jacobian = np.empty((len(weights), len(error)))
        by_unit = jacobian[: first.size].reshape(*first.shape, -1)
        np.multiply(slopes[:, None, :], np.ascontiguousarray(part.X.T), out=by_unit)
        jacobian[first.size : -1], jacobian[-1] = units, 1.0
        curvature += jacobian @ jacobian.T
        gradient += jacobian @ error
    return curvature, gradient


def _layers(weights: Floats, columns: int) -> tuple[Floats, Floats]:
    """(hidden, inputs + 1) and (hidden + 1,), each with its biases last."""
    split = (len(weights) - 1) // (columns + 1) * columns
    return weights[:split].reshape(-1, columns), weights[split:]


def _initial(width: int, live: Floats, rng: np.random.Generator) -> Floats:
    """Constant inputs start at zero weight and stay there."""
    first = live * rng.normal(0, 0.7 / np.sqrt(live.sum()), (width, len(live)))
    return np.r_[first.ravel(), rng.normal(0, 0.3 / np.sqrt(width), width), 0.0]


def _rmse(weights: Floats, rows: Rows) -> float:
    error = residuals(weights, rows)[0]
    return float(np.sqrt(error @ error / len(error)))
