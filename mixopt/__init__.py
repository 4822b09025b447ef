"""Concrete, mortar and alkali-activated mix design from your own test results."""

import importlib
from typing import TYPE_CHECKING, Any

from mixopt.version import __version__ as __version__

if TYPE_CHECKING:
    from mixopt.analysis.comparison import compare as compare
    from mixopt.analysis.description import describe as describe
    from mixopt.analysis.explanation import explain as explain
    from mixopt.data.dataset import Dataset as Dataset
    from mixopt.errors import InfeasibleError as InfeasibleError
    from mixopt.errors import MixoptError as MixoptError
    from mixopt.examples.catalogue import example as example
    from mixopt.fitting.models import Models as Models
    from mixopt.fitting.models import load_models as load_models
    from mixopt.fitting.training import fit as fit
    from mixopt.notes import Note as Note
    from mixopt.outputs import Result as Result
    from mixopt.outputs import load_result as load_result
    from mixopt.planning.experiments import design as design
    from mixopt.planning.suggestions import suggest as suggest
    from mixopt.problems.activators import activator_masses as activator_masses
    from mixopt.problems.problem import Problem as Problem
    from mixopt.problems.problem import load as load
    from mixopt.problems.spec.materials import Material as Material
    from mixopt.problems.standards import required_average_strength as required_average_strength
    from mixopt.results.batching import batch as batch
    from mixopt.search.feasible_ranges import check as check
    from mixopt.solver import solve as solve
    from mixopt.solver import to_pymoo as to_pymoo


# Imported on first use, so that `import mixopt` and `mixopt --help` load no numerical library.
_HOMES = {
    "Dataset": "data.dataset",
    "Note": "notes",
    "InfeasibleError": "errors",
    "Material": "problems.spec.materials",
    "MixoptError": "errors",
    "Models": "fitting.models",
    "Problem": "problems.problem",
    "Result": "outputs",
    "activator_masses": "problems.activators",
    "batch": "results.batching",
    "check": "search.feasible_ranges",
    "compare": "analysis.comparison",
    "describe": "analysis.description",
    "design": "planning.experiments",
    "example": "examples.catalogue",
    "explain": "analysis.explanation",
    "fit": "fitting.training",
    "load": "problems.problem",
    "load_models": "fitting.models",
    "load_result": "outputs",
    "required_average_strength": "problems.standards",
    "solve": "solver",
    "suggest": "planning.suggestions",
    "to_pymoo": "solver",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mixopt' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mixopt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
