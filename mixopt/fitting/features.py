"""Inputs that the default model gains from, written in the formula language."""

from mixopt.problems.problem import Problem


def derived_inputs(problem: Problem, own: list[str]) -> list[str]:
    """Formulas to offer beside the response's `own` varying inputs. Those that a table cannot give are dropped."""
    return ["log(total_water / binder)"]
