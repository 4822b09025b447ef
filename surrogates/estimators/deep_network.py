"""A deep network in numpy: layer normalisation, ReLU, dropout, Adam and early stopping."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mixopt.surrogates.arrays import Floats, varies
from mixopt.surrogates.estimators.compiled import CompiledRegressor, standardise, validation_rows
from mixopt.surrogates.predictors.network import NORM_FLOOR, Network
from mixopt.surrogates.samples import Samples

CHECK_EVERY = 20  # steps between looks at the validation error
_VALIDATION_ROWS = 2000


@dataclass(eq=False, repr=False)
class DeepNetwork(CompiledRegressor):
    """`depth` hidden layers of `width` units.

    The learning rate falls to zero over `max_steps` batches. Training stops after `patience` looks at the
    held-out groups without a gain, and the best weights are restored. `validation_curve_` has the RMSEs.
    """

    width: int = 48
    depth: int = 3
    dropout: float = 0.05
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    batch_size: int = 64
    max_steps: int = 3000
    patience: int = 40
    validation_fraction: float = 0.15
    random_state: int | None = 0

    def _train(self, samples: Samples) -> Network:
        self._require(width=(2, 2049), depth=(1, 33), dropout=(0, 1), validation_fraction=(0, 1))
        self._require(batch_size=(1, np.inf), max_steps=(CHECK_EVERY, np.inf), learning_rate=(0, np.inf))
        rng = np.random.default_rng(self.random_state)
        scores, centre, spread = standardise(samples.X)
        target, y_centre, y_spread = standardise(samples.y)
        held = validation_rows(samples.groups, self.validation_fraction, rng)
        training, validation = np.flatnonzero(~held), rng.permutation(np.flatnonzero(held))[:_VALIDATION_ROWS]

        sizes = [samples.X.shape[1], *[self.width] * self.depth, 1]
        (flat, network), (gradient, slopes) = blank_network(sizes), blank_network(sizes)
        for weights in network.weights[:-1]:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)
        network.weights[0][~varies(samples.X)] = 0
        # Or normalising would hide the size of the inputs.
        network.biases[0][:] = rng.normal(0, 1, self.width)
        for gains in network.gains:
            gains[:] = 1
        decayed = flat[: sum(weights.size for weights in network.weights)]

        momentum, energy, best = np.zeros_like(flat), np.zeros_like(flat), flat.copy()
        curve: list[float] = []
        queue = training[:0]
        for step in range(1, self.max_steps + 1):
            if len(queue) < self.batch_size:
                queue = rng.permutation(training)
            batch, queue = queue[: self.batch_size], queue[self.batch_size :]
            kept = rng.random((self.depth, len(batch), self.width), np.float32) >= self.dropout
            backpropagate(network, scores[batch], target[batch], kept / (1 - self.dropout), slopes)
            momentum += 0.1 * (gradient - momentum)
            energy += 0.001 * (gradient**2 - energy)
            rate = self.learning_rate * (1 - (step - 1) / self.max_steps)
            decayed *= 1 - rate * self.weight_decay
            flat -= rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * momentum / (np.sqrt(energy) + 1e-8)
            if step % CHECK_EVERY == 0:
                error = network.predict(scores[validation]) - target[validation]
                curve.append(float(np.sqrt(np.mean(error**2)) * y_spread))
                if curve[-1] == min(curve):
                    best = flat.copy()
                elif len(curve) - np.argmin(curve) > self.patience:
                    break
        flat[:] = best
        self.validation_curve_, self.validation_rows_ = curve, validation
        return network.rescaled(centre, spread, y_centre, y_spread)


def blank_network(sizes: list[int]) -> tuple[Floats, Network]:
    """A network of zeros whose arrays are views of one vector, weights first."""
    layers, hidden = len(sizes) - 1, sizes[1:-1]
    shapes = [*pairwise(sizes), *((size,) for size in sizes[1:] + hidden + hidden)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = np.zeros(ends[-1])
    views = tuple(part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True))
    gains, shifts = views[2 * layers : 3 * layers - 1], views[3 * layers - 1 :]
    return flat, Network(views[:layers], views[layers : 2 * layers], "relu", gains, shifts)


def backpropagate(network: Network, X: Floats, y: Floats, masks: Floats, slopes: Network) -> float:
    """Half the mean squared error under these dropout masks. Its gradient is written into `slopes`."""
    signal, saved = X, []
    ones = np.ones(len(y))  # sums and means as matrix products, which are quicker at this size
    average = np.full((masks.shape[2], 1), 1 / masks.shape[2])
    for layer, mask in enumerate(masks):
        z = signal @ network.weights[layer] + network.biases[layer]
        z -= z @ average
        precision = 1 / np.sqrt(z**2 @ average + NORM_FLOOR)
        z *= precision
        active = z * network.gains[layer] + network.shifts[layer]
        gate = mask * (active > 0)
        saved.append((signal, z, precision, gate))
        signal = active * gate
    error = signal @ network.weights[-1] + network.biases[-1] - y[:, None]

    back = error / len(y)
    slopes.weights[-1][:], slopes.biases[-1][:] = signal.T @ back, ones @ back
    for layer in reversed(range(len(masks))):
        signal, z, precision, gate = saved[layer]
        back = back @ network.weights[layer + 1].T * gate
        slopes.gains[layer][:], slopes.shifts[layer][:] = ones @ (back * z), ones @ back
        back *= network.gains[layer]
        back = (back - back @ average - z * ((back * z) @ average)) * precision
        slopes.weights[layer][:], slopes.biases[layer][:] = signal.T @ back, ones @ back
    return float(error[:, 0] @ error[:, 0]) / (2 * len(y))
