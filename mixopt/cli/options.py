"""Arguments and options that several commands take."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixopt.errors import ArgumentError, FileError, Place

if TYPE_CHECKING:
    from mixopt.fitting.models import Models
    from mixopt.problems.problem import Problem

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


def open_problem(file: Path | None, example: str | None = None) -> "Problem":
    from mixopt.examples.catalogue import example_path
    from mixopt.problems.problem import load

    if example is not None and file is None:
        return load(example_path(example))
    if file is None or example is not None:
        raise ArgumentError("give either a problem file or --example NAME; `mixopt example` lists the names")
    return load(file)


def open_models(problem: "Problem", file: Path | None, seed: int) -> "Models":
    """Saved models if a file is named, else the problem's own, trained behind a spinner unless they are cached."""
    from mixopt.cli.terminal import progress
    from mixopt.fitting.models import load_models
    from mixopt.fitting.training import models_for

    with progress("Training"):
        return models_for(problem, None if file is None else load_models(file), seed)


def protect_inputs(outputs: Iterable[Path | None], problem: "Problem", *inputs: Path | None) -> None:
    """Refuse to write over the problem's table or another file that this command reads."""
    sources = [
        path
        for path in (*(table.file for table in problem.tables), *inputs)
        if path is not None and path.exists()
    ]
    for path in outputs:
        if path is not None and path.exists() and any(path.samefile(source) for source in sources):
            raise FileError(
                f"{path} is one of this command's inputs and would be overwritten; choose another --out",
                Place(str(path)),
            )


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
