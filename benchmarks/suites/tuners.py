"""The four tuners on gradient boosting, beside a stock Optuna run."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import cross_val_score

from mixopt.benchmarks.folded import folded
from mixopt.benchmarks.harness import Findings, Settings
from mixopt.benchmarks.tables import cases
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.peers import STUDY
from mixopt.surrogates.tuning.search import TUNERS, default_trials, tune
from mixopt.surrogates.tuning.space import Range, default_space

MODEL = "gradient_boosting"
SMALL_TABLES = ("aab_binders", "one_part", "yeh_slump")
LARGE_TABLES = ("boxcrete", "yeh_strength")
COLOURS = {"bas": "#E69F00", "bayes": "#0072B2", "tpe": "#009E73", "random": "#999999"}
OTHER_SEEDS = (101, 102)
METHOD = (
    "Gradient boosting without subsampling, scored by MAE on each table's five fixed folds by mix, over the "
    "same ranges on both sides. The stock run is {stock_trials} trials of Optuna's TPE (seed 0, learning rate "
    "on a log scale) around scikit-learn's cross_val_score. Each of our tuners has {seeds} seeds and the "
    "Bayesian one's default number of trials. "
    "`mae` is scikit-learn's own for the chosen settings. It flatters both sides, which chose on these "
    "folds, and partly rewards lucky random draws: `reseeded_mae` is the mean for the same settings under two "
    "other model seeds. Times are processor seconds on one thread, with kernels warm. At equal fits and equal "
    "time, each tuner is stopped where the first of the four finished its proxy trials, and the figure is its "
    "least MAE on proxy trees, as the mean and standard deviation over seeds. To keep the run short, all four "
    "tuners run on the three small public tables, and only the Bayesian one on the two large "
    "ones; --problem runs them on any table."
)


@dataclass(frozen=True)
class Effort:
    stock_trials: int = 110
    trials: int | None = None
    seeds: int = 3
    trees: tuple[int, int] = (200, 800)


@dataclass(frozen=True)
class Task:
    table: str
    samples: Samples
    folds: list[Fold]
    effort: Effort

    @property
    def space(self) -> dict[str, Any]:
        return {
            **default_space(MODEL, "bayes", self.samples.X.shape[1]),
            "n_estimators": Range(*self.effort.trees),
        }


def run(settings: Settings) -> Findings:
    effort = Effort(3, 5, 2, (5, 15)) if settings.quick else Effort()
    chosen = cases(settings)
    if len(chosen) > 1:
        chosen = [case for case in chosen if case.name in SMALL_TABLES + LARGE_TABLES]
    jobs: list[Any] = []
    for case in chosen[: 1 if settings.quick else None]:
        task = Task(case.name, *folded(case, MODEL), effort)
        tuners = ["bayes"] if case.name in LARGE_TABLES and len(chosen) > 1 else TUNERS
        jobs += [partial(_ours, task, tuner, seed) for tuner in tuners for seed in range(effort.seeds)]
        jobs.append(partial(_stock, task))
    trials = pd.concat(run_all(lambda job: job(), jobs, alone=True), ignore_index=True)
    tables = {
        "against stock optuna": _against_stock(trials),
        "equal fits and equal time": _at_equal_effort(trials),
    }
    figures = {f"convergence by {axis}": _curves(trials, axis) for axis in ("fits", "seconds")}
    return Findings(METHOD.format(**vars(effort)), tables, figures)


def _ours(task: Task, tuner: str, seed: int) -> pd.DataFrame:
    search = partial(tune, task.samples, MODEL, tuner, seed, {"subsample": 1.0}, folds=task.folds, loss="mae")
    search(space={"n_estimators": Range(1, 2)})  # warms the kernel
    racing = tuner == "bayes"
    clock = [time.thread_time()]
    found = search(
        space=task.space,
        trials=task.effort.trials or default_trials(MODEL, "bayes", task.samples),
        finalists=None if racing else 0,
        watch=lambda _: clock.append(time.thread_time()),
    )
    history = found.history
    run = {"table": task.table, "tuner": tuner, "seed": seed, "rehearsed": history["rehearsed"]}
    spent = {"fits": np.cumsum(history["fits"]), "seconds": np.array(clock[1:]) - clock[0]}
    reseeded = _reseeded(task, found.settings) if racing else np.nan
    return pd.DataFrame({**run, **spent, "mae": history["best"], "reseeded_mae": reseeded})


def _stock(task: Task) -> pd.DataFrame:
    start, rows = time.thread_time(), []
    study = optuna.create_study(study_name=STUDY, sampler=optuna.samplers.TPESampler(seed=0))
    for number in range(1, task.effort.stock_trials + 1):
        trial = study.ask()
        for name, axis in task.space.items():
            (trial.suggest_int if axis.whole else trial.suggest_float)(
                name, axis.low, axis.high, log=not axis.whole
            )
        study.tell(trial, _mae(task, trial.params, seed=0))
        seconds = time.thread_time() - start
        rows.append({"fits": number * len(task.folds), "seconds": seconds, "mae": study.best_value})
    run = {"table": task.table, "tuner": "stock", "seed": 0, "rehearsed": False}
    return pd.DataFrame(rows).assign(**run, reseeded_mae=_reseeded(task, study.best_params))


def _mae(task: Task, settings: dict[str, Any], seed: int) -> float:
    model, samples = GradientBoostingRegressor(random_state=seed, **settings), task.samples
    return -cross_val_score(
        model, samples.X, samples.y, cv=task.folds, scoring="neg_mean_absolute_error"
    ).mean()


def _reseeded(task: Task, settings: dict[str, Any]) -> float:
    return float(np.mean([_mae(task, settings, seed) for seed in OTHER_SEEDS]))


def _against_stock(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each run."""
    ends = trials[~trials["rehearsed"]].groupby(["table", "tuner", "seed"], sort=False).last().reset_index()
    stock = ends[ends["tuner"] == "stock"].set_index("table").loc[ends["table"]].reset_index()
    return ends[["table", "tuner", "seed", "mae", "reseeded_mae", "seconds"]].assign(
        excess_pct=100 * (ends["mae"] / stock["mae"] - 1),
        reseeded_excess_pct=100 * (ends["reseeded_mae"] / stock["reseeded_mae"] - 1),
        speed_up=stock["seconds"] / ends["seconds"],
    )


def _at_equal_effort(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for table, part in trials[trials["rehearsed"]].groupby("table", sort=False):
        if part["tuner"].nunique() == 1:
            continue
        for axis in ("fits", "seconds"):
            spent = part.groupby(["seed", "tuner"])[axis]
            budget = np.maximum(spent.max().groupby("seed").min(), spent.min().groupby("seed").max())
            within = part[part[axis] <= part["seed"].map(budget)]
            best = within.groupby(["tuner", "seed"], sort=False)["mae"].min().groupby("tuner", sort=False)
            row = {"table": table, "equal": axis, "budget": budget.mean()}
            for tuner, errors in best:
                row |= {str(tuner): errors.mean(), f"{tuner}_sd": errors.std()}
            rows.append(row)
    return pd.DataFrame(rows)


def _curves(trials: pd.DataFrame, axis: str) -> Figure:
    tables = list(trials["table"].unique())
    figure = make_subplots(len(tables), 1, subplot_titles=tables)
    searching = trials[trials["rehearsed"] | (trials["tuner"] == "stock")]
    for (table, tuner, seed), part in searching.groupby(["table", "tuner", "seed"], sort=False):
        figure.add_scatter(
            x=part[axis],
            y=part["mae"],
            mode="lines",
            line={"shape": "hv", "color": COLOURS.get(tuner, "black")},
            name=tuner,
            legendgroup=tuner,
            showlegend=bool(seed == 0 and table == tables[0]),
            row=tables.index(table) + 1,
            col=1,
        )
    figure.update_xaxes(title=axis, type="log").update_yaxes(title="least MAE so far")
    title = "One line for each seed. Ours are the proxy trees' errors; the stock run's are scikit-learn's."
    return figure.update_layout(title=title, height=150 + 320 * len(tables), template="simple_white")
