"""Whether a problem's binder is based on Portland cement, so that what is known of such concrete applies."""

import re

from mixopt.problems.spec.specification import Specification

_OTHER_CEMENT = re.compile(
    r"(?:^|_)(?:cac|csa|hac|mgo|mpc|moc|gypsum|plaster|lime|nhl|aab|aam|aas)(?:_|$|\d)|alumin|sul(?:f|ph)o|supersul|magnesi|phosphat|"
    r"geopol|activat|precursor|fondu",
    re.IGNORECASE,
)
_ACTIVATION = re.compile(
    r"naoh|koh|na2sio3|silicate|waterglass|activator|molarity|alkali_?(?:dos|sol|liq)|silica_modulus",
    re.IGNORECASE,
)
_CLINKER = {
    "CaO": (40, 72),
    "Al2O3": (0, 14),
    "MgO": (0, 8),
    "SO3": (0, 6),
}  # mass %, blended cements included


def is_portland(problem: Specification) -> bool:
    """It has a cement and no activator, and neither a name nor an analysis tells of another chemistry."""
    cements = {name: problem.materials[name].oxides or {} for name in problem.materials_of("cement")}
    named = [*problem.variables, *(key for table in problem.tables for key in table.columns)]
    return (
        bool(cements)
        and not problem.materials_of("activator")
        and not any(map(_ACTIVATION.search, named))
        and not any(map(_OTHER_CEMENT.search, cements))
        and all(
            low <= oxides.get(oxide, low) <= high
            for oxides in cements.values()
            for oxide, (low, high) in _CLINKER.items()
        )
    )


def is_portland_concrete(problem: Specification) -> bool:
    """Such a binder with water, sand and coarse aggregate, by the cubic metre."""
    kinds = ("water", "fine_aggregate", "coarse_aggregate")
    return problem.basis == "volume" and is_portland(problem) and all(map(problem.materials_of, kinds))
