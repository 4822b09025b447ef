"""Arguments and options that several commands take."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

import mixopt
from mixopt.cli import terminal
from mixopt.errors import ArgumentError, FileError, Place

ProblemFile = Annotated[
    Path | None, typer.Argument(metavar="PROBLEM", help="The problem file.", show_default=False)
]
Example = Annotated[
    str | None, typer.Option("--example", metavar="NAME", help="Use an embedded example instead.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes every random choice.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")]
ModelsFile = Annotated[Path | None, typer.Option("--models", help="Use the models that `fit --out` saved.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask cluster.")]


def open_problem(file: Path | None, example: str | None = None) -> "mixopt.Problem":
    if (file is None) == (example is None):
        raise ArgumentError("give either a problem file or --example NAME; `mixopt example` lists the names")
    return mixopt.example(str(example)) if file is None else mixopt.load(file)


def open_models(problem: "mixopt.Problem", file: Path | None, seed: int) -> "mixopt.Models":
    """Saved models if a file is named, else the problem's own, trained behind a spinner unless they are cached."""
    from mixopt.fitting.training import models_for

    with terminal.progress("Training"):
        return models_for(problem, None if file is None else mixopt.load_models(file), seed)


def protect_inputs(outputs: Iterable[Path | None], problem: "mixopt.Problem", *inputs: Path | None) -> None:
    """Refuse to write over the problem's table or another file that this command reads."""
    sources = [
        path
        for path in (*(table.file for table in problem.tables), *inputs)
        if path is not None and path.exists()
    ]
    for path in outputs:
        if path is not None and path.exists() and any(path.samefile(source) for source in sources):
            text = f"{path} is one of this command's inputs and would be overwritten; choose another --out"
            raise FileError(text, Place(str(path)))


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the fits inside on a Dask cluster, if one is named."""
    from mixopt.surrogates.parallel import on_cluster

    with ExitStack() as stack:
        try:
            stack.enter_context(on_cluster(address))
        except ValueError as error:
            raise ArgumentError(str(error)) from None
        yield
