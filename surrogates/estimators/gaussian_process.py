"""A Gaussian process."""

from mixopt.surrogates.estimators.auto import AutoRegressor


class GaussianProcess(AutoRegressor):
    pass
