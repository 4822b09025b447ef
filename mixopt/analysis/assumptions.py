"""What a solve assumed or left unchecked."""

from collections.abc import Iterator

from mixopt.errors import Place
from mixopt.notes import Note, caution
from mixopt.problems.spec.materials import FACTORS
from mixopt.search.task import Task
from mixopt.surrogates.arrays import Floats


def solution_notes(task: Task, mixes: Floats) -> Iterator[Note]:
    problem, air = task.problem, task.problem.air_content
    if not any(problem.kind(reading.response) == "workability" for reading in task.readings):
        text = "Workability was not checked: no limit or goal uses a slump or flow response."
        yield caution(text, "workability-not-checked")
    if problem.standard is not None:
        yield problem.standard.not_checked
        if not problem.responses:
            yield caution(
                "Strength was not checked: the problem has no test results.", "strength-not-checked"
            )
    if any(air.factor(name) < 1 for name in problem.responses):
        yield Note(
            f"Strength was reduced by air_loss for {air.added:g}% more air than the data had.", "air-loss"
        )
    if far := int((~task.is_near(mixes)).sum()):
        text = f"{far} of {len(mixes)} mixes are far from every tested mix; their predictions are extrapolations."
        yield caution(text, "extrapolation")
    for factor in FACTORS if problem.basis == "volume" else FACTORS[1:]:
        unknown = ", ".join(name for name, each in problem.materials.items() if each.factor(factor) is None)
        rough = ", ".join(name for name, each in problem.materials.items() if each.is_placeholder(factor))
        if unknown:
            text = f"The {factor} of {unknown} is not given, so the mixes' {factor} is unknown."
            yield Note(text, "factor-unknown", Place(key="materials"))
        elif rough:
            text = f"The {factor} of {rough} is a placeholder from the library; give your own."
            yield Note(text, "factor-placeholder", Place(key="materials"))
