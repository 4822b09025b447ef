"""The fitted coefficients, and their file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mixopt.fitting.prior.covariance import RESIDUALS
from mixopt.fitting.prior.law import COVERED, INPUTS, RECIPE, SHAPE, TERMS
from mixopt.surrogates.arrays import Floats

FILE = Path(__file__).with_name("coefficients.json")
SPREAD = (*TERMS, *(f"{name} relevance" for name in INPUTS[RECIPE]), *RESIDUALS)
NAMES = {"shape": SHAPE, "means": TERMS, "spread": SPREAD, "covered": COVERED}


@dataclass(frozen=True, eq=False)
class Prior:
    """What laboratories share and how far they differ. `NAMES` names the entries of each array."""

    shape: Floats  # the law's parameters that are not linear
    means: Floats  # of each term's coefficient over laboratories
    spread: Floats
    covered: Floats  # (9, 2): the range of the tables that it was fitted on

    def to_json(self) -> str:
        parts = {
            part: dict(zip(names, getattr(self, part).round(4).tolist(), strict=True))
            for part, names in NAMES.items()
        }
        return json.dumps(parts, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Prior":
        parts = json.loads(text)
        return cls(*(np.array([parts[part][name] for name in names]) for part, names in NAMES.items()))


@cache
def _shipped() -> Prior:
    return Prior.from_json(FILE.read_text(encoding="utf-8"))


_stand_in: ContextVar[Prior | None] = ContextVar("prior", default=None)


def built_in() -> Prior:
    return _stand_in.get() or _shipped()


@contextmanager
def using(prior: Prior) -> Iterator[None]:
    """Inside this block, fits take this prior: one that never saw the table that it is judged on, say."""
    token = _stand_in.set(prior)
    try:
        yield
    finally:
        _stand_in.reset(token)
