from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixopt.cli import terminal
from mixopt.cli.options import (
    Example,
    Json,
    ProblemFile,
    Scheduler,
    Seed,
    cluster,
    open_problem,
    protect_inputs,
)

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = {
    "rmse": "unseen mixes",
    "rmse_spread": "+/-",
    "rmse_random_rows": "random rows",
    "rmse_unseen_studies": "unseen studies",
    "fit_seconds": "fit (s)",
}


def command(
    file: ProblemFile = None,
    example: Example = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Models to compare, with commas [default: all].")
    ] = None,
    tuner: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tune inside each fold: bas, bayes, tpe or random.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write compare.html and the CSV tables there.")
    ] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Rank the models by their error on unseen mixes."""
    from mixopt.analysis.comparison import compare
    from mixopt.outputs import COMPARISON_FILES

    problem = open_problem(file, example)
    protect_inputs([out and out / name for name in COMPARISON_FILES], problem, file)
    names = None if models is None else " ".join(models).replace(",", " ").split()
    with cluster(scheduler), terminal.progress("Comparing"):
        comparison = compare(problem, models=names, tuner=tuner, seed=seed)
    terminal.warn(comparison.notes)
    if out is not None:
        comparison.save(out)
    if as_json:
        tables = {name: getattr(comparison, name) for name in ("leaderboard", "scores", "tuning")}
        terminal.show_json({**tables, "notes": comparison.notes})
        return
    for response, board in comparison.leaderboard.groupby("response", sort=False):
        _show(board, str(response), problem.unit(str(response)))


def _show(board: "pd.DataFrame", response: str, unit: str | None) -> None:
    board = board.assign(model=(board["model"] + " + " + board["tuner"]).str.removesuffix(" + "))
    errors = board[["model", *(name for name in HEADINGS if name in board)]].rename(columns=HEADINGS)
    title = (
        f"{response}: RMSE{f' in {unit}' if unit else ''}, with its spread over folds. Random rows flatter."
    )
    terminal.show_table(errors, title)
    fitted = board[board["rmse"].notna()]
    if len(fitted):
        terminal.show_table(
            fitted.drop(columns=["response", "tuner", "reason", *HEADINGS], errors="ignore"),
            f"{response}: other metrics on unseen mixes",
        )
    for row in board[board["reason"] != ""].itertuples():
        terminal.say(f"{row.model} cannot be fitted: {row.reason}")
