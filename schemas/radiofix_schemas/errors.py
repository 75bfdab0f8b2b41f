"""The error that every part raises for a person to read."""

import re

from pydantic import ValidationError

_OUR_OWN = "Value error, "


class RadiofixError(Exception):
    """An error that the user can fix. Its text says what is wrong, where, and what to do.

    `hint` holds advice that names commands or options, and is shown on the command line only.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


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
