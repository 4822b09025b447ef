"""The default model: Gaussian processes and boosted trees, in the shares that held-out groups support."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.conversion import compile_predictor
from mixopt.surrogates.estimators.gaussian_process import StructuredRegressor
from mixopt.surrogates.estimators.process_fit import FittedProcess, Prior, Process
from mixopt.surrogates.folds import Fold, group_folds
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.predictors.blend import Blend, Unwarped
from mixopt.surrogates.samples import Samples

PROCESSES = {
    "steady": Prior(relevance=0.5, uneven_groups=0.6, uneven_noise=0.6),
    "selective": Prior(uneven_groups=0.0, uneven_noise=0.0),
    "rough": Prior(rough=True, length=2.0, uneven_groups=0.0, uneven_noise=0.0),
}
PRIOR_SHARES = np.array([0.35, 0.3, 0.25, 0.1])  # the processes, then the trees
PRIOR_WEIGHT = 10.0  # of those shares against the held-out errors, roughly in groups
LEAST_SHARE = 0.04  # a member with less is not worth its time in a search
TREES_FROM = 31  # groups
BINNED_FROM = 2500  # rows


class AutoRegressor(StructuredRegressor):
    """A blend that needs no settings.

    Fitting sets `shares_`, by member; `held_out_`, each row's prediction by members and shares that never saw
    its group; and `scales_` and `scatter_`, as `GaussianProcess` does.
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _train_on(self, samples: Samples) -> Predictor:
        seed = (
            int(np.random.default_rng().integers(2**31)) if self.random_state is None else self.random_state
        )
        fit = partial(_fit_members, seed=seed, trees=samples.groups.max() + 1 >= TREES_FROM)
        folds = group_folds(samples.groups, seed)
        parts = [samples, *(samples.take(seen) for seen, _ in folds)]
        (members, processes), *by_fold = run_all(fit, parts)

        predictions = np.empty((len(samples.y), len(members)))
        for (_, unseen), (fitted, _) in zip(folds, by_fold, strict=True):
            predictions[unseen] = np.column_stack([member.predict(samples.X[unseen]) for member in fitted])
        errors = predictions - samples.y[:, None]
        self.held_out_ = _cross_blend(predictions, errors, samples.groups, folds)
        shares = choose_shares(errors, samples.groups)
        self.shares_ = dict(zip([*PROCESSES, "trees"], shares.tolist(), strict=False))
        self.scales_ = np.mean([process.scales for process in processes[:2]], axis=0)
        self.scatter_ = processes[1].scatter
        kept = np.flatnonzero(shares)
        return Blend(tuple(members[i] for i in kept), shares[kept])


def choose_shares(errors: Floats, groups: Ints) -> Floats:
    """The most probable shares of members with these errors, (rows, members), under a Dirichlet prior."""
    prior = PRIOR_SHARES[: errors.shape[1]] / PRIOR_SHARES[: errors.shape[1]].sum()
    products, count = errors.T @ errors, len(np.unique(groups))
    if not products.any():
        return prior
    products /= products.max()

    def objective(logs: Floats) -> tuple[float, Floats]:
        shares = softmax(logs)
        square = shares @ products @ shares + 1e-12
        pull = count * shares * (products @ shares) / square - PRIOR_WEIGHT * prior
        return count / 2 * np.log(square) - PRIOR_WEIGHT * prior @ np.log(shares), pull - shares * pull.sum()

    bounds = [(-15, 15)] * len(prior)
    shares = softmax(minimize(objective, np.log(prior), jac=True, method="L-BFGS-B", bounds=bounds).x)
    shares[shares < LEAST_SHARE] = 0.0
    return shares / shares.sum()


def _cross_blend(predictions: Floats, errors: Floats, groups: Ints, folds: list[Fold]) -> Floats:
    blended = np.empty(len(groups))
    for seen, unseen in folds:
        blended[unseen] = predictions[unseen] @ choose_shares(errors[seen], groups[seen])
    return blended


def _fit_members(samples: Samples, seed: int, trees: bool) -> tuple[list[Predictor], list[FittedProcess]]:
    process = Process(samples, seed)
    fitted = [process.fit(prior) for prior in PROCESSES.values()]
    members: list[Predictor] = [each.predictor for each in fitted]
    if trees:
        members.append(_fit_trees(samples, fitted[0].predictor, seed))
    return members, fitted


def _fit_trees(samples: Samples, like: Unwarped, seed: int) -> Predictor:
    """Boosted trees on the same power of the response as `like`."""
    rows = len(samples.y)
    if rows < BINNED_FROM:
        model = GradientBoostingRegressor(
            n_estimators=int(np.clip(rows / 4, 60, 300)), max_depth=4, max_features=0.3, min_samples_leaf=3
        )
        model.set_params(learning_rate=15 / max(model.n_estimators, 120), subsample=0.7)
    else:
        model = HistGradientBoostingRegressor(max_iter=400, max_features=0.4, min_samples_leaf=10)
        model.set_params(learning_rate=0.06, early_stopping=False)
    model.set_params(random_state=seed % 2**32).fit(samples.X, (samples.y + like.shift) ** like.power)
    trees = compile_predictor(model)
    if trees is None:
        raise ValueError("this release of scikit-learn keeps its trees in a form that mixopt cannot read")
    return Unwarped(trees, like.power, like.shift)
