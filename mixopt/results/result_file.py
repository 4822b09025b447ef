"""result.json. Keys may be added to a format, but none may change."""

import json
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from typing import Any

import pandas as pd

from mixopt.errors import FileError, MixoptError, Place
from mixopt.files import to_json
from mixopt.notes import Note, caution
from mixopt.problems.problem import Problem
from mixopt.results.solution import Solution
from mixopt.results.terms import terms_of

FORMAT = 1
_VALUES = ("certificate", "seed", "time_limit", "evaluations", "recommended", "goals", "units", "record")
_TABLES = ("mixes", "compliance", "ratios", "nearest", "savings", "gains", "accuracy")


def write_result(result: Solution) -> str:
    content = {"format": FORMAT, "problem": result.problem.to_dict(), "notes": result.notes}
    content["note_details"] = [note.to_dict() for note in result.notes]
    return to_json(content | {name: getattr(result, name) for name in (*_VALUES, *_TABLES)})


def read_result(path: Path) -> dict[str, Any]:
    """The fields of a `Solution`."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise FileError(f"it has format {content['format']}, from a later release; upgrade mixopt")
        problem = Problem.model_validate(content["problem"])
        parts = {name: content[name] for name in _VALUES} | {name: _table(content[name]) for name in _TABLES}
        details = content.get("note_details")
        notes = _untyped_notes(content) if details is None else list(map(Note.from_dict, details))
        terms = terms_of(problem, SimpleNamespace(**parts))
        return parts | {"problem": problem, "notes": notes, "terms": terms}
    except OSError as error:
        raise FileError.at(path, error.strerror) from None
    except (ValueError, KeyError, TypeError, RecursionError, MixoptError) as error:
        raise FileError(f"{path} cannot be read as a mixopt result: {error}", Place(str(path))) from None


def _table(rows: list[dict]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def _untyped_notes(content: dict[str, Any]) -> list[Note]:
    """Release 0.1.0 stored text alone, with the table's folder in it. Its wording can no longer change."""
    file = content["problem"].get("data", {}).get("file", "")
    if data := content["record"]["data"]:
        data["origin"] = data["origin"].replace(file, PureWindowsPath(file).name)
    texts = [text.replace(file, PureWindowsPath(file).name) for text in content["notes"]]
    return [
        caution(text, "other") if "not checked" in text or "extrapolation" in text else Note(text)
        for text in texts
    ]
