"""What a solve returns, and its files."""

import json
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pandas as pd

from mixopt.errors import ArgumentError, FileError, MixoptError, Place
from mixopt.files import to_csv, to_json, write_files
from mixopt.problems.problem import Problem

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from mixopt.analysis.solution import Solution

FORMAT = 1
FILES = ("mixes.csv", "result.json", "report.html", "mixes.xlsx")
_TABLES = ("mixes", "compliance", "ratios", "nearest", "savings", "gains", "accuracy")
_VALUES = ("seed", "time_limit", "evaluations", "recommended", "goals", "units", "notes", "record")


class Result:
    """The mixes found. Other tables refer to them by their row in `mixes`, and are worked out on first use."""

    problem: Problem
    mixes: pd.DataFrame  # materials, conditions, responses with bounds, co2, cost, other goals, chances
    recommended: int  # the front's knee, or the optimum of a single goal
    compliance: pd.DataFrame  # for each mix and limit: value, bound, met, binds, chance
    ratios: pd.DataFrame  # water/binder, oxide ratios and the like
    nearest: pd.DataFrame  # for each mix, the nearest tested mixes with their measured results
    savings: pd.DataFrame  # the recommended mix against the baseline
    gains: pd.DataFrame  # from relaxing each limit that binds at the recommended mix
    accuracy: pd.DataFrame  # of the models, on unseen mixes
    goals: list[dict[str, Any]]  # formula, maximize, and the column of `mixes` that holds it
    units: dict[str, str | None]  # by column
    notes: list[str]  # what was changed, assumed or not checked
    record: dict[str, Any]  # data, models and versions
    certificate: dict[str, Any] | None  # the proven bound, if one was asked for
    seed: int
    time_limit: float | None
    evaluations: int

    def __init__(self, parts: "Solution | SimpleNamespace") -> None:
        self._parts = parts
        self.certificate = getattr(parts, "certificate", None)

    def __getattr__(self, name: str) -> Any:
        if name not in ("problem", *_TABLES, *_VALUES):
            raise AttributeError(f"a Result has no attribute '{name}'")
        return getattr(self._parts, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), "problem", *_TABLES, *_VALUES]

    def __repr__(self) -> str:
        return f"Result of {len(self.mixes)} mixes; recommended:\n{self.mixes.iloc[self.recommended].to_string()}"

    def _repr_html_(self) -> str:
        from mixopt.report.notebook import notebook_html

        return notebook_html(self)

    @property
    def has_models(self) -> bool:
        """False for a result that was read from a file."""
        return not isinstance(self._parts, SimpleNamespace)

    @property
    def solution(self) -> "Solution":
        """The task and models behind the result, which one read from a file no longer has."""
        if isinstance(self._parts, SimpleNamespace):
            raise ArgumentError("this result was read from a file and has no models; solve its problem again")
        return self._parts

    def highlights(self, count: int = 7) -> list[int]:
        """A few rows of `mixes` spread over the front, the recommended one among them."""
        goals = self.mixes[[goal["column"] for goal in self.goals]].to_numpy(float)
        shares = (goals - goals.min(axis=0)) / (goals.max(axis=0) - goals.min(axis=0) + 1e-300)
        chosen = [self.recommended]
        while len(chosen) < min(count, len(shares)):
            chosen.append(int(((shares[:, None] - shares[chosen]) ** 2).sum(axis=2).min(axis=1).argmax()))
        return sorted(set(chosen))

    def figures(self, mix: int | None = None, units: str | None = None) -> dict[str, "Figure"]:
        """The report's figures by name, as plotly objects. By default: the recommended mix, in the problem's system."""
        from mixopt.report.charts import to_plotly
        from mixopt.report.mix_charts import result_charts
        from mixopt.report.units import own_system
        from mixopt.report.view import Subject, View

        mix = self.recommended if mix is None else mix
        if mix not in range(len(self.mixes)):
            raise ArgumentError(f"this result has mixes 0 to {len(self.mixes) - 1}, and no mix {mix!r}")
        return to_plotly(result_charts(View(Subject(self), units or own_system(self.problem))), int(mix))

    def to_json(self) -> str:
        head = {"format": FORMAT, "problem": self.problem.to_dict(), "certificate": self.certificate}
        return to_json(head | {name: getattr(self, name) for name in (*_VALUES, *_TABLES)})

    def save(self, folder: str | PathLike, xlsx: bool = False) -> list[Path]:
        """Write mixes.csv, result.json and report.html, and on request a workbook: all of them or none."""
        from mixopt.report.solve_page import solve_page

        contents: list[str | bytes] = [to_csv(self.mixes), self.to_json(), solve_page(self)]
        if xlsx:
            from mixopt.report.workbook import workbook

            contents.append(workbook(self))
        files = {Path(folder) / name: content for name, content in zip(FILES, contents, strict=False)}
        write_files(files)
        return list(files)


def load_result(path: str | PathLike) -> Result:
    """Read a result.json, or the one in this folder."""
    path = Path(path) / FILES[1] if Path(path).is_dir() else Path(path)
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise ArgumentError(f"it has format {content['format']}, from a later release; upgrade mixopt")
        parts = {name: content[name] for name in (*_VALUES, "certificate")}
        parts |= {name: _table(content[name]) for name in _TABLES}
        return Result(SimpleNamespace(problem=Problem.model_validate(content["problem"]), **parts))
    except OSError as error:
        raise FileError.at(path, f"{error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError, MixoptError) as error:
        raise FileError(f"{path} cannot be read as a mixopt result: {error}", Place(str(path))) from None


def _table(rows: list[dict]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})
