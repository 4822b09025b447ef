"""Sums over a problem's materials: binder, oxides, moles, volume, CO2 and the rest."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from mixopt.errors import FormulaError, did_you_mean
from mixopt.problems.chemistry import ANALYSIS, ELEMENTS, K2O_AS_NA2O, molar_mass
from mixopt.problems.formulas import expression as ex
from mixopt.problems.formulas.expression import Sum, Variable
from mixopt.problems.spec.materials import AGGREGATE, BINDER, FACTORS, KINDS, PASTE, Material

GROUPS = {"binder": BINDER, "aggregate": AGGREGATE, "paste": PASTE}
Part = Mapping[str, float]  # material -> the share of it that counts


class Quantities:
    """`recorded` names the properties, such as slag.CaO, that differ from row to row of a table."""

    def __init__(self, materials: Mapping[str, Material], recorded: Collection[str] = ()) -> None:
        self.materials = materials
        self.recorded = recorded

    def of_kinds(self, kinds: Iterable[str]) -> Part:
        return {name: 1.0 for name, material in self.materials.items() if material.kind in kinds}

    def mass(self, part: Part) -> Sum:
        return ex.weighted((Variable(name), share) for name, share in part.items())

    def property(self, name: str, key: str) -> Sum:
        """Of one material: a factor, an oxide in mass percent, or one of its `properties`."""
        if f"{name}.{key}" in self.recorded:
            return ex.as_sum(Variable(f"{name}.{key}"))
        material = self.materials[name]
        if key in FACTORS:
            value = material.factor(key)
        elif key in ANALYSIS:
            analysis = material.analysis()
            by_row = any(f"{name}.{oxide}" in self.recorded for oxide in ANALYSIS)
            if analysis is None and not by_row and (key != "H2O" or material.kind == "activator"):
                raise FormulaError(f"it needs the oxides of {name}, which are not given")
            value = (analysis or {}).get(key, 0.0)
        else:
            value = material.properties.get(key)
        if value is None:
            hint = "" if key in FACTORS else did_you_mean(key, [*material.properties, *FACTORS, *ANALYSIS])
            raise FormulaError(f"it needs the {key} of {name}, which is not given{hint}")
        return ex.number(value)

    def total(self, key: str, part: Part, operation: str = "multiply") -> Sum:
        terms = (ex.apply(operation, Variable(name), self.property(name, key)) for name in part)
        return ex.weighted(zip(terms, part.values(), strict=True))

    def oxide(self, oxide: str, part: Part | None = None) -> Sum:
        """In kg. Aggregates count only when they are asked for."""
        return ex.scale(self.total(oxide, self.of_kinds(PASTE) if part is None else part), 0.01)

    def moles(self, name: str, part: Part | None = None) -> Sum:
        """Of an oxide or an element."""
        oxides = ELEMENTS.get(name, {name: 1})
        return ex.weighted(
            (self.oxide(each, part), atoms / molar_mass(each)) for each, atoms in oxides.items()
        )

    def factor_sum(self, name: str, part: Part | None = None) -> Sum:
        """volume, co2 or cost."""
        part = self.of_kinds(KINDS) if part is None else part
        return self.total("density", part, "divide") if name == "volume" else self.total(name, part)

    def named(self) -> dict[str, Callable[[], Sum]]:
        """Every built-in name of the formula language."""
        activators = self.of_kinds(["activator"])

        def silica_modulus() -> Sum:
            silica, soda, potash = (self.moles(oxide, activators) for oxide in ("SiO2", "Na2O", "K2O"))
            return ex.apply("divide", silica, ex.add(soda, potash))

        return {
            **{name: partial(self.mass, self.of_kinds(kinds)) for name, kinds in GROUPS.items()},
            **{name: partial(self.factor_sum, name) for name in ("volume", "co2", "cost")},
            **{name: partial(self.oxide, name) for name in ANALYSIS if name != "other"},
            **{name: partial(self.moles, name) for name in ELEMENTS},
            "total_water": partial(self.oxide, "H2O"),
            "na2o_equivalent": lambda: ex.add(self.oxide("Na2O"), ex.scale(self.oxide("K2O"), K2O_AS_NA2O)),
            "na2o_dose": lambda: ex.apply(
                "divide", ex.scale(self.oxide("Na2O", activators), 100), self.mass(self.of_kinds(BINDER))
            ),
            "silica_modulus": silica_modulus,
        }
