"""A linear mixed model with random coefficients, whose variance components are chosen by their evidence."""

from dataclasses import dataclass

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints

EVALUATIONS = 25  # of the evidence


@dataclass(frozen=True, eq=False)
class MixedFit:
    """The posterior of y = features @ (shared + effects[cluster]) + noise."""

    shared: Floats  # (features,)
    effects: Floats  # (clusters + 1, features); the last is a cluster with no rows, and so zero
    covariances: Floats  # (clusters + 1, features, features), of shared + effects
    variances: Floats  # of the shared coefficients by block, of the effects by block, and of the noise


class MixedModel:
    """The features fall into `blocks`, numbered from 0, whose coefficients have one variance.

    Only each cluster's cross products are kept, so time is linear in the rows.
    """

    def __init__(self, features: Floats, y: Floats, clusters: Ints, blocks: Ints) -> None:
        members = [clusters == cluster for cluster in range(clusters.max() + 2)]
        self._grams = np.array([features[rows].T @ features[rows] for rows in members])
        self._moments = np.array([y[rows] @ features[rows] for rows in members])
        self._square, self._rows, self._blocks = float(y @ y), len(y), blocks

    def fit(self, medians: Floats, log_deviations: Floats) -> MixedFit:
        """At the maximum a posteriori variances, under log-normal hyperpriors in the order of `variances`."""
        from scipy.optimize import minimize

        def variances(scores: Floats) -> Floats:
            return medians * np.exp(log_deviations * scores)

        def objective(scores: Floats) -> tuple[float, Floats]:
            _, loss, gradient = self.condition(variances(scores))
            return loss + float(scores @ scores) / 2, gradient * log_deviations + scores

        start, bounds = np.zeros(len(medians)), [(-5, 5)] * len(medians)
        options = {"maxfun": EVALUATIONS, "ftol": 1e-5}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return self.condition(variances(best.x))[0]

    def condition(self, variances: Floats) -> tuple[MixedFit, float, Floats]:
        """The posterior, the negative log evidence, and its gradient by log variance (Fisher's identity).

        Henderson's equations are solved by absorbing each cluster's effects into the shared coefficients.
        """
        (common, between), noise = variances[:-1].reshape(2, -1)[:, self._blocks], variances[-1]
        grams, moments = self._grams / noise, self._moments / noise
        precisions = grams + np.diag(1 / between)
        inverses = np.linalg.inv(precisions)
        gains, alone = inverses @ grams, np.einsum("cij,cj->ci", inverses, moments)
        precision = np.diag(1 / common) + gains.sum(axis=0) / between[:, None]
        covariance = np.linalg.inv(precision)
        shared = covariance @ (alone.sum(axis=0) / between)
        effects = alone - gains @ shared
        rest = np.eye(len(shared)) - gains
        fit = MixedFit(shared, effects, inverses + rest @ covariance @ rest.transpose(0, 2, 1), variances)

        misfit = self._square / noise - np.sum(moments * (shared + effects))
        volume = np.linalg.slogdet(precisions * between)[1].sum() + np.linalg.slogdet(precision * common)[1]
        doubts = np.einsum("cii->ci", inverses) + np.sum(gains @ covariance * gains, axis=2)
        by_shared = 1 - (shared**2 + covariance.diagonal()) / common
        by_effects = np.sum(1 - (effects**2 + doubts) / between, axis=0)
        gradient = np.concatenate([np.bincount(self._blocks, each) for each in (by_shared, by_effects)])
        by_noise = self._rows - misfit - gradient.sum()  # scaling every variance only scales the misfit
        return fit, (misfit + volume + self._rows * np.log(noise)) / 2, np.append(gradient, by_noise) / 2
