"""The error that every part raises for a person to read."""

import difflib
import heapq
import re
from collections.abc import Iterable

from pydantic import ValidationError

_OUR_OWN = "Value error, "
_MOST_LISTED = 8  # names that a refusal lists when none is near
_MOST_COMPARED = 50  # names that difflib is given: it takes seconds over 100,000
_LONGEST_SHOWN = 100  # characters of a name that was not found


class RadiofixError(Exception):
    """An error that the user can fix. Its text says what is wrong, where, and what to do.

    `hint` holds advice that names commands or options, and is shown on the command line only.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class UnknownNameError(RadiofixError):
    """Something was asked for by a name that nothing has."""


def unknown(what: str, name: str, known: Iterable[str]) -> UnknownNameError:
    """The error for a `what` that is not among those `known`, with the name that may be meant."""
    names = set(known)
    text = f'no such {what} "{name[:_LONGEST_SHOWN]}"'
    if (near := near_match(name, names)) is not None:
        text += f'; did you mean "{near}"?'
    elif 0 < len(names) <= _MOST_LISTED:
        listed = ", ".join(f'"{each}"' for each in sorted(names))
        text += f"; there {'is only' if len(names) == 1 else 'are'} {listed}"
    return UnknownNameError(text)


def near_match(name: str, known: Iterable[str]) -> str | None:
    """The known name that is most like `name`, whatever its case, if any is much like it."""
    wanted = name[:_LONGEST_SHOWN].strip().casefold()
    folded = {each.casefold(): each for each in sorted(known) if each != name}
    if wanted in folded:
        return folded[wanted]
    pairs = {wanted[i : i + 2] for i in range(len(wanted) - 1)}
    likeliest = heapq.nlargest(
        _MOST_COMPARED,
        folded,
        key=lambda each: (sum(pair in each for pair in pairs), -abs(len(each) - len(wanted))),
    )
    return next((folded[each] for each in difflib.get_close_matches(wanted, likeliest, 1)), None)


def first_fault(error: ValidationError) -> str:
    """One line on the first thing wrong with a document, such as `floors.0.name: ...`."""
    fault = error.errors(include_url=False, include_input=False)[0]
    where = ".".join(str(part) for part in fault["loc"])
    what = plainly(fault["msg"])
    return f"{where[:200]}: {what}" if where else what


def plainly(message: str) -> str:
    """One of pydantic's messages, less the words about parsing."""
    if message.startswith(_OUR_OWN):
        return message.removeprefix(_OUR_OWN)
    return re.sub(r",? (unable to parse|after validation).*", "", message)
