from pathlib import Path
from typing import Annotated

import typer

from mixopt.cli.options import Json, protect_inputs
from mixopt.errors import ArgumentError

Percents = list[str] | None


def command(
    results: Annotated[Path, typer.Argument(help="A solve's folder or its result.json.")],
    mix: Annotated[int | None, typer.Option(help="The mix's number [default: the recommended one].")] = None,
    size: Annotated[
        str | None, typer.Option(help='Such as "30 L", "9 yd3" or "5 kg" [default: 1 m3].')
    ] = None,
    moisture: Annotated[
        Percents, typer.Option(metavar="NAME=PERCENT", help="Of an aggregate; repeat it.")
    ] = None,
    absorption: Annotated[Percents, typer.Option(metavar="NAME=PERCENT", help="Of an aggregate.")] = None,
    units: Annotated[str, typer.Option(help="SI or US.")] = "SI",
    out: Annotated[Path | None, typer.Option(help="Also write the sheet to this CSV file.")] = None,
    as_json: Json = False,
) -> None:
    """Print what to weigh for one batch, corrected for moisture."""
    from mixopt.cli import terminal
    from mixopt.files import to_csv, write_files
    from mixopt.outputs import load_result
    from mixopt.results.batching import batch

    result = load_result(results)
    protect_inputs([out], result.problem, results)
    number = result.recommended if mix is None else mix
    if not 0 <= number < len(result.mixes):
        raise ArgumentError(f"{results} has mixes 0 to {len(result.mixes) - 1}, and no mix {number}")
    wetness = {"moisture": _percents(moisture), "absorption": _percents(absorption)}
    sheet = batch(result.problem, result.mixes.iloc[number], size, units=units.upper(), **wetness)
    if out is not None:
        write_files({out: to_csv(sheet)})
    if as_json:
        terminal.show_json(sheet)
    else:
        shown = sheet.map(lambda cell: f"{cell:.5g}" if isinstance(cell, float) and abs(cell) < 1e5 else cell)
        terminal.show_table(shown, f"Mix {number}" + (f", {size}" if size else ""))


def _percents(pairs: Percents) -> dict[str, float]:
    try:
        return {
            name.strip(): float(value.rstrip("% "))
            for name, value in (pair.split("=") for pair in pairs or ())
        }
    except ValueError:
        raise ArgumentError(
            f"write each as NAME=PERCENT, such as sand=4.5, not {' '.join(pairs or ())}"
        ) from None
