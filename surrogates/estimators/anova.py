"""The analysis of variance of a response surface, as design-of-experiments packages print it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mixopt.surrogates.arrays import Ints
from mixopt.surrogates.predictors.polynomial import Polynomial


@dataclass(frozen=True, eq=False)
class Anova:
    table: pd.DataFrame  # source, sum_of_squares (partial, type III), df, mean_square, F, p
    coefficients: pd.DataFrame  # term, coded, standard_error, low, high (95%), real
    statistics: dict[str, float]  # NaN where the runs leave one undefined
    coding: pd.DataFrame  # input, centre, half_range: coded = (real - centre) / half_range
    coded_equation: str
    real_equation: str
    left_out: tuple[str, ...]  # inputs that are constant or follow from the others, then aliased terms


def analyse(surface: Polynomial, results: Any, runs: Ints, aliased: Ints, names: list[str]) -> Anova:
    """`results` is the statsmodels fit of `surface`, and replicates share a number in `runs`."""
    terms = [_term_name(factors, names) for factors in surface.factors]
    real = {_term_name(factors, names): value for factors, value in _in_real_units(surface).items()}
    # A saturated or perfect fit has no error to divide by.
    with np.errstate(divide="ignore", invalid="ignore"):
        table, statistics = _table(results, runs, terms), _statistics(results)
        low, high = results.conf_int().T
        error = results.bse if results.df_resid else np.nan
    coded = pd.DataFrame(
        {"term": terms, "coded": surface.coefficients, "standard_error": error, "low": low, "high": high}
    )
    # Expanding a coded term can bring back a lower one that was aliased.
    every_term = pd.DataFrame({"term": list(dict.fromkeys([*terms, *real]))})
    coefficients = every_term.merge(coded, how="left").assign(real=every_term["term"].map(real))
    unused = [name for i, name in enumerate(names) if i not in surface.factors]
    return Anova(
        table,
        coefficients,
        statistics,
        pd.DataFrame({"input": names, "centre": surface.centre, "half_range": surface.half_range}),
        _equation(zip(terms, surface.coefficients, strict=True)),
        _equation(zip(coefficients["term"], coefficients["real"], strict=True)),
        (*unused, *(_term_name(factors, names) for factors in aliased)),
    )


def _table(results: Any, runs: Ints, terms: list[str]) -> pd.DataFrame:
    from scipy.special import fdtrc

    y = results.model.endog
    pure = ((y - (np.bincount(runs, y) / np.bincount(runs))[runs]) ** 2).sum()
    pure_error, residual = (pure, len(y) - runs.max() - 1), (results.ssr, int(results.df_resid))
    partial = results.params**2 / np.diag(results.normalized_cov_params)

    def row(source: str, squares: float, df: int, error: tuple[float, int] = (np.nan, 0)) -> tuple:
        mean = squares / df if df else np.nan
        ratio = mean / (error[0] / error[1]) if error[1] else np.nan
        return source, squares, df, mean, ratio, fdtrc(df, error[1], ratio)

    rows = [row("model", results.ess, len(terms) - 1, residual)]
    rows += [row(term, squares, 1, residual) for term, squares in zip(terms[1:], partial[1:], strict=True)]
    rows.append(row("residual", *residual))
    if 0 < pure_error[1] < residual[1]:
        rows.append(row("lack of fit", results.ssr - pure, residual[1] - pure_error[1], pure_error))
        rows.append(row("pure error", *pure_error))
    rows.append(("total", results.centered_tss, len(y) - 1, np.nan, np.nan, np.nan))
    return pd.DataFrame(rows, columns=["source", "sum_of_squares", "df", "mean_square", "F", "p"])


def _statistics(results: Any) -> dict[str, float]:
    design, y = results.model.exog, results.model.endog
    leverage = (np.linalg.qr(design)[0] ** 2).sum(axis=1)
    press = ((results.resid / (1 - leverage)) ** 2).sum() if leverage.max() < 1 - 1e-9 else np.nan
    variance = results.mse_resid if results.df_resid else np.nan
    figures = {
        "r2": results.rsquared,
        "adjusted_r2": 1 - variance / y.var(ddof=1),
        "predicted_r2": 1 - press / results.centered_tss,
        "press": press,
        "adequate_precision": np.ptp(results.fittedvalues) / np.sqrt(design.shape[1] * variance / len(y)),
        "standard_deviation": np.sqrt(variance),
        "mean": y.mean(),
        "cv_percent": 100 * np.sqrt(variance) / abs(y.mean()),
    }
    return {name: float(figure) for name, figure in figures.items()}


def _in_real_units(surface: Polynomial) -> dict[tuple[int, ...], float]:
    real: dict[tuple[int, ...], float] = defaultdict(float)
    for padded, coefficient in zip(surface.factors, surface.coefficients, strict=True):
        factors = padded[padded >= 0]
        for choice in product((False, True), repeat=len(factors)):
            taken = np.array(choice, dtype=bool)
            weight = np.prod(-surface.centre[factors[~taken]]) / np.prod(surface.half_range[factors])
            real[tuple(factors[taken])] += coefficient * weight
    return real


def _term_name(factors: Iterable[int], names: list[str]) -> str:
    powers = Counter(i for i in factors if i >= 0)
    shown = {i: names[i] if names[i].isidentifier() else f"({names[i]})" for i in powers}
    return " * ".join(shown[i] + (f"^{power}" if power > 1 else "") for i, power in powers.items()) or "1"


def _equation(terms: Iterable[tuple[str, float]]) -> str:
    # Real-unit terms are large and cancel, so the usual four digits would not reproduce the surface.
    parts = [f"{value:.10g}" + ("" if term == "1" else f" * {term}") for term, value in terms]
    return parts[0] + "".join(f" - {part[1:]}" if part[0] == "-" else f" + {part}" for part in parts[1:])
