"""What all tables of a problem file share: strict keys, numbers with units, readable errors."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from mixopt.errors import MixoptError, Place, ProblemError, did_you_mean
from mixopt.units import in_unit


class Invalid(MixoptError, ValueError):
    """Being a ValueError, it gets its place in the file from pydantic."""


def checked(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function from a validator, so that its complaint gets a place."""
    try:
        return function(*arguments)
    except MixoptError as error:
        raise Invalid(str(error)) from None


def measured_in(unit: str) -> BeforeValidator:
    return BeforeValidator(lambda value: checked(in_unit, value, unit))


def one_of(literal: Any) -> BeforeValidator:
    def check(value: Any) -> Any:
        if isinstance(value, str) and value not in get_args(literal):
            raise Invalid(f"unknown value '{value}'{did_you_mean(value, get_args(literal))}")
        return value

    return BeforeValidator(check)


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise Invalid("give the two ends, as [least, most]")
    return value


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise Invalid(f"the lower end {pair[0]:g} is above the upper end {pair[1]:g}")
    return pair


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e12, le=1e12)]
Positive = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=1e-9, le=1e12)]
NonNegative = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=1e12)]
Percent = Annotated[float, Field(strict=True, ge=0, le=1000), measured_in("%")]
Amount = Annotated[NonNegative, measured_in("kg/m3")]
Air = Annotated[float, Field(strict=True, ge=0, le=0.9), measured_in("fraction")]
Share = Annotated[float, Field(strict=True, ge=0, le=1), measured_in("fraction")]
Confidence = Annotated[float, Field(strict=True, ge=0.5, lt=1), measured_in("fraction")]
Texts = Annotated[list[str], BeforeValidator(_listed), Field(max_length=1000)]
Range = Annotated[tuple[Number, Number], BeforeValidator(_pair), AfterValidator(_ordered)]
AmountRange = Annotated[tuple[Amount, Amount], BeforeValidator(_pair), AfterValidator(_ordered)]
System = Literal["SI", "US"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                raise Invalid(f"unknown key '{key}'{did_you_mean(str(key), cls.model_fields)}")
        return value


def explain(error: ValidationError) -> ProblemError:
    """Each complaint on a line, after the dotted place it is about. The error's place is the first."""
    lines: dict[str, str] = {}
    for detail in error.errors()[:10]:
        place = ".".join(str(part) for part in detail["loc"] if "[" not in str(part))
        cause = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "missing":
            cause = "this key is needed"
        elif detail["type"] != "value_error":
            cause = f"{cause.replace('Input should', 'it should')}, not {detail['input']!r:.60}"
        lines.setdefault(place, f"{place}: {cause}" if place else cause)
    return ProblemError("\n".join(lines.values()), Place(key=next(iter(lines))))
