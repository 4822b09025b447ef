"""Trained objects as JSON and arrays in one zip file: no pickle, and no training library needed to load."""

import importlib
import io
import json
import pkgutil
import zipfile
from typing import Any

import numpy as np

from mixopt.surrogates import calibrated, plain, predictors  # noqa: F401  (importing a class registers its tag)
from mixopt.surrogates.migration import from_format_1
from mixopt.surrogates.stored import Stored

FORMAT = 2
MAX_BYTES = 4 * 2**30


def dumps(value: Any) -> bytes:
    """The bytes of arrays, JSON values, tuples, dicts with text keys and tagged classes. Else raises ValueError."""
    arrays: list[np.ndarray] = []
    manifest = json.dumps({"format": FORMAT, "content": _encode(value, arrays)})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def loads(content: bytes) -> Any:
    """The inverse of `dumps`. Raises ValueError for a damaged file or one from a later release."""
    for module in pkgutil.iter_modules(predictors.__path__):
        importlib.import_module(f"{predictors.__name__}.{module.name}")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT:
                raise ValueError(f"it has format {manifest['format']}, from a later release; upgrade mixopt")
            value = from_format_1(manifest["content"]) if manifest["format"] == 1 else manifest["content"]
            return _decode(value, archive)
    except ValueError:
        raise
    except Exception as error:  # zipfile and numpy raise many kinds on damaged bytes
        raise ValueError(f"it is damaged or is not a model file ({error})") from error


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if type(value) in Stored.layouts:
        tag, names = Stored.layouts[type(value)]
        return {"tag": tag, "state": {key: _encode(getattr(value, names[key]), arrays) for key in names}}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"{type(value).__name__} objects cannot be saved without pickle")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.load(io.BytesIO(archive.read(f"{value['array']}.npy")), allow_pickle=False)
    if "dict" in value:
        return {key: _decode(item, archive) for key, item in value["dict"].items()}
    kind, state = Stored.classes[value["tag"]], value["state"]
    if state.keys() != (names := Stored.layouts[kind][1]).keys():
        raise ValueError(f"it is damaged: a {value['tag']} holds {', '.join(names)}, not {', '.join(state)}")
    return kind(**{names[key]: _decode(item, archive) for key, item in state.items()})
