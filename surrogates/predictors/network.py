"""Feed-forward networks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.predictors.base import Predictor, in_batches
from mixopt.surrogates.predictors.wrappers import sigmoid

NORM_FLOOR = 1e-5  # added to a layer's variance
_ROWS_AT_ONCE = 512
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda z: z,
    "logistic": sigmoid,
    "relu": lambda z: np.maximum(z, 0.0, out=z),
    "tanh": lambda z: np.tanh(z, out=z),
}


@dataclass(frozen=True, eq=False)
class Network(Predictor, tag="network", state="weights biases activation gains shifts"):
    """Dense layers and one linear output. With `gains`, hidden layers are normalised before activation."""

    weights: tuple[Floats, ...]  # (fan in, fan out) per layer
    biases: tuple[Floats, ...]
    activation: str
    gains: tuple[Floats, ...] = ()
    shifts: tuple[Floats, ...] = ()

    def predict(self, X: Floats) -> Floats:
        return in_batches(self._forward, X, _ROWS_AT_ONCE)

    def _forward(self, signal: Floats) -> Floats:
        for layer in range(len(self.weights) - 1):
            signal = signal @ self.weights[layer]
            signal += self.biases[layer]
            if self.gains:
                signal -= signal.mean(axis=1, keepdims=True)
                variance = np.einsum("ij,ij->i", signal, signal) / signal.shape[1]
                signal *= (variance[:, None] + NORM_FLOOR) ** -0.5
                signal *= self.gains[layer]
                signal += self.shifts[layer]
            signal = ACTIVATIONS[self.activation](signal)
        return signal @ self.weights[-1][:, 0] + self.biases[-1][0]

    def rescaled(self, centre: Floats, spread: Floats, y_centre: float, y_spread: float) -> "Network":
        """In real units, if this network maps (x - centre) / spread to (y - y_centre) / y_spread."""
        weights, biases = list(self.weights), list(self.biases)
        weights[0] = weights[0] / spread[:, None]
        biases[0] = biases[0] - centre @ weights[0]
        weights[-1], biases[-1] = weights[-1] * y_spread, biases[-1] * y_spread + y_centre
        return Network(tuple(weights), tuple(biases), self.activation, self.gains, self.shifts)

    @property
    def cost(self) -> float:
        return 0.05 + sum(0.00003 * layer.size + 0.003 * layer.shape[1] for layer in self.weights)

    @property
    def smooth(self) -> bool:
        return self.activation != "relu"
