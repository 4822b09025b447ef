"""Exposure classes and required average strength under ACI 318-19 and EN 206, written out as limits."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mixopt.errors import Place, ProblemError, did_you_mean
from mixopt.notes import Note, caution
from mixopt.problems.section import (
    Amount,
    Invalid,
    NonNegative,
    Positive,
    Section,
    System,
    Texts,
    checked,
    measured_in,
    one_of,
)
from mixopt.units import convert, in_unit, split_quantity

Code = Literal["ACI 318-19", "EN 206"]
Addition = Literal["fly_ash", "slag", "silica_fume"]
Sourced = tuple[str, str]  # a limit's text and where it comes from


def _classes(rows: Mapping[str, tuple]) -> dict[str, tuple]:
    return {name: row for names, row in rows.items() for name in names.split()}


# Most w/cm, and least f'c in psi and MPa: the code tabulates both, and they are not conversions.
ACI = _classes({
    "F0 S0 W0 W1 C0 C1": (None, 2500, 17),
    "F1": (0.55, 3500, 24),
    "S1 W2": (0.50, 4000, 28),
    "F2 S2 S3-1": (0.45, 4500, 31),
    "F3 C2 S3-2": (0.40, 5000, 35),
})  # fmt: skip
ACI_SIZES = (9.5, 12.5, 19, 25, 37.5)
ACI_AIR = _classes({"F1": (6, 5.5, 5, 4.5, 4.5), "F2 F3": (7.5, 7, 6, 6, 5.5)})
ACI_F3_CAPS = {
    ("fly_ash", "scm"): 0.25,
    ("slag",): 0.50,
    ("silica_fume",): 0.10,
    ("fly_ash", "scm", "silica_fume"): 0.35,
    ("fly_ash", "scm", "slag", "silica_fume"): 0.50,
}
# Most w/c, least cylinder and cube strength, least cement.
EN = _classes({
    "X0": (None, 12, 15, None),
    "XC1": (0.65, 20, 25, 260),
    "XC2": (0.60, 25, 30, 280),
    "XC3": (0.55, 30, 37, 280),
    "XC4 XS1": (0.50, 30, 37, 300),
    "XD1 XD2 XF1 XA1": (0.55, 30, 37, 300),
    "XF2": (0.55, 25, 30, 300),
    "XF3 XA2": (0.50, 30, 37, 320),
    "XF4": (0.45, 30, 37, 340),
    "XS2 XD3": (0.45, 35, 45, 320),
    "XS3": (0.45, 35, 45, 340),
    "XA3": (0.45, 35, 45, 360),
})  # fmt: skip
EN_AIR = dict.fromkeys(("XF2", "XF3", "XF4"), 4.0)
EN_ADDITIONS = {"fly_ash": (0.4, 0.33), "slag": (0.6, 1.0), "silica_fume": (1.0, 0.11)}  # k, most per cement
EN_MARGINS = (6.0, 12.0)  # MPa: twice the standard deviation, but no less than the first; unknown, the second


def required_average_strength(
    specified: float, standard_deviation: float | None = None, tests: int = 30, units: System = "SI"
) -> float:
    """f'cr of ACI 301, with strengths in MPa or, for "US" units, psi."""
    low, high, allowance, margins = (
        (21, 35, 3.5, (7.0, 8.3, 5.0)) if units == "SI" else (3000, 5000, 500, (1000, 1200, 700))
    )
    specified = round(specified, 6)  # a converted 5000 psi is not above 5000 psi
    if standard_deviation is None or tests < 15:
        if specified > high:
            return 1.10 * specified + margins[2]
        return specified + (margins[0] if specified < low else margins[1])
    scatter = standard_deviation * float(np.interp(tests, (15, 20, 25, 30), (1.16, 1.08, 1.03, 1.00)))
    single_test = specified - allowance if specified <= high else 0.90 * specified
    return max(specified + 1.34 * scatter, single_test + 2.33 * scatter)


class Standard(Section):
    """The `[standard]` table. Plain numbers for strengths are MPa, or psi when `units` is "US"."""

    code: Annotated[Code, one_of(Code)]
    exposure: Texts = Field(default_factory=list)
    strength: Positive | str | None = None  # f'c, or an EN class such as "C30/37"
    standard_deviation: Positive | str | None = None
    tests: Annotated[int, Field(strict=True, ge=0)] | None = None
    margin: NonNegative | str | None = None  # in place of the code's own
    units: System = "SI"
    response: str = "strength"
    age: Annotated[Positive, measured_in("days")] = 28
    aggregate_size: Annotated[Positive, measured_in("mm")] | None = None
    max_water_ratio: Positive | None = None
    min_cement: Amount | None = None
    k: dict[Annotated[str, one_of(Addition)], NonNegative] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in self.exposure:
            if name == "S3" and self.is_aci:
                raise Invalid("exposure S3 has two options: write S3-1 or S3-2")
            if name not in self._table:
                raise Invalid(f"{self.code} has no exposure '{name}'{did_you_mean(name, self._table)}")
        if not self.exposure and self.strength is None:
            raise Invalid("give exposure, strength or both")
        if self.is_aci and self.standard_deviation is not None and self.tests is None:
            raise Invalid("standard_deviation needs tests, the number of results behind it")
        if self.is_aci and self.k:
            raise Invalid("k-values belong to EN 206")
        if not self.is_aci and self.units == "US":
            raise Invalid("EN 206 has no US tables")
        checked(self.air)
        for value in (self.standard_deviation, self.margin):
            checked(self._stress, value)
        checked(self._specified, "cylinder")
        return self

    @property
    def is_aci(self) -> bool:
        return self.code == "ACI 318-19"

    @property
    def _table(self) -> dict[str, tuple]:
        return ACI if self.is_aci else EN

    @property
    def _edition(self) -> str:
        return self.code if self.is_aci else "EN 206-1:2000"

    @property
    def _unit(self) -> str:
        return "psi" if self.units == "US" else "MPa"

    @property
    def not_checked(self) -> Note:
        text = "cement type, chlorides, aggregate quality and national rules were not checked."
        return caution(f"{self._edition}: {text}", "standard-not-checked", Place(key="standard"))

    def air(self) -> tuple[float, str] | None:
        """The air that the exposure needs, in percent, and the class that needs it."""
        needs = [(EN_AIR[name], name) for name in self.exposure if name in EN_AIR]
        for name in set(self.exposure) & ACI_AIR.keys():
            if self.aggregate_size is None or self.aggregate_size < 9:
                raise ProblemError(f"the air for {name} depends on aggregate_size, in mm from 9.5 up")
            column = int(np.searchsorted(ACI_SIZES, self.aggregate_size + 0.5)) - 1
            needs.append((ACI_AIR[name][max(column, 0)], name))
        return max(needs, default=None)

    def limits(self, kinds: Mapping[str, str], specimen: str | None, at_age: str | None) -> list[Sourced]:
        """The strictest of each requirement, for materials of these kinds. No specimen means no strength data."""

        def total(*wanted: str) -> str:
            names = [name for name, kind in kinds.items() if kind in wanted]
            return f"({' + '.join(names)})" if len(names) > 1 else "".join(names)

        totals = {kind: total(kind) for kind in kinds.values()}
        cement = "binder" if self.is_aci else self._equivalent_cement(totals)
        found = []
        if ratio := self._strictest(min, 0, self.max_water_ratio):
            found.append((f"total_water / {cement} <= {ratio[0]:g}", ratio[1]))
        if least := self._strictest(max, None if self.is_aci else 3, self.min_cement):
            found.append((f"{cement} >= {least[0]:g}", least[1]))
        if "F3" in self.exposure:
            loosest_first = sorted(ACI_F3_CAPS.items(), key=lambda item: -item[1])
            caps = {part: cap for group, cap in loosest_first if (part := total(*group))}
            found += [(f"{part} / binder <= {cap:g}", f"{self.code} F3") for part, cap in caps.items()]
        if specimen is not None:
            found.append(self._strength_limit(specimen, at_age))
        return found

    def _strictest(self, pick: Callable, column: int | None, own: float | None) -> tuple | None:
        if own is not None:
            return own, f"{self._edition}, overridden"
        cells = [(self._table[name][column], name) for name in self.exposure if column is not None]
        values = [(value, f"{self._edition} {name}") for value, name in cells if value is not None]
        return pick(values, default=None)

    def _equivalent_cement(self, totals: Mapping[str, str]) -> str:
        if "cement" not in totals:
            raise ProblemError("EN 206 needs a material of kind cement", Place(key="materials"))
        terms = [totals["cement"]] + [
            f"{self.k.get(kind, k):g} * min({totals[kind]}, {cap:g} * {totals['cement']})"
            for kind, (k, cap) in EN_ADDITIONS.items()
            if kind in totals
        ]
        return f"({' + '.join(terms)})" if len(terms) > 1 else terms[0]

    def _stress(self, value: float | str | None) -> float | None:
        return in_unit(value, self._unit)

    def _specified(self, specimen: str) -> tuple[float, str]:
        column = (1 if self.units == "US" else 2) if self.is_aci else (2 if specimen == "cube" else 1)
        options = [required] if (required := self._strictest(max, column, None)) else []
        if self.strength is not None and self.is_aci:
            own = self._stress(self.strength) or 0
            if not isinstance(self.strength, str) or not (split_quantity(self.strength) or (0, ""))[1]:
                self._check_scale(own)
            options.insert(0, (own, self._edition))
        elif self.strength is not None:
            match = re.fullmatch(r"C(\d{1,3})/(\d{1,3})", str(self.strength).strip())
            if match is None:
                raise ProblemError('give strength as a cylinder/cube class, such as "C30/37"')
            options.insert(0, (float(match[column]), f"{self._edition} {match[0]}"))
        return max(options, key=lambda option: option[0])

    def _check_scale(self, strength: float) -> None:
        if not 3 < convert(strength, self._unit, "MPa") < 300:
            raise ProblemError(
                f'a strength of {strength:g} {self._unit} is not plausible; add its unit, as "4000 psi"'
            )

    def _strength_limit(self, specimen: str, at_age: str | None) -> Sourced:
        if self.is_aci and specimen != "cylinder":
            raise ProblemError(f"{self.code} specifies cylinder strengths, and {self.response} is from cubes")
        specified, source = self._specified(specimen)
        deviation, margin = self._stress(self.standard_deviation), self._stress(self.margin)
        if margin is not None:
            average = specified + margin
        elif self.is_aci:
            average = required_average_strength(specified, deviation, self.tests or 0, self.units)
        else:
            average = specified + (max(2 * deviation, EN_MARGINS[0]) if deviation else EN_MARGINS[1])
        # The margin already pays for the scatter of single tests, so it is set against the mix's mean.
        reading = f"{self.response}({at_age}={self.age:g})" if at_age else self.response
        return (
            f"mean({reading}) >= {average:.6g} {self._unit}",
            f"{source}: required average for {specified:.6g} {self._unit} on {specimen}s",
        )
