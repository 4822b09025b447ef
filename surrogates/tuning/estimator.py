"""A tuner and a model together, as one scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.conversion import require_compiled
from mixopt.surrogates.estimators.compiled import CompiledRegressor
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.nested import storage_folder
from mixopt.surrogates.tuning.search import tune
from mixopt.surrogates.tuning.space import Space


@dataclass(eq=False, repr=False)
class TunedRegressor(CompiledRegressor):
    """Tunes a model of the catalogue on the rows given to `fit`, then fits it on all of them.

    `best_params_`, `best_estimator_` and `history_` tell what was found. The other arguments are `tune`'s.
    """

    model: str = "gradient_boosting"
    tuner: str = "bayes"
    fixed: dict[str, Any] | None = None
    space: Space | None = None
    trials: int | None = None
    loss: str | None = None
    random_state: int = 0

    def _train(self, samples: Samples) -> Predictor:
        options = self.get_params(deep=False)
        search = tune(samples, seed=options.pop("random_state"), storage=storage_folder(), **options)
        self.best_params_, self.history_ = search.settings, search.history
        estimator = make_estimator(self.model, self.random_state, **search.settings)
        self.best_estimator_ = fit_estimator(estimator, samples)
        return require_compiled(self.best_estimator_, self.model, search.settings)
