"""Time and memory of a first solve as the table grows."""

import tempfile
from pathlib import Path

import pandas as pd
import tomlkit

from mixopt.benchmarks.harness import Findings, Settings
from mixopt.benchmarks.processes import MIXOPT, measure
from mixopt.benchmarks.synthetic import synthetic_problem, synthetic_table

MODELS, ROWS, MATERIALS = ("auto", "gradient_boosting", "random_forest", "ann"), (500, 5000, 50_000), 7


def run(settings: Settings) -> Findings:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in ("linear",) if settings.quick else MODELS:
            stated = synthetic_problem(MATERIALS, model).to_dict() | {"data": {"file": "table.csv"}}
            (folder / "problem.toml").write_text(tomlkit.dumps(stated))
            times: list[float] = []
            for count in (100,) if settings.quick else (100, *ROWS):  # the first only compiles the kernels
                synthetic_table(MATERIALS, count).to_csv(folder / "table.csv", index=False)
                seconds, megabytes = measure(
                    [*MIXOPT, "solve", "problem.toml"], folder, MIXOPT_CACHE=folder / "cache"
                )
                if settings.quick or count in ROWS:
                    rows.append((model, count, seconds, seconds / times[-1] if times else None, megabytes))
                    times.append(seconds)
    method = (
        f"Whole `mixopt solve` processes, training and report included, on synthetic tables of {MATERIALS} materials "
        "and a category, with kernels already compiled."
    )
    table = pd.DataFrame(rows, columns=["model", "rows", "seconds", "times the previous", "peak MB"])
    return Findings(method, {"Growth with rows": table})
