"""Nested cross-validation: each row is predicted by a model whose tuning never saw its group."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Predict
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.folds import out_of_fold, validation_folds
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.space import Settings

_storage: ContextVar[Path | None] = ContextVar("storage", default=None)


@dataclass(frozen=True, eq=False)
class Tuned:
    settings: dict[str, Any]  # the best on all rows, with the fixed ones
    held_out: Floats  # (rows,)
    history: dict[str, np.ndarray]  # of the search on all rows


@contextmanager
def resuming(folder: Path | str) -> Iterator[None]:
    """Inside this block, searches keep their trials in `folder` and take up any that they find there."""
    token = _storage.set(Path(folder).absolute())
    try:
        yield
    finally:
        _storage.reset(token)


def storage_folder() -> Path | None:
    """The folder of the enclosing `resuming` block."""
    return _storage.get()


def tune_nested(
    samples: Samples, model: str, tuner: str, seed: int, fixed: dict[str, Any], **options: Any
) -> Tuned:
    """Tune on all rows, and again without each fold in order to predict it. `options` go to `tune`."""
    from mixopt.surrogates.tuning.search import tune  # here, so that `resuming` loads no Optuna

    if len(np.unique(samples.groups)) < 3:
        raise ValueError(
            "tuning needs at least three groups: one to test on, and two to choose settings with"
        )
    make_estimator(model, seed, **fixed)  # imports the library once, before any thread needs it
    task = {
        "model": model,
        "tuner": tuner,
        "seed": seed,
        "fixed": fixed,
        "storage": storage_folder(),
        **options,
    }
    folds = validation_folds(samples, seed)
    found = out_of_fold(partial(fit_tuned, **task), samples, folds, partial(tune, **task))
    return Tuned(found.whole.settings, found.predicted.astype(float), found.whole.history)


def fit_tuned(
    samples: Samples, model: str, tuner: str | None, seed: int, fixed: Settings | None, **options: Any
) -> Predict:
    """One fold's model: fitted, and with a tuner also tuned, on these samples alone."""
    settings = fixed or {}
    if tuner is not None:
        from mixopt.surrogates.tuning.search import tune

        # Finalists differ by their luck on the tuning folds, which held-out rows do not share.
        settings = tune(samples, model, tuner, seed, fixed, **{**options, "finalists": 0}).settings
    return fit_estimator(make_estimator(model, seed, **settings), samples).predict
