"""What the models have learnt, as tidy tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixopt.analysis import explanation_tables as tables
from mixopt.analysis.model_view import ModelView
from mixopt.errors import ArgumentError, Place, did_you_mean
from mixopt.files import to_csv, write_files
from mixopt.fitting.mix_table import MixTable, Source, read_mixes
from mixopt.fitting.models import Evidence, Models
from mixopt.fitting.training import GivenModels, models_for
from mixopt.problems.formulas.expression import Reading
from mixopt.problems.problem import Problem
from mixopt.report.charts import to_plotly
from mixopt.report.explanation_charts import explanation_charts
from mixopt.report.explanation_page import explanation_page
from mixopt.surrogates.calibrated import CalibratedSurrogate
from mixopt.surrogates.catalogue import fit_estimator, make_estimator
from mixopt.surrogates.estimators.anova import Anova
from mixopt.surrogates.explanation.shapley import shapley_values

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SHAP_ROWS = 200
BACKGROUND_ROWS = 64
_SURFACES = ("linear", "quadratic", "cubic")


@dataclass(frozen=True, eq=False)
class ResponseExplanation:
    """Effects are in the response's unit. A `value` is a number, or a category's label."""

    model: str
    unit: str | None
    base: float  # the mean prediction on the background rows; SHAP values add to it
    importance: pd.DataFrame  # input, mean_abs_shap, shap_share, sweep_share; the largest first
    shap: pd.DataFrame  # row, input, value, shap
    sweeps: pd.DataFrame  # input, value, predicted
    pair: pd.DataFrame | None  # the two inputs and the response, on a grid
    correlations: pd.DataFrame  # first, second, r
    suspects: pd.DataFrame | None  # row, measured, predicted, score, reason; None without held-out errors
    mix: pd.DataFrame | None  # input, value, shap: for the one mix
    predicted: float | None  # for the one mix
    connection_weights: pd.DataFrame | None  # input, mean, sd, min, max, ranked_first: for "ann"
    anova: Anova | None  # for response surfaces

    def to_dict(self) -> dict[str, Any]:
        """Every part that is present, by name."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        if (anova := parts.pop("anova")) is not None:
            parts |= {"anova": anova.table, **{k: v for k, v in vars(anova).items() if k != "table"}}
        return {name: part for name, part in parts.items() if part is not None}


@dataclass(frozen=True, eq=False)
class Explanation(Mapping[str, ResponseExplanation]):
    """One explanation for each response, by its name."""

    problem: Problem
    responses: dict[str, ResponseExplanation]
    notes: tuple[str, ...] = ()

    def __getitem__(self, response: str) -> ResponseExplanation:
        return self.responses[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __len__(self) -> int:
        return len(self.responses)

    def figures(self) -> dict[str, "Figure"]:
        """The page's figures by name, as plotly objects."""
        return to_plotly(explanation_charts(self))

    def files(self, folder: str | PathLike) -> dict[Path, str | bytes]:
        """explain.html, and RESPONSE-TABLE.csv for each table. Single figures and equations go in the `summary`."""
        contents: dict[Path, str | bytes] = {Path(folder, "explain.html"): explanation_page(self)}
        for response, explained in self.items():
            parts = explained.to_dict()
            parts |= parts.pop("statistics", {})
            if "left_out" in parts:
                parts["left_out"] = "; ".join(parts["left_out"])
            frames = {name: part for name, part in parts.items() if isinstance(part, pd.DataFrame)}
            summary = pd.DataFrame([{name: part for name, part in parts.items() if name not in frames}])
            for name, frame in {"summary": summary, **frames}.items():
                contents[Path(folder, f"{response}-{name}.csv")] = to_csv(frame)
        return contents

    def save(self, folder: str | PathLike) -> None:
        write_files(self.files(folder))


def explain(
    problem: Problem,
    models: GivenModels = None,
    *,
    response: str | None = None,
    mix: Source | Mapping[str, Any] | pd.Series | None = None,
    row: Any = None,
    pair: Sequence[str] | None = None,
    seed: int = 0,
) -> Explanation:
    """Explain each response's plain prediction, or only that of `response`, by the user's own inputs.

    One mix is explained too if it is named: `mix` is its amounts, or a table with `row` choosing from it, and
    `row` alone is a row of the tested mixes. Sweeps then pass through that mix; otherwise they are averaged
    over tested ones. `pair` names the inputs of the two-input sweep, by default the two most important.
    """
    trained = models_for(problem, models, seed)
    if not trained or trained.evidence is None:
        raise ArgumentError(
            "there is nothing to explain: the problem needs [responses], and results under [data]"
        )
    if response is not None and response not in trained:
        raise ArgumentError(f"the problem has no response '{response}'{did_you_mean(response, trained)}")
    if pair is not None and (isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]):
        raise ArgumentError("a two-input sweep needs the names of two different inputs")
    evidence, table, amounts, notes = trained.evidence, None, None, trained.notes
    if mix is not None:
        table = _one_mix(problem, mix, row)
        scaled = evidence.scaled(table)
        amounts, notes = scaled.columns, (*notes, *scaled.notes)
    elif row is not None:
        position = _find(evidence.rows, row, Place(evidence.origin))
        amounts = {name: column[[position]] for name, column in evidence.columns.items()}

    explained = {}
    for name in trained if response is None else [response]:
        predicted = None if table is None else _predict(trained, table, name)
        view = ModelView(trained, evidence, name, amounts)
        explained[name] = _explain(trained, evidence, name, view, predicted, pair, seed)
    return Explanation(problem, explained, notes)


def _one_mix(problem: Problem, mix: Any, row: Any) -> MixTable:
    source = pd.DataFrame([dict(mix)]) if isinstance(mix, Mapping | pd.Series) else mix
    table = read_mixes(problem, source, tested=False)
    if row is None and len(table.rows) != 1:
        raise ArgumentError(
            f"{table.origin} holds {len(table.rows)} mixes; choose one by its row", table.origin
        )
    at = [0 if row is None else _find(table.rows.tolist(), row, table.origin)]
    return replace(table, rows=table.rows[at], columns={k: column[at] for k, column in table.columns.items()})


def _find(rows: Sequence[Any], row: Any, origin: Place) -> int:
    found = [position for position, label in enumerate(rows) if str(label) == str(row)]
    if len(found) != 1:
        span = f"; they run from {rows[0]} to {rows[-1]}" if len(rows) else ""
        raise ArgumentError(f"{origin} has {len(found) or 'no'} rows labelled {row}{span}", origin)
    return found[0]


def _predict(models: Models, table: MixTable, response: str) -> float:
    forecaster, X = models.forecaster(table, [Reading(response)])
    if np.isnan(predicted := forecaster(X).item()):
        raise ArgumentError.at(table.place(0), f"an input of {response} has no value for this mix")
    return predicted


def _explain(
    models: Models,
    evidence: Evidence,
    response: str,
    view: ModelView,
    predicted: float | None,
    pair: Sequence[str] | None,
    seed: int,
) -> ResponseExplanation:
    for name in pair or ():
        if name not in view.names:
            raise ArgumentError(
                f"'{name}' is not an input of {response} that varies: {', '.join(view.names)}"
            )
    if not view.names:
        raise ArgumentError.at(
            evidence.origin, f"no input of {response} varies, so there is nothing to explain"
        )
    shuffled = np.random.default_rng(seed).permutation(len(view.tested))
    chosen, background = np.sort(shuffled[:SHAP_ROWS]), view.tested[shuffled[:BACKGROUND_ROWS]]
    budget = int(min(500_000, 1e6 / view.surrogate.cost))  # predictions: about a second's worth
    shapley = shapley_values(view.predict, view.tested[chosen], background, budget, seed)
    sweeps = tables.sweep_table(view, background)
    importance = tables.importance_table(view, shapley, sweeps)
    swept = list(pair or importance["input"][:2])
    grid = tables.pair_table(view, view.given if len(view.given) else background, swept, response)

    contributions = None
    if len(view.given):
        own = shapley_values(view.predict, view.given, background, budget, seed)
        contributions = tables.shap_table(view, view.given, own, [""]).drop(columns="row")
        contributions = contributions.sort_values("shap", key=abs, ascending=False, ignore_index=True)
        sweeps, modelled = tables.sweep_table(view, view.given), view.predict(view.given).item()
        predicted = modelled if predicted is None else predicted
        if not np.isclose(predicted, modelled, rtol=1e-9, atol=0):  # `air_loss` acts outside the model
            contributions.loc[len(contributions)] = [
                "added air",
                models.problem.added_air,
                predicted - modelled,
            ]
            sweeps["predicted"] *= predicted / modelled
            grid[response] *= predicted / modelled

    rows = [evidence.rows[position] for position in view.rows]
    suspects = weights = anova = None
    if isinstance(surrogate := view.surrogate, CalibratedSurrogate):
        suspects = tables.suspect_table(surrogate, rows)
        if surrogate.model == "ann":
            weights = tables.connection_table(surrogate, seed)
        if surrogate.model in _SURFACES:
            surface = fit_estimator(
                make_estimator(surrogate.model, seed, **surrogate.settings), surrogate.samples
            )
            anova = surface.anova(surrogate.samples.names)
    return ResponseExplanation(
        model=surrogate.model,
        unit=models.problem.unit(response),
        base=shapley.base,
        importance=importance,
        shap=tables.shap_table(view, view.tested[chosen], shapley, [rows[i] for i in chosen]),
        sweeps=sweeps,
        pair=grid if len(swept) == 2 else None,
        correlations=tables.correlation_table(view, response, evidence.columns.get(response)),
        suspects=suspects,
        mix=contributions,
        predicted=predicted,
        connection_weights=weights,
        anova=anova,
    )
