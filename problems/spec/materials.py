"""A material as the user states it, and the library values that stand in for what they leave out."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictBool, model_validator

from mixopt.problems import chemistry
from mixopt.problems.section import (
    AmountRange,
    Invalid,
    NonNegative,
    Number,
    Percent,
    Positive,
    Section,
    checked,
    measured_in,
    one_of,
)

Kind = Literal[
    "cement", "fly_ash", "slag", "silica_fume", "scm", "filler", "activator", "water", "admixture",
    "fine_aggregate", "coarse_aggregate", "fibre",
]  # fmt: skip
Compound = Literal["NaOH", "KOH", "sodium_silicate", "potassium_silicate", "metakaolin"]
KINDS: tuple[str, ...] = get_args(Kind)
BINDER = KINDS[:5]
AGGREGATE = ("fine_aggregate", "coarse_aggregate")
PASTE = tuple(kind for kind in KINDS if kind not in (*AGGREGATE, "fibre"))
FACTORS = ("density", "co2", "cost")

# Placeholders for the user's own figures: kg/m3, kg CO2e/kg and USD/kg. Activators' CO2 is per kg of solids.
LIBRARY: dict[str, dict[str, float]] = {
    "cement": {"density": 3150, "co2": 0.91, "cost": 0.12},
    "fly_ash": {"density": 2300, "co2": 0.01, "cost": 0.04},
    "slag": {"density": 2900, "co2": 0.08, "cost": 0.09},
    "silica_fume": {"density": 2200, "co2": 0.014},
    "metakaolin": {"density": 2500, "co2": 0.33},
    "filler": {"density": 2700, "co2": 0.03},
    "water": {"density": 1000, "co2": 0.0003, "cost": 0.001},
    "admixture": {"density": 1100, "co2": 1.88, "cost": 3.0},
    "fine_aggregate": {"density": 2650, "co2": 0.005, "cost": 0.012},
    "coarse_aggregate": {"density": 2650, "co2": 0.005, "cost": 0.012},
    "NaOH": {"density": 2130, "co2": 1.1},
    "sodium_silicate": {"co2": 1.1},
}


class Material(Section):
    """Something that is weighed. Amounts are kg/m3, or parts on the mass basis."""

    kind: Annotated[Kind, one_of(Kind)]
    range: AmountRange | None = None
    step: Annotated[Positive, measured_in("kg/m3")] | None = None
    density: Annotated[Positive, measured_in("kg/m3")] | None = None
    co2: Annotated[Number, measured_in("/kg")] | None = None
    cost: Annotated[Number, measured_in("/kg")] | None = None
    oxides: dict[str, Percent] | None = None
    properties: dict[str, Number] = Field(default_factory=dict)
    compound: Annotated[Compound, one_of(Compound)] | None = None
    solids: Annotated[Percent, Field(le=100)] | None = None
    molarity: Positive | None = None
    modulus: NonNegative | None = None
    mass_modulus: NonNegative | None = None
    moisture: Annotated[Percent, Field(le=100)] | None = None
    absorption: Annotated[Percent, Field(le=100)] | None = None
    state: Literal["ssd", "dry"] = "ssd"
    recycled: StrictBool | None = None  # of a coarse aggregate; by default, if its name says so

    @model_validator(mode="before")
    @classmethod
    def _has_kind(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise Invalid(f'give a table, such as {{ kind = "{value[:30]}" }}')
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.density is not None and self.density < 10:
            raise Invalid(
                f"density is in kg/m3: for a specific gravity of {self.density:g}, multiply by 1000"
            )
        if self.solids is not None and self.solids <= 1:
            raise Invalid(f"solids is mass percent (45), not a fraction ({self.solids:g})")
        if self.oxides is not None:
            checked(chemistry.check_analysis, self.oxides, self.kind == "activator")
        self._check_activator()
        checked(self.analysis)
        return self

    def _check_activator(self) -> None:
        stated = {
            key for key in ("solids", "molarity", "modulus", "mass_modulus") if getattr(self, key) is not None
        }
        if self.compound in chemistry.ALKALI and self.kind != "activator":
            raise Invalid(f'{self.compound} needs kind = "activator"')
        if self.compound not in chemistry.ALKALI:
            if stated - ({"solids"} if self.kind == "admixture" and self.oxides is None else set()):
                raise Invalid(f"{min(stated)} needs a compound: one of {', '.join(chemistry.ALKALI)}")
        elif self.oxides is not None:
            if stated:
                raise Invalid(f"give either oxides or {min(stated)}, not both")
        elif self.compound.endswith("OH"):
            if stated not in (set(), {"solids"}, {"molarity"}):
                raise Invalid(
                    f"state {self.compound} by solids (mass %), by molarity, or by neither if solid"
                )
        elif stated not in ({"modulus", "solids"}, {"mass_modulus", "solids"}):
            raise Invalid("state a silicate by its oxides, or by solids (mass %) and modulus or mass_modulus")

    def solid_percent(self) -> float:
        if self.molarity is not None:
            return chemistry.molarity_to_percent(str(self.compound), self.molarity, self.density)
        if self.oxides is not None and self.compound in ("NaOH", "KOH"):
            alkali = chemistry.ALKALI[self.compound]
            return 100 * self.oxides.get(alkali, 0) / chemistry.hydroxide_oxides(self.compound, 100)[alkali]
        return self.solids if self.solids is not None else 100 - (self.oxides or {}).get("H2O", 0)

    def analysis(self) -> dict[str, float] | None:
        """Mass percent of each oxide and of H2O, as supplied. None where it is unknown."""
        if self.oxides is not None:
            return self.oxides
        if self.compound in ("NaOH", "KOH"):
            return chemistry.hydroxide_oxides(self.compound, self.solid_percent())
        if self.compound in chemistry.ALKALI:
            modulus = self.mass_modulus
            if modulus is None:
                modulus = chemistry.to_mass_modulus(self.compound, self.modulus or 0)
            return chemistry.silicate_oxides(self.compound, modulus, self.solid_percent())
        if self.kind == "water":
            return {"H2O": 100.0}
        return {"H2O": 100 - self.solid_percent()} if self.kind in ("admixture", "fibre") else None

    def factor(self, name: str) -> float | None:
        """Density, co2 or cost: the user's figure, else the library's, else None."""
        if (own := getattr(self, name)) is not None:
            return own
        value = LIBRARY.get(self.compound or self.kind, {}).get(name)
        if value is None or self.kind != "activator":
            return value
        solids = self.solid_percent()
        if name == "density":
            return value if solids >= 95 else chemistry.naoh_density(solids)
        return value * solids / 100

    def is_placeholder(self, name: str) -> bool:
        known = self.kind == "water" and name == "density"
        return not known and getattr(self, name) is None and self.factor(name) is not None
