"""From format 1, which held class and field names, to format 2. Nothing else knows the old names."""

from typing import Any

_TAGS = {
    "Blend": "weighted_sum",
    "KernelExpansion": "kernel_expansion",
    "LinkedOutput": "linked_output",
    "Neighbours": "neighbours",
    "Network": "network",
    "Plane": "plane",
    "Polynomial": "polynomial",
    "ProcessMean": "process_mean",
    "Remoteness": "soft_distance",
    "RescaledInputs": "rescaled_inputs",
    "Samples": "samples",
    "SecondOpinion": "reference_model",
    "Spread": "spread",
    "SumOfParts": "weighted_sum",
    "Surrogate": "calibrated_surrogate",
    "TreeEnsemble": "trees",
    "Uncalibrated": "plain_surrogate",
    "Unwarped": "unwarped",
}
_KEYS = {
    "excess": "shrinkage",
    "members": "parts",
    "remoteness": "distance",
    "second": "reference",
    "shares": "weights",
    "sites": "points",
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
            if name == "SumOfParts":
                state["weights"] = [1.0] * len(state["parts"])
            return {"tag": _TAGS[name], "state": state}
    return value
