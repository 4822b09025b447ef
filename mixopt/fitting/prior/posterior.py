"""One laboratory's strength model, as plain arrays. It needs numpy alone."""

from dataclasses import dataclass

import numpy as np

from mixopt.fitting.prior.covariance import SMOOTH, matern, scatter_variance, split
from mixopt.fitting.prior.law import AGE, INPUTS, OLDEST, TERMS, YOUNGEST, Design, design, maturity
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.stored import Stored

_KNOTS = np.array([YOUNGEST, 1 / 8, 1 / 4, 1 / 2, 1, 2, 3, 7, 14, 28, 56, 90, 180, 365, 1825, OLDEST])
_TIMES, _DAY_28 = maturity(_KNOTS), 9
_LEAST_GAINS = np.where(_KNOTS < 1, 0.4, 0.01)[:, None]  # from each knot on, in ln MPa per unit of maturity


@dataclass(frozen=True, eq=False)
class Forecast:
    """Student's t distributions of ln MPa, one per row."""

    centre: Floats
    model_scale: Floats  # of the error in the mix's mean
    scatter: Floats  # of one test about that mean
    degrees: float
    allowance: float  # the factor on `model_scale` in a bound


@dataclass(frozen=True, eq=False)
class Posterior(
    Stored,
    tag="strength_posterior",
    state="shape covered other_scaling spread anchor shift sites weights explained scale degrees allowance",
):
    """The law with one laboratory's coefficients, plus a Matern residual on the tested mixes.

    The centre uses every tested mix. The scale uses the first few of them as inducing
    points, which is exact up to 100 mixes and an approximation beyond.
    """

    shape: Floats  # as in `Prior`
    covered: Floats
    other_scaling: Floats  # (2, other inputs): centre and step
    spread: Floats  # adapted to the table
    anchor: Floats  # (terms,): the coefficients about which the law is linearised
    shift: Floats  # (terms,): from there to their posterior mean
    sites: Floats  # (mixes, dimensions), in length scales
    weights: Floats  # (mixes, 2): of the residuals in level and in gain with age
    explained: Floats  # (terms + 2 * inducing, rank): a square root of the variance that the tests remove
    scale: float
    degrees: float
    allowance: float

    def predict(self, X: Floats, other: Floats | None = None) -> Forecast:
        """The forecast for rows of `INPUTS`, and of the other inputs if it was fitted with any."""
        X, other = checked(X, other, self.other_scaling.shape[1])
        rows = lay_out(X, other, self.shape, self.covered, self.other_scaling, self.anchor)
        deviations, relevances = split(self.spread, len(self.anchor))
        near = matern(rows.points * relevances, self.sites)[0]
        residual = near @ self.weights
        standard_age = (X[:, AGE] == 28).all()
        centre = self._centre(rows, residual) if standard_age else self._rising_centre(X, other, residual)

        near = near[:, : (len(self.explained) - len(self.anchor)) // 2]
        basis = np.hstack([rows.terms, near * rows.loadings[:, :1], near * rows.loadings[:, 1:]])
        variance = rows.terms**2 @ deviations**2 + rows.loadings**2 @ self.spread[SMOOTH] ** 2
        variance = np.maximum(variance - np.square(basis @ self.explained).sum(axis=1), 0.0)
        model, scatter = self.scale * np.sqrt([variance, scatter_variance(rows, self.spread)])
        return Forecast(centre, model, scatter, self.degrees, self.allowance)

    def _centre(self, rows: Design, residual: Floats) -> Floats:
        return rows.mean + rows.terms @ self.shift + (rows.loadings * residual).sum(axis=1)

    def _rising_centre(self, X: Floats, other: Floats, residual: Floats) -> Floats:
        """The centre at 28 days plus its gains between fixed ages, none of which may be a loss."""
        t = maturity(np.clip(np.nan_to_num(X[:, AGE], nan=28.0), YOUNGEST, OLDEST))
        first = min(np.searchsorted(_TIMES, t.min(), side="right") - 1, _DAY_28)
        last = max(np.searchsorted(_TIMES, t.max()), _DAY_28)
        times = _TIMES[first : last + 1, None]
        X, other, residual = (np.tile(each, (len(times), 1)) for each in (X, other, residual))
        X[:, AGE] = _KNOTS[first : last + 1].repeat(len(t))
        rows = lay_out(X, other, self.shape, self.covered, self.other_scaling, self.anchor)
        centres = self._centre(rows, residual).reshape(len(times), -1)
        slopes = np.maximum(np.diff(centres, axis=0) / np.diff(times, axis=0), _LEAST_GAINS[first:last])
        spans = np.clip(t, times[:-1], times[1:]) - np.clip(0.0, times[:-1], times[1:])
        return centres[_DAY_28 - first] + (slopes * spans).sum(axis=0)


def checked(X: Floats, other: Floats | None, others: int | None = None) -> tuple[Floats, Floats]:
    """Both matrices as floats, with no columns standing for no other inputs."""
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or X.shape[1] != len(INPUTS):
        raise ValueError(f"expected rows of {len(INPUTS)} inputs, got shape {X.shape}")
    other = np.empty((len(X), 0)) if other is None else np.asarray(other, dtype=np.float64)
    if other.ndim != 2 or len(other) != len(X) or others not in (None, other.shape[1]):
        raise ValueError(f"the other inputs have the wrong shape, {other.shape}")
    return X, other


def lay_out(
    X: Floats, other: Floats, shape: Floats, covered: Floats, scaling: Floats, anchor: Floats
) -> Design:
    """The law's design, with two terms and a dimension more for each other input."""
    rows = design(X, shape, covered, anchor[..., : len(TERMS)])
    if not other.shape[1]:
        return rows
    scaled = (other - scaling[0]) / scaling[1]
    terms = np.hstack([scaled, scaled * rows.loadings[:, 1:] / rows.loadings[:, :1]])
    mean = rows.mean + (terms * anchor[..., len(TERMS) :]).sum(axis=1)
    return Design(np.hstack([rows.terms, terms]), np.hstack([rows.points, scaled]), rows.loadings, mean)
