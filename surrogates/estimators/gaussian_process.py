"""Our Gaussian process as a scikit-learn estimator."""

from dataclasses import dataclass

from mixopt.surrogates.estimators.compiled import CompiledRegressor
from mixopt.surrogates.estimators.process_fit import Prior, Process
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples


@dataclass(eq=False, repr=False)
class GaussianProcess(CompiledRegressor):
    """A Matern kernel over a trend, on a learnt power of the response.

    `rough` takes Matern 1/2 in place of 3/2. `relevance` is the prior's standard deviation of the inputs' log
    length scales. Fitting sets `scales_`, one over the length scale of each input but time, and `scatter_`, the
    noise of one test.
    """

    rough: bool = False
    relevance: float = 0.8
    random_state: int | None = 0

    def _train(self, samples: Samples) -> Predictor:
        self._require(relevance=(0, 3))
        prior = Prior(rough=bool(self.rough), length=2.0 if self.rough else 0.75, relevance=self.relevance)
        fitted = Process(samples, self.random_state).fit(prior)
        self.scales_, self.scatter_ = fitted.scales, fitted.scatter
        return fitted.predictor
