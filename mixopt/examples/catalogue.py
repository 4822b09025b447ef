"""The examples that ship with the package: each is a problem file whose first line says what it is."""

import tomllib
from pathlib import Path

import mixopt
from mixopt.errors import ArgumentError, did_you_mean
from mixopt.files import write_files

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    paths = sorted(FOLDER.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for path in paths}


def example_path(name: str) -> Path:
    if name not in summaries():
        raise ArgumentError(f"there is no example '{name}'{did_you_mean(name, summaries())}")
    return FOLDER / f"{name}.toml"


def example(name: str) -> "mixopt.Problem":
    """An embedded example, ready to solve. `mixopt example` lists them."""
    return mixopt.load(example_path(name))


def copy_example(name: str, folder: Path) -> list[Path]:
    """Copy the problem file and its table. A file that is already there must be identical."""
    source = example_path(name)
    table = tomllib.loads(source.read_text(encoding="utf-8")).get("data", {}).get("file")
    originals = [source, FOLDER / table] if table else [source]
    copies = {folder / path.name: path.read_bytes() for path in originals}
    present = {path: path.read_bytes() for path in copies if path.is_file()}
    write_files({path: new for path, new in copies.items() if present.get(path) != new}, overwrite=False)
    return list(copies)
