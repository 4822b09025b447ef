"""A result as the terminal shows it."""

import pandas as pd

from mixopt.cli import terminal
from mixopt.outputs import Result
from mixopt.problems.spec.sources import STATED


def show_result(result: Result) -> None:
    problem, best = result.problem, result.recommended
    for row in result.accuracy.itertuples():
        error = f"error on unseen {row.held_out} (RMSE) {row.rmse:.3g} {row.unit or ''}".rstrip()
        prior = " and the prior" * result.record["models"][row.response]["prior"]
        bounds = f"bounds at {problem.confidence(row.response):.0%} confidence"
        terminal.say(f"{row.response}: {row.model} on {row.mixes} mixes{prior}; {error}; {bounds}")
    shown, count = result.highlights(), len(result.mixes)
    found = f"{len(shown)} of {count} mixes on the front" if count > 1 else "The best mix"
    terminal.say()
    terminal.show_table(_recipes(result, shown), f"{found} (* recommended)")

    own = result.compliance[result.compliance["mix"] == best]
    if len(binding := own[own["binds"]]):
        terminal.say(f"Limits that bind at mix {best}:")
        for row in binding.itertuples():
            terminal.say(f"  {row.limit}" + ("" if row.source == STATED else f" ({row.source})"))
        terminal.say()
    if result.certificate is not None:
        terminal.say(f"{result.certificate['statement']}\n")
    if len(savings := result.savings):
        terminal.show_table(savings[savings["change"] != 0], f"Mix {best} against the baseline")
    if len(result.nearest):
        nearest = result.nearest[result.nearest["mix"] == best].drop(columns="mix")
        terminal.show_table(nearest, f"Tested mixes nearest to mix {best} (a distance up to 1 is near)")


def _recipes(result: Result, shown: list[int]) -> pd.DataFrame:
    """One column for each mix, which fits a terminal however many materials there are."""
    terms = result.terms
    capped = {each.response for each in terms.used if each.side > 0}
    rows = []
    for name, column in result.mixes.drop(columns="recommended").iloc[shown].items():
        label = str(name)
        idle = (reading := terms.readings.get(label)) and reading.side > 0 and reading.response not in capped
        if column.isna().all() or idle:
            continue
        exact = label in result.problem.variables and result.problem.search.round
        cells = [f"{cell:.10g}" if exact and isinstance(cell, float) else cell for cell in column.tolist()]
        rows.append([label, result.units.get(label) or "", *map(terminal.figure, cells)])
    headers = [f"{'*' * (number == result.recommended)}{number}" for number in shown]
    return pd.DataFrame(rows, columns=["mix", "unit", *headers])
