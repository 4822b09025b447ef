"""What a model is trained on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.stored import Stored

ENOUGH_LABORATORIES = 5  # to validate by leaving them out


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

    @property
    def by_laboratory(self) -> bool:
        """Whether validation leaves out laboratories: it is for a new one, and none holds most of the mixes."""
        if self.laboratories is None or np.any(self.laboratories == self.own):
            return False
        pairs = np.unique([self.laboratories, self.groups], axis=1)
        mixes = np.unique(pairs[0], return_counts=True)[1]
        return len(mixes) >= ENOUGH_LABORATORIES and bool(2 * mixes.max() <= mixes.sum())

    @property
    def units(self) -> Ints:
        """For each row, what validation leaves it out with: its laboratory or its group."""
        return np.asarray(self.laboratories) if self.by_laboratory else self.groups

    def take(self, rows: Ints) -> "Samples":
        laboratories = None if self.laboratories is None else self.laboratories[rows]
        return replace(
            self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows], laboratories=laboratories
        )
