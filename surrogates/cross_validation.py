"""A model's predictions for rows that neither it nor its tuner saw."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.metrics import metrics
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.nested import predict_fold, storage_folder


@dataclass(frozen=True, eq=False)
class Validation:
    measured: Floats
    predicted: Floats
    fold: Ints  # in which each row was held out
    seconds: float  # of processor time to fit one fold, tuning included: the median

    def scores(self) -> dict[str, float]:
        """The metrics over all rows, with the standard deviation of the folds' RMSEs and the fit time."""
        by_fold = np.sqrt(
            np.bincount(self.fold, (self.predicted - self.measured) ** 2) / np.bincount(self.fold)
        )
        pooled = metrics(self.measured, self.predicted)
        spread = float(np.std(by_fold, ddof=1))
        return {"rmse": pooled["rmse"], "rmse_spread": spread, **pooled, "fit_seconds": self.seconds}


def cross_validate(
    samples: Samples,
    folds: list[Fold],
    model: str,
    seed: int,
    settings: dict[str, Any] | None = None,
    tuner: str | None = None,
) -> Validation:
    """Fit, and with a tuner also tune, on each fold's training rows. Raises ValueError if one cannot be fitted."""
    job = partial(predict_fold, samples, model, tuner, seed, settings or {}, storage=storage_folder())

    def timed(fold: Fold) -> tuple[Floats, float]:
        start = time.thread_time()
        return job(fold), time.thread_time() - start

    predictions, seconds = zip(*run_all(timed, folds), strict=True)
    predicted, numbers = np.full(len(samples.y), np.nan), np.zeros(len(samples.y), np.int64)
    for number, (_, unseen) in enumerate(folds):
        predicted[unseen], numbers[unseen] = predictions[number], number
    if not np.isfinite(predicted).all():
        raise ValueError("some of its predictions are not finite")
    if samples.non_negative:
        predicted = np.maximum(predicted, 0)
    return Validation(samples.y, predicted, numbers, float(np.median(seconds)))
