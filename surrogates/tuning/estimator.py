"""A tuner and a model together, as one scikit-learn estimator."""

from typing import Any

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.conversion import require_compiled
from mixopt.surrogates.estimators.compiled import CompiledRegressor
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.nested import storage_folder
from mixopt.surrogates.tuning.search import tune
from mixopt.surrogates.tuning.space import Space


class TunedRegressor(CompiledRegressor):
    """Tunes a model of the catalogue on the rows given to `fit`, then fits it on all of them.

    `best_params_`, `best_estimator_` and `history_` tell what was found. The other arguments are `tune`'s.
    """

    def __init__(
        self,
        model: str = "gradient_boosting",
        tuner: str = "bayes",
        fixed: dict[str, Any] | None = None,
        space: Space | None = None,
        trials: int | None = None,
        loss: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.tuner = tuner
        self.fixed = fixed
        self.space = space
        self.trials = trials
        self.loss = loss
        self.random_state = random_state

    def _train(self, X: Floats, y: Floats, groups: Ints) -> Predictor:
        samples = Samples(X, y, groups, tuple(f"x{column}" for column in range(X.shape[1])))
        search = tune(
            samples,
            self.model,
            self.tuner,
            self.random_state,
            self.fixed,
            space=self.space,
            trials=self.trials,
            loss=self.loss,
            storage=storage_folder(),
        )
        self.best_params_, self.history_ = search.settings, search.history
        self.best_estimator_ = fit_estimator(
            make_estimator(self.model, self.random_state, **search.settings), samples
        )
        return require_compiled(self.best_estimator_, self.model, search.settings)
