"""A case's rows as a model sees them, with the table's own folds."""

import numpy as np

from mixopt.benchmarks.tables import Case
from mixopt.fitting.observations import observe
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.samples import Samples


def folded(case: Case, model: str) -> tuple[Samples, list[Fold]]:
    observations = observe(case.problem, case.frame)
    used = observations.table.rows[observations.rows(case.response)]
    labels = case.frame.loc[used, "fold"].to_numpy()
    folds = [
        (np.flatnonzero(labels != label), np.flatnonzero(labels == label)) for label in np.unique(labels)
    ]
    return observations.samples(case.response, model), folds
