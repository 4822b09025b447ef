"""Optuna's tree-structured Parzen estimator and random search."""

import logging
from collections.abc import Callable, Generator

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from mixopt.surrogates.tuning.space import Choice, Range, Settings, Space

STUDY = "mixopt-tuning"

# Optuna announces each new study. Silence ours, and leave the level of the user's own logging alone.
for _storage in ("_in_memory", "journal._storage"):
    logging.getLogger(f"optuna.storages.{_storage}").addFilter(lambda line: STUDY not in line.getMessage())


def optuna_search(sampler: Callable, space: Space, seed: int) -> Generator[Settings, float, None]:
    """Yields the settings that this class of sampler proposes, and is sent their errors."""
    study = optuna.create_study(study_name=STUDY, sampler=sampler(seed=seed))
    distributions = {name: _distribution(axis) for name, axis in space.items()}
    while True:
        trial = study.ask(distributions)
        study.tell(trial, (yield trial.params))


def _distribution(axis: Range | Choice) -> BaseDistribution:
    if isinstance(axis, Choice):
        return CategoricalDistribution(axis.options)
    if axis.whole:
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)
