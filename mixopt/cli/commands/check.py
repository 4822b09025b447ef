from mixopt.cli.options import Example, Json, ProblemFile, open_problem


def command(file: ProblemFile = None, example: Example = None, as_json: Json = False) -> None:
    """Show what the limits leave within reach, without training."""
    from mixopt.cli import terminal
    from mixopt.search.feasible_ranges import check

    ranges = check(open_problem(file, example))
    terminal.warn(ranges.attrs["notes"])
    if as_json:
        terminal.show_json(ranges)
    else:
        terminal.show_table(ranges, "Reach under all limits, and under the ranges and the mix's size alone")
        if ranges["least"].isna().any():
            terminal.say("A dash marks what needs a model or is not linear; `mixopt solve` checks those.")
