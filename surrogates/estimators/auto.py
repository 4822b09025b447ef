"""The default model."""

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor


class AutoRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y, groups=None):
        from mixopt.surrogates.conversion import compile_predictor

        trees = ExtraTreesRegressor(40, max_leaf_nodes=64, random_state=self.random_state).fit(X, y)
        self.predictor_ = compile_predictor(trees)
        self.n_features_in_ = trees.n_features_in_
        return self

    def predict(self, X):
        import numpy as np

        return self.predictor_.predict(np.ascontiguousarray(X, dtype=float))
