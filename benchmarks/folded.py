"""A case's rows as a model sees them, with the table's own folds."""

import numpy as np

from mixopt.benchmarks.tables import Case
from mixopt.data.loading import read_results
from mixopt.fitting.inputs import ModelInputs
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.samples import Samples


def folded(case: Case, model: str) -> tuple[Samples, list[Fold]]:
    inputs = ModelInputs(case.problem, read_results(case.problem, case.frame), case.response)
    labels = case.frame.loc[inputs.dataset.rows, "fold"].to_numpy()
    folds = [
        (np.flatnonzero(labels != label), np.flatnonzero(labels == label)) for label in np.unique(labels)
    ]
    return inputs.samples(model), folds
