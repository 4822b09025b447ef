"""The interface that every trained model offers to the search."""

from abc import ABC, abstractmethod

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.storage import Stored


class Predictor(Stored, ABC):
    """A trained model as a frozen dataclass of plain arrays."""

    @abstractmethod
    def predict(self, X: Floats) -> Floats:
        """Predictions, shape (rows,), for C-contiguous inputs of shape (rows, inputs)."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Rough microseconds a row, from the model's size and never from a clock. It sets the search's budget."""

    @property
    def smooth(self) -> bool:
        """Whether predictions have useful gradients."""
        return False

    def within(self, lower: Floats, upper: Floats) -> "Predictor":
        """A faster equal for inputs inside this box. Fixed inputs have lower == upper; ends may be infinite."""
        return self
