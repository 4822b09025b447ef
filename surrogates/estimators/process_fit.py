"""Fitting our Gaussian process, in time and memory that grow no faster than the rows."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize

from mixopt.surrogates.arrays import Bools, Floats, Ints
from mixopt.surrogates.design_points import find_sites, site_columns, standard_scales, time_origin, times_of
from mixopt.surrogates.estimators import covariance
from mixopt.surrogates.estimators.compiled import standardise
from mixopt.surrogates.estimators.covariance import Hyperparameters, Points, Posterior
from mixopt.surrogates.predictors.process import BUMPS, ProcessMean
from mixopt.surrogates.predictors.wrappers import Unwarped
from mixopt.surrogates.samples import Samples

BLOCK_POINTS, BLOCK_SITES = 900, 400  # the likelihood is summed over neighbourhoods of at most this size
TUNED_ON = 3000  # points at most
EXACT_POINTS, EXACT_SITES = 4000, 1500  # beyond either, all points are projected on to LANDMARKS of them
LANDMARKS = 800
TIME_LEVELS = 96  # more distinct times than this are rounded
TIME_POWER = -0.3  # change slows with time, a little more than a logarithm would have it
EVALUATIONS = 14  # of the likelihood; further steps fit the noise and predict no better


@dataclass(frozen=True)
class Prior:
    """Log-normal beliefs about the hyperparameters. They matter most on small tables."""

    rough: bool = False
    length: float = 0.75  # the typical length scale, over the root of the number of inputs
    relevance: float = 1.0  # how much the log length scales differ between inputs
    noise: float = 0.03  # as a share of the response's variance
    uneven_signal: float = 0.5  # how much the log size of the Matern part differs between sites
    uneven_noise: float = 0.0  # and that of the group effect and the noise


@dataclass(frozen=True, eq=False)
class FittedProcess:
    predictor: Unwarped
    mean: ProcessMean  # of the warped response
    scales: Floats  # of every input but time: one over its length scale
    scatter: float  # the standard deviation of the white noise, in the response's units


class Process:
    """Some samples, prepared for inference."""

    def __init__(self, samples: Samples, seed: int | None) -> None:
        self.samples, self.seed = samples, seed
        sites, group, site = find_sites(samples)
        self.kept = _distinct_columns(sites, samples.derived)
        sites = sites[:, self.kept]
        self.origin = time_origin(times_of(samples))
        levels, time = self._time_levels(times_of(samples))
        pairs, point, tests = np.unique(site * len(levels) + time, return_inverse=True, return_counts=True)
        site, time = np.divmod(pairs, len(levels))
        self.y = np.bincount(point, samples.y) / tests
        self.signed = samples.y.min() < 0 or not samples.y.any()
        self.shift = 0.0 if self.signed else 0.02 * float(self.y.mean())  # a power is infinitely steep at 0

        self.centre, self.scale = sites[site].mean(axis=0), standard_scales(sites[site])
        sites = (sites - self.centre) * self.scale
        bump_grid = np.array([sites.min(axis=0), (BUMPS - 1) / np.maximum(np.ptp(sites, axis=0), 1.0)])
        self.levels = levels
        _, self.time_centre, self.time_spread = standardise(self._warp_time(levels)[time])
        times = (self._warp_time(levels) - self.time_centre) / self.time_spread
        self.points = Points(sites, bump_grid, times, site, time, group[site], tests.astype(float))

        rng = np.random.default_rng(seed)
        by_group = np.argsort(rng.permutation(len(sites))[self.points.group], kind="stable")
        self.blocks = [(rows, self.points.take(rows)) for rows in self._split(by_group[:TUNED_ON])]

    def fit(self, prior: Prior) -> FittedProcess:
        """The posterior mean at the most probable hyperparameters."""
        start = np.zeros(4 * len(self.centre) + 18)
        options = {"maxfun": EVALUATIONS, "maxiter": EVALUATIONS, "maxcor": 20}
        best = minimize(self.objective, start, args=(prior,), jac=True, method="L-BFGS-B", options=options)
        return self.condition(*self.unpack(best.x, prior))

    def unpack(self, scores: Floats, prior: Prior) -> tuple[Hyperparameters, float]:
        """Hyperparameters and the response's power, from their standard scores under the prior."""
        d = len(self.centre)
        centres, spreads = self._beliefs(prior)
        values = centres + spreads * np.clip(scores[:-2], -8, 8)
        values[:d] += 0.5 * np.clip(scores[-2], -8, 8)  # all lengths together
        lasting, passing, spans = np.exp(values[4 * d : -1]).reshape(3, 5)
        slopes, noise = values[d : 4 * d].reshape(3, d), np.exp(values[-1])
        hyper = Hyperparameters(np.exp(values[:d]), slopes, lasting, passing, spans, noise, prior.rough)
        return hyper, 1.0 if self.signed else 0.65 + 0.5 * float(np.tanh(0.3 * scores[-1]))

    def objective(self, scores: Floats, prior: Prior) -> tuple[float, Floats]:
        """The negative log posterior and its gradient."""
        hyper, power = self.unpack(scores, prior)
        response, stretch = self._response(power)
        step = 1e-6
        moved, moved_stretch = self._response(self.unpack(scores + step, prior)[1])
        total, gradient, by_power = float(scores @ scores) / 2, np.zeros(len(scores) - 2), 0.0
        for rows, points in self.blocks:
            try:
                posterior = Posterior(points, hyper, response[rows])
            except np.linalg.LinAlgError:
                return 1e12, scores
            total += posterior.surprise - stretch[rows].sum()
            gradient += posterior.gradient()
            by_power += posterior.weights @ (moved - response)[rows] - (moved_stretch - stretch)[rows].sum()
        shared = [0.5 * gradient[: len(self.centre)].sum(), by_power / step]
        return total, scores + np.concatenate([gradient * self._beliefs(prior)[1], shared])

    def condition(self, hyper: Hyperparameters, power: float) -> FittedProcess:
        response, centre, spread = standardise((self.y + self.shift) ** power)
        if len(response) <= EXACT_POINTS and len(self.points.sites) <= EXACT_SITES:
            points, weights = self.points, Posterior(self.points, hyper, response).weights
        else:
            points, weights = self._project(hyper, response)

        by_site = np.zeros((len(points.times), len(points.sites)))
        by_site[points.time, points.site] = weights * spread
        times = self._table_times()
        in_time = hyper.over_time(
            (self._warp_time(times) - self.time_centre) / self.time_spread, points.times
        )[0]
        matern, linear, curves, constant = (in_time[..., part] @ by_site for part in range(4))
        linear_scale, curve_scale = covariance.trend_scales(len(self.centre))
        table = [
            matern * points.sizes(hyper)[0],
            linear_scale * linear @ points.sites,
            curve_scale * curves @ points.bumps,
            constant.sum(axis=1, keepdims=True) + centre,
        ]
        shape = [self.centre, self.scale, 1 / hyper.lengths, hyper.slopes[0], *points.bump_grid]
        mean = ProcessMean(
            inputs=self.samples.X.shape[1],
            columns=site_columns(self.samples)[self.kept],
            time=-1 if self.samples.time is None else self.samples.time,
            shape=np.array(shape),
            sites=np.ascontiguousarray((points.sites / hyper.lengths).T),
            times=times,
            weights=np.hstack(table),
            rough=hyper.rough,
        )
        noise = self.points.noise(hyper) * self.points.tests * np.exp(-2 * self._response(power)[1])
        scatter = float(np.sqrt(np.median(noise)))
        scales = np.zeros(len(self.kept))
        scales[self.kept] = self.scale / hyper.lengths
        return FittedProcess(Unwarped(mean, float(power), self.shift), mean, scales, scatter)

    def _project(self, hyper: Hyperparameters, response: Floats) -> tuple[Points, Floats]:
        """Weights on a random few points that account for all (the FITC approximation)."""
        chosen = np.random.default_rng(self.seed).choice(len(response), LANDMARKS, replace=False)
        marks = self.points.take(np.sort(chosen))
        among = covariance.between(marks, marks, hyper)
        root = cholesky(among + covariance.JITTER * np.diag(1 + among.diagonal()), lower=True)
        precision, pull = np.eye(LANDMARKS), np.zeros(LANDMARKS)
        for rows in np.array_split(np.arange(len(response)), len(response) // LANDMARKS):
            points = self.points.take(rows)
            features = solve_triangular(root, covariance.between(points, marks, hyper).T, lower=True)
            left = covariance.variances(points, hyper) - (features**2).sum(axis=0)
            deviation = np.sqrt(np.maximum(left, covariance.JITTER))
            features /= deviation
            precision += features @ features.T
            pull += features @ (response[rows] / deviation)
        return marks, solve_triangular(root.T, cho_solve(cho_factor(precision), pull))

    def _beliefs(self, prior: Prior) -> tuple[Floats, Floats]:
        d, root = len(self.centre), np.sqrt(max(len(self.centre), 1))
        lasting = np.array([0.3, 0.2, 0.1, 0.5, 0.03])
        passing = np.array([0.1, 0.05, 0.03, 0.5, 0.01]) * (1 if len(self.levels) > 1 else 1e-4)
        centres = [
            np.full(d, prior.length * root),
            np.ones(3 * d),
            lasting,
            passing,
            np.full(5, 2.0),
            [prior.noise],
        ]
        uneven = np.array([prior.uneven_signal, prior.uneven_noise, prior.uneven_noise]) / root
        spreads = np.repeat([prior.relevance, *uneven, 1.5, 0.7, 1.5], [d, d, d, d, 10, 5, 1])
        return np.log(np.concatenate(centres)), spreads

    def _response(self, power: float) -> tuple[Floats, Floats]:
        """Standard scores of the warped response, and the log of the warp's slope at each."""
        response, _, spread = standardise((self.y + self.shift) ** power)
        return response, np.log(power * (self.y + self.shift) ** (power - 1) / spread)

    def _split(self, rows: Ints) -> list[Ints]:
        """Halve along the direction of most spread until the parts are small."""
        parts = math.ceil(max(len(rows) / BLOCK_POINTS, len(np.unique(self.points.site[rows])) / BLOCK_SITES))
        if parts == 1:
            return [np.sort(rows)]
        places = self.points.tempered[self.points.site[rows]]
        if places.size:
            places = places - places.mean(axis=0)
            along = (places * np.linalg.eigh(places.T @ places)[1][:, -1]).sum(axis=1)
            rows = rows[np.argsort(along, kind="stable")]
        cut = len(rows) * (parts // 2) // parts
        return self._split(rows[:cut]) + self._split(rows[cut:])

    def _warp_time(self, times: Floats) -> Floats:
        return -((times - self.origin) ** TIME_POWER)

    def _time_levels(self, times: Floats) -> tuple[Floats, Ints]:
        levels, index = np.unique(times, return_inverse=True)
        if len(levels) <= TIME_LEVELS:
            return levels, index
        first, last = levels[[0, -1]] - self.origin
        edges = self.origin + np.geomspace(first, last, TIME_LEVELS + 1)[1:-1]
        index = np.unique(np.searchsorted(edges, times), return_inverse=True)[1]
        return np.bincount(index, times) / np.bincount(index), index

    def _table_times(self) -> Floats:
        """The tested times, and enough between and around them to join with straight lines."""
        first, last = self.levels[[0, -1]] - self.origin
        if first == last:
            return self.origin + np.array([first, 2 * first])
        return np.union1d(self.levels, self.origin + np.geomspace(first / 4, last * 4, 48))


def _distinct_columns(sites: Floats, derived: int) -> Bools:
    """All but the derived inputs that all but repeat an earlier one."""
    scores = (sites - sites.mean(axis=0)) * standard_scales(sites)
    repeats = np.tril(np.abs(scores.T @ scores) > 0.98 * len(sites), -1).any(axis=1)
    return ~repeats | (np.arange(len(repeats)) < len(repeats) - derived)
