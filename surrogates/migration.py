"""From format 1, which held class and field names, to format 2. Nothing else knows the old names."""

import re
from typing import Any

_TAGS = {  # where the tag is not the class's name in snake case
    "Blend": "weighted_sum",
    "Remoteness": "soft_distance",
    "SecondOpinion": "reference_model",
    "SumOfParts": "weighted_sum",
    "Surrogate": "calibrated_surrogate",
    "Uncalibrated": "plain_surrogate",
}
_KEYS = {
    "excess": "shrinkage",
    "members": "parts",
    "remoteness": "distance",
    "second": "reference",
    "shares": "weights",
    "sites": "points",
}
_ADDED: dict[str, dict[str, Any]] = {  # state that format 1 lacked, at values that change no forecast
    "Samples": {"laboratories": None, "own": None},
    "Spread": {"laboratory": None, "rival": None},
    "Surrogate": {"average": None, "rmse": None},
}


def from_format_1(value: Any) -> Any:
    """A manifest's content in format 2. The arrays beside it stay as they are."""
    match value:
        case [*items]:
            return [from_format_1(item) for item in items]
        case {"dict": fields} | {"class": "Evidence" | "Neighbourhood" | "ResponseModel", "fields": fields}:
            return {"dict": {key: from_format_1(item) for key, item in fields.items()}}
        case {"class": name, "fields": fields}:
            state = {_KEYS.get(key, key): from_format_1(item) for key, item in fields.items()}
            state |= _ADDED.get(name, {})
            if name == "SumOfParts":
                state["weights"] = [1.0] * len(state["parts"])
            return {"tag": _TAGS.get(name) or re.sub(r"\B(?=[A-Z])", "_", name).lower(), "state": state}
    return value
