"""What the package raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place and the cause; the command line exits with 2."""


class RunError(RuntimeError):
    """Valid work that could not be finished. The command line exits with 1."""


class FitWarning(UserWarning):
    """A fit used a fallback, or did not meet its optimality conditions."""


def suggest(word: object, choices: Iterable[object]) -> str:
    """The tail of a message about an unknown word: the nearest choice, or else the first twenty."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    if nearest := get_close_matches(str(word).lower()[:100], names, n=1):
        return f"did you mean {names[nearest[0]]!r}?"
    listed = list(names.values())
    return "choose from " + ", ".join(listed[:20]) + (", ..." if len(listed) > 20 else "")
