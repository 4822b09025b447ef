"""Trained models on disk, keyed by everything that decides them. The cache is never needed for an answer."""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from mixopt import surrogates
from mixopt.errors import MixoptError
from mixopt.files import cache_folder, write_files
from mixopt.surrogates import storage
from mixopt.surrogates.surrogate import Surrogate


@cache
def _code_version() -> bytes:
    folders = Path(surrogates.__file__).parent, Path(__file__).parent / "prior"
    sources = sorted(
        path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".json")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def cached(key: Any, train: Callable[[], Surrogate]) -> Surrogate:
    """The stored model for this key, or a newly trained one, which is then stored."""
    path = (
        cache_folder() / "models" / f"{hashlib.sha256(_code_version() + storage.dumps(key)).hexdigest()}.zip"
    )
    with contextlib.suppress(OSError, ValueError):  # absent or damaged
        if isinstance(stored := storage.loads(path.read_bytes()), Surrogate):
            return stored
    surrogate = train()
    with contextlib.suppress(OSError, MixoptError):  # read-only or full
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # models hold the user's test results
        write_files({path: storage.dumps(surrogate)})
    return surrogate
