"""What only the user can tell: the kind of a material that neither its header nor the numbers name."""

from collections.abc import Callable

from mixopt.data import glossary as words
from mixopt.data.glossary import Ingredient
from mixopt.drafting.column_guess import POWDER, Guess, with_role
from mixopt.problems.spec.materials import KINDS

NONE = "none"
ANSWERS = (*KINDS, NONE)
Ask = Callable[[str, tuple[str, ...]], str | None]  # a question and its answers -> one of them, or no answer
_FIGURES = {"scm": POWDER} | {kind: words.BY_NAME[kind].guessed for kind in ("activator", "fibre")}


def _open(guesses: list[Guess]) -> list[Guess]:
    return [guess for guess in with_role(guesses, "material") if guess.open_kind]


def _question(guess: Guess) -> str:
    title = guess.source or guess.column.title
    if guess.twin:
        return f"Is '{title}' more {guess.kind}, or the same as '{guess.twin}' and so none?"
    return f"What kind of material is '{title}' (typically {guess.typical:.3g})?"


def _advice(guess: Guess) -> str:
    if guess.twin:
        return (
            f"If the same, move its header to ignore, and remove {guess.name} and the limits on {guess.kind}"
        )
    return (
        f"materials.{guess.name} guesses {guess.kind}, which sets its density, its CO2 and whether it counts as "
        "binder. Confirm or correct that kind, and the limits that name it"
    )


def put_questions(guesses: list[Guess], ask: Ask) -> None:
    for guess in _open(guesses):
        if (kind := ask(_question(guess), (guess.kind, NONE) if guess.twin else ANSWERS)) == NONE:
            guess.leave_out("not a material, as you said")
        elif kind:
            guess.weigh(Ingredient(guess.name, kind, "", _FIGURES.get(kind, {})))
            guess.doubts.clear()


def open_questions(guesses: list[Guess]) -> list[str]:
    return [f"{_question(guess)} {_advice(guess)}" for guess in _open(guesses)]
