from pathlib import Path
from typing import Annotated

import typer

from mixopt.cli import options, terminal
from mixopt.errors import Place, ProblemError
from mixopt.own_files import check_outputs


def command(
    file: options.ProblemFile = None,
    example: options.Example = None,
    out: Annotated[Path | None, typer.Option(help="Save the models to this file.")] = None,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Train the models and show their error on unseen mixes."""

    problem = options.open_problem(file, example)
    if not problem.responses:
        raise ProblemError("there is nothing to fit: the problem has no [responses]", Place(key="responses"))
    check_outputs([out], [*problem.files, file])
    with options.cluster(scheduler):
        models = options.open_models(problem, None, seed)
    terminal.warn(models.notes)
    if out is not None:
        models.save(out)
    if as_json:
        terminal.show_json({"accuracy": models.accuracy, "notes": models.notes})
    else:
        terminal.show_table(models.accuracy, "Error on unseen mixes or laboratories")
