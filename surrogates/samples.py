"""What a model is trained on."""

import math
from dataclasses import dataclass, replace

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.stored import Stored


@dataclass(frozen=True, eq=False)
class Samples(
    Stored, tag="samples", state="X y groups names time rising non_negative derived laboratories own"
):
    """Inputs, measurements and what is known of their structure."""

    X: Floats  # (rows, inputs), finite; categories are already one column of 0 or 1 per level
    y: Floats  # (rows,), finite
    groups: Ints  # (rows,); rows of one group never straddle folds
    names: tuple[str, ...]  # of the inputs
    time: int | None = None  # the input along which one group is measured repeatedly
    rising: bool = False  # the response never falls along `time`
    non_negative: bool = False
    derived: int = 0  # the last this many inputs are optional functions of the others
    laboratories: Ints | None = None  # (rows,), numbered from 0; None if there is only one
    own: int | None = None  # the laboratory that predictions are for; None is one that is not in the table

    @property
    def floor(self) -> float:
        """The least value that the response can take."""
        return 0.0 if self.non_negative else -math.inf

    def take(self, rows: Ints) -> "Samples":
        laboratories = None if self.laboratories is None else self.laboratories[rows]
        return replace(
            self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows], laboratories=laboratories
        )
