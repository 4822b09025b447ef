from pathlib import Path
from typing import Annotated

import typer

from mixopt.cli.options import Example, Json, ModelsFile, ProblemFile, Seed, open_models, open_problem


def command(
    file: ProblemFile = None,
    example: Example = None,
    count: Annotated[int, typer.Option("--count", "-n", help="The number of mixes.")] = 5,
    stay_near_data: Annotated[
        bool | None, typer.Option(help="Keep to the tested mixes' neighbourhood.", show_default=False)
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write this CSV file. It must not exist yet.")] = None,
    models: ModelsFile = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Suggest the next mixes to cast, by expected improvement of the front."""
    from mixopt.cli import terminal
    from mixopt.files import to_csv, write_files
    from mixopt.planning.suggestions import suggest
    from mixopt.search.task import check_goals

    problem = open_problem(file, example)
    check_goals(problem)
    trained = open_models(problem, models, seed)
    with terminal.progress("Searching"):
        mixes = suggest(problem, trained, count, seed, stay_near_data=stay_near_data)
    if out is not None:
        write_files({out: to_csv(mixes)}, overwrite=False)
    terminal.warn(mixes.attrs["notes"])
    if as_json:
        terminal.show_json(mixes)
        return
    shown = mixes.dropna(axis=1, how="all").astype(dict.fromkeys(problem.materials, str))
    terminal.show_table(shown, "Mixes to cast, the most useful first")
    if out is not None:
        terminal.say(f"Wrote {out}")
