from pathlib import Path
from typing import Annotated

import typer

from mixopt.cli import options, terminal
from mixopt.examples.catalogue import copy_example, summaries


def command(
    name: Annotated[str | None, typer.Argument(help="The example to copy.", show_default=False)] = None,
    out: Annotated[Path, typer.Option(help="The folder to copy it to.")] = Path(),
    as_json: options.Json = False,
) -> None:
    """List the examples, or copy one with its data."""
    if name is None:
        listed = summaries()
        text = "\n".join(f"{key:{max(map(len, listed))}}  {summary}" for key, summary in listed.items())
    else:
        paths = [str(path) for path in copy_example(name, out)]
        listed, text = {"problem": paths[0]}, f"Wrote {' and '.join(paths)}. Next: mixopt solve {paths[0]}"
    if as_json:
        terminal.show_json(listed)
    else:
        terminal.say(text)
