"""The examples that ship with the package: each is a problem file whose first line says what it is."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

from mixopt.errors import ArgumentError, did_you_mean
from mixopt.files import write_files

if TYPE_CHECKING:
    from mixopt.problems.problem import Problem

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    paths = sorted(FOLDER.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for path in paths}


def example_path(name: str) -> Path:
    if name not in summaries():
        raise ArgumentError(f"there is no example '{name}'{did_you_mean(name, summaries())}")
    return FOLDER / f"{name}.toml"


def example(name: str) -> "Problem":
    """An embedded example, ready to solve. `mixopt example` lists them."""
    from mixopt.problems.problem import load

    return load(example_path(name))


def copy_example(name: str, folder: Path) -> list[Path]:
    """Copy the problem file and its table. A file that is already there must be identical."""
    source = example_path(name)
    table = tomllib.loads(source.read_text(encoding="utf-8")).get("data", {}).get("file")
    copies = {
        folder / path.name: path.read_bytes() for path in [source, *([FOLDER / table] if table else [])]
    }
    new = {
        path: content
        for path, content in copies.items()
        if not (path.is_file() and path.read_bytes() == content)
    }
    write_files(new, overwrite=False)
    return list(copies)
