"""What our estimators have in common."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from mixopt.surrogates.arrays import Bools, Floats, Ints, varies
from mixopt.surrogates.parallel import single_threaded
from mixopt.surrogates.predictors.base import Predictor
from mixopt.surrogates.samples import Samples


class CompiledRegressor(RegressorMixin, BaseEstimator):
    """An estimator whose fitted form is a `Predictor`, kept as `predictor_`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X (rows, inputs) and y (rows,). Rows of one label in `groups` are held out together."""
        return self._fit(X, y, groups)

    def fit_samples(self, samples: Samples) -> Self:
        """As `fit`, and also told which input is time and which inputs are derived."""
        return self._fit(samples.X, samples.y, samples.groups, samples.time, samples.derived)

    def _fit(self, X: Any, y: Any, groups: Any, time: int | None = None, derived: int = 0) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True, ensure_min_samples=2)
        check_consistent_length(X, groups)
        index = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        names = tuple(f"x{column}" for column in range(X.shape[1]))
        with single_threaded():  # threads would change the order of sums, and so the model
            self.predictor_ = self._train(Samples(X, y.astype(float), index, names, time, derived=derived))
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self, "predictor_")
        return self.predictor_.predict(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def _train(self, samples: Samples) -> Predictor:
        raise NotImplementedError

    def _require(self, **ranges: tuple[float, float]) -> None:
        """Refuse settings outside [low, high)."""
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) < high:
                raise ValueError(f"{name} must be at least {low} and under {high}, not {getattr(self, name)}")


def standardise(values: Floats) -> tuple[Floats, Any, Any]:
    """Standard scores by column, with the means and spreads. A constant column has spread 1."""
    centre = values.mean(axis=0)
    spread = np.where(varies(values), values.std(axis=0), 1.0)
    return (values - centre) / spread, centre, spread


def validation_rows(groups: Ints, fraction: float, rng: np.random.Generator) -> Bools:
    """About this share of the groups, whole: at least one, and never all."""
    count = groups.max() + 1
    if count < 2:
        raise ValueError("early stopping needs at least two groups of rows")
    return (rng.permutation(count) < np.clip(round(fraction * count), 1, count - 1))[groups]
