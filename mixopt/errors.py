"""The errors a user can meet."""

import difflib
from collections.abc import Iterable, Sequence


class MixoptError(Exception):
    """Bad input. The message names the place and the cause."""


class InfeasibleError(MixoptError):
    """No mix meets every limit.

    `limits` holds the limits at fault in the user's words, and `nearest` the closest mix found, if any.
    """

    def __init__(self, message: str, limits: Sequence[str] = (), nearest: dict | None = None) -> None:
        super().__init__(message)
        self.limits = list(limits)
        self.nearest = nearest


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """The tail of a message about an unknown name."""
    by_lower = {option.lower(): option for option in valid}
    close = difflib.get_close_matches(name[:100].lower(), by_lower, n=1, cutoff=0.5)
    if close:
        return f"; did you mean '{by_lower[close[0]]}'?"
    return f"; choose from {', '.join(list(by_lower.values())[:30])}" if by_lower else ""
