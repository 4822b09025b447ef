"""Fitting a `Spread` to out-of-fold errors."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, expit, gammaln, stdtrit

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.bounds.spread import LOGITS, ReferenceModel, SoftDistance, Spread
from mixopt.surrogates.design_points import design_columns, design_points, time_origin, times_of
from mixopt.surrogates.folds import group_folds
from mixopt.surrogates.samples import Samples

ENOUGH_GROUPS = 30  # with fewer, the results are told that their bounds were widened
MAX_POINTS = 1500
MIN_REPEATED = 5  # design points, before repeated tests are believed about the scatter
COPIES_WITHIN = 0.03  # of an error's scale: one result, rounded in two ways
MAX_SCATTER = 0.75
ANCHORS = np.array([0.875, 0.9, 0.925, 0.95])  # chances at which each tail is matched to the errors
TAILS = np.array([3.0, 4.0, 6.0, 10.0, 20.0])  # Student's degrees of freedom
# The normal prior of the slopes on log distance, log level, log time and its square.
PRIOR_MEAN, PRIOR_SD = np.array([0.3, 0.3, 0.0, 0.0]), np.array([0.2, 0.3, 0.1, 0.04])
LEAST_WIDENING = 0.15  # slope on log distance


def fit_spread(
    samples: Samples,
    held_out: Floats,
    folds: Ints,
    scales: Floats,
    scatter: float,
    reference: ReferenceModel | None,
) -> Spread:
    """The spread of predictions like `held_out`.

    `folds` numbers the sets of rows that were held out together. `scales` weigh the inputs in distances.
    `scatter`, of one test, is used if no tests were repeated.
    """
    y, times = samples.y, times_of(samples)
    # A new laboratory is no better known on a tested mix than at the usual distance from one.
    nearest, weights = 0.5 if samples.by_laboratory else 0.1, _row_weights(samples)
    samples = replace(samples, groups=samples.units)
    group = np.unique(samples.groups, return_inverse=True)[1]
    count = int(group.max()) + 1
    if reference is not None:
        held_out = held_out + reference.weight * (reference.held_out - held_out)
    points, _, point = design_points(samples)
    point_fold = folds[np.unique(point, return_index=True)[1]]
    scales = scales / (np.linalg.norm(points.std(axis=0) * scales) or 1.0)
    kept = np.sort(np.random.default_rng(0).permutation(len(points))[:MAX_POINTS])
    distance = SoftDistance(
        design_columns(samples), scales, np.ascontiguousarray((points[kept] * scales).T), point_fold[kept]
    )

    size = float(np.abs(y).max()) or 1.0
    deviation = max(float(y.std()), 1e-9 * size)
    offset = 0.1 * float(y.mean()) if y.min() >= 0 else 0.0
    origin = time_origin(times)
    when = np.log(times - origin)
    average, shrinkage, held_out = _shrink(y, held_out, when - when.mean(), weights)
    level = np.log(np.maximum(held_out, 0.0) + offset) if offset else np.zeros(len(y))
    terms = np.column_stack([distance.logs(samples.X, folds), level, when])
    ranges = np.column_stack([terms.min(axis=0), terms.mean(axis=0), terms.max(axis=0)])
    ranges[0] = np.quantile(terms[:, 0], [nearest, 0.5, 0.95])
    terms = np.clip(terms, ranges[:, 0], [np.inf, *ranges[1:, 2]]) - ranges[:, 1]
    terms = np.column_stack([np.ones(len(y)), terms, terms[:, 2] ** 2])

    errors = y - held_out
    sizes = np.maximum(np.abs(errors), 1e-9 * size)
    slopes = _fit_slopes(terms, sizes, weights)
    unseen_scale = np.empty(len(y))
    for seen, unseen in group_folds(group, 0, 5):
        unseen_scale[unseen] = np.exp(terms[unseen] @ _fit_slopes(terms[seen], sizes[seen], weights[seen]))

    scaled = np.copysign(sizes, errors) / unseen_scale
    repeated = _repeat_variance(y, unseen_scale, point, times)
    share = scatter**2 / np.mean(sizes**2) if repeated is None else repeated / np.mean(scaled**2)
    share, scores = min(float(share), MAX_SCATTER), _fit_scores(scaled, weights, count)
    extent = np.array([y.min(), y.max(), deviation])
    scale_model = (samples.time, origin, offset, ranges, slopes, extent)
    return Spread(distance, folds, *scale_model, share, scores, average, shrinkage, reference)


def stacking_weight(samples: Samples, first: Floats, second: Floats) -> float:
    """The weight, from 0 to 1, of the second held-out predictions when stacked with the first."""
    return _posterior_slope(samples.y - first, second - first, _row_weights(samples), prior=0.5)


def _shrink(y: Floats, held_out: Floats, when: Floats, weights: Floats) -> tuple[Floats, float, Floats]:
    """The average prediction as a quadratic in log time, the shrinkage slope, and the shrunk predictions.

    A model that has fitted some noise overstates its highs, and those are what an optimiser picks.
    """
    powers = np.vander(when, 3, increasing=True)
    average = np.linalg.lstsq(powers, held_out, rcond=1e-9)[0].astype(float)
    gaps = powers @ average - held_out
    shrinkage = _posterior_slope(y - held_out, gaps, weights, prior=0.3)
    return average, shrinkage, held_out + shrinkage * gaps


def _posterior_slope(errors: Floats, gaps: Floats, weights: Floats, prior: float) -> float:
    """The posterior mean slope of errors on gaps, clipped to [0, 1], under a normal prior of deviation 0.4."""
    product, square = weights @ (errors * gaps), weights @ gaps**2
    if not square > 0:
        return 0.0
    precision = max(weights @ errors**2 - product**2 / square, 0.0) / weights.sum() / 0.4**2
    return float(np.clip((product + prior * precision) / (square + precision), 0.0, 1.0))


def _row_weights(samples: Samples) -> Floats:
    """Rows that are held out together share some of their error, a laboratory's about half, so count for less."""
    _, unit, rows = np.unique(samples.units, return_inverse=True, return_counts=True)
    return 2 / (1 + rows[unit]) if samples.by_laboratory else 1 / np.sqrt(rows[unit])


def _fit_slopes(terms: Floats, sizes: Floats, weights: Floats) -> Floats:
    """Maximum a posteriori slopes of the log scale, for errors from Student's t on 8 degrees of freedom."""

    def objective(slopes: Floats) -> tuple[float, Floats]:
        logs, z = terms @ slopes, (slopes[1:] - PRIOR_MEAN) / PRIOR_SD
        log_ratio = 2 * (log_sizes - logs) - np.log(8)
        gradient = (weights * (1 - 9 * expit(log_ratio))) @ terms
        gradient[1:] += z / PRIOR_SD
        return weights @ (logs + 4.5 * np.logaddexp(0, log_ratio)) + z @ z / 2, gradient

    unit = np.sqrt(np.mean(sizes**2))
    # Exact hits, as at a cap, must not shrink a scale to 0.
    log_sizes = np.log(np.maximum(sizes / unit, 0.05))
    bounds = [(None, None), (LEAST_WIDENING, 1.5), (-1.0, 1.0), (None, None), (None, None)]
    slopes = minimize(objective, np.append(0.0, PRIOR_MEAN), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes[0] += np.log(unit)
    return slopes


def _fit_scores(scores: Floats, weights: Floats, groups: int) -> Floats:
    """Student's t, with each tail stretched to match the scores' own, tabulated at LOGITS."""
    sizes = np.abs(scores)
    # The finite-sample correction of split conformal prediction.
    ranks = np.minimum((2 * ANCHORS - 1) * (1 + 1 / groups), 1.0)
    pooled = np.quantile(sizes, ranks).mean()
    tails = max(TAILS, key=lambda tails: _log_posterior(sizes / pooled, weights, tails))
    tails = min(tails, max(groups - 1, 2))
    anchor = stdtrit(tails, ANCHORS).mean()
    # Few errors say more through their mean square than through their tails, and little about skew.
    weight = groups / (groups + ENOUGH_GROUPS)
    pooled = weight * pooled + (1 - weight) * np.sqrt(np.mean(sizes**2)) * stdtrit(groups - 1, ANCHORS).mean()
    below, above = np.quantile(-scores, ANCHORS).mean(), np.quantile(scores, ANCHORS).mean()
    skew = groups / (groups + 200) * (below - above) / max(abs(below) + abs(above), 1e-300)
    curve = -stdtrit(tails, expit(-np.abs(LOGITS))) * np.sign(LOGITS)
    return curve * pooled / anchor * (1 + 1 / groups) * (1 - np.clip(skew, -0.5, 0.5) * np.sign(LOGITS))


def _log_posterior(sizes: Floats, weights: Floats, tails: float) -> float:
    """The log posterior of these degrees of freedom, for errors that are about 1 at the anchors."""
    anchor = stdtrit(tails, ANCHORS).mean()
    density = gammaln((tails + 1) / 2) - gammaln(tails / 2) - np.log(tails) / 2 + np.log(anchor)
    density = density - (tails + 1) / 2 * np.log1p((sizes * anchor) ** 2 / tails)
    return float(weights @ density - np.log(tails / 6) ** 2)


def _repeat_variance(y: Floats, scale: Floats, point: Ints, times: Floats) -> float | None:
    """The repeatability variance, in units of `scale`. All but equal results are copies, not repeats.

    It is a low estimate that ignores wild repeats, since more scatter means a narrower bound on the mean.
    """
    results, rows = np.unique(np.column_stack([point, times, y]), axis=0, return_index=True)
    steps = np.diff(results, axis=0, prepend=np.nan)
    distinct = steps[:, :2].any(axis=1) | (steps[:, 2] > COPIES_WITHIN * scale[rows])
    results, rows = results[distinct], rows[distinct]
    _, test, repeats = np.unique(results[:, :2], axis=0, return_inverse=True, return_counts=True)
    points = len(np.unique(results[repeats[test] > 1, 0]))
    if points < MIN_REPEATED:
        return None
    deviations = (y[rows] - (np.bincount(test, y[rows]) / repeats)[test]) / scale[rows]
    squares = np.bincount(test, deviations**2)[repeats > 1]
    return float(np.median(squares / chdtri(repeats[repeats > 1] - 1, 0.5)) * chdtri(points, 0.9) / points)
