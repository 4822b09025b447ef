"""Linear, quadratic and cubic response surfaces."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.validation import check_is_fitted
from statsmodels.regression.linear_model import OLS

from mixopt.surrogates.arrays import varies
from mixopt.surrogates.estimators.anova import Anova, analyse
from mixopt.surrogates.estimators.compiled import CompiledRegressor
from mixopt.surrogates.estimators.terms import candidate_terms, estimable, free_inputs
from mixopt.surrogates.predictors.polynomial import Polynomial, term_values
from mixopt.surrogates.samples import Samples


class ResponseSurface(CompiledRegressor):
    """Least squares on every product of up to `degree` inputs, each coded from -1 to 1 over its range.

    Terms that the runs cannot tell from earlier ones are left out and listed by `anova`; too few runs are an
    error. `results_` is the statsmodels fit.
    """

    predictor_: Polynomial

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def _train(self, samples: Samples) -> Polynomial:
        X, y = samples.X, samples.y
        self._require(degree=(1, 4))
        centre = (X.max(axis=0) + X.min(axis=0)) / 2
        half_range = np.where(varies(X), np.ptp(X, axis=0) / 2, 1.0)
        terms = candidate_terms(X, free_inputs(X), self.degree)
        design = term_values((X - centre) / half_range, terms)
        kept = estimable(design)
        self.aliased_ = np.delete(terms, kept, axis=0)
        self.runs_ = np.unique(X, axis=0, return_inverse=True)[1]
        self.results_ = OLS(y, design[:, kept], hasconst=True).fit()
        return Polynomial(terms[kept], self.results_.params, centre, half_range)

    def anova(self, names: Sequence[str] | None = None) -> Anova:
        """The analysis of variance and the equations. Names default to the fitted frame's, or x1, x2, ..."""
        check_is_fitted(self, "predictor_")
        if names is None:
            names = getattr(self, "feature_names_in_", [f"x{i + 1}" for i in range(self.n_features_in_)])
        return analyse(self.predictor_, self.results_, self.runs_, self.aliased_, list(names))
