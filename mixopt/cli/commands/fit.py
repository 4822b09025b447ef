from pathlib import Path
from typing import Annotated

import typer

from mixopt.cli.options import (
    Example,
    Json,
    ProblemFile,
    Scheduler,
    Seed,
    cluster,
    open_models,
    open_problem,
    protect_inputs,
)
from mixopt.errors import ArgumentError


def command(
    file: ProblemFile = None,
    example: Example = None,
    out: Annotated[Path | None, typer.Option(help="Save the models to this file.")] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train the models and show their error on unseen mixes."""
    from mixopt.cli import terminal

    problem = open_problem(file, example)
    if not problem.responses:
        raise ArgumentError("there is nothing to fit: the problem has no [responses]")
    protect_inputs([out], problem, file)
    with cluster(scheduler):
        models = open_models(problem, None, seed)
    terminal.warn(models.notes)
    if out is not None:
        models.save(out)
    if as_json:
        terminal.show_json({"accuracy": models.accuracy, "notes": models.notes})
    else:
        terminal.show_table(models.accuracy, "Error on unseen mixes")
