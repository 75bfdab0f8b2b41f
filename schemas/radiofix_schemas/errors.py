"""The error that every part raises for a person to read."""

from pydantic import ValidationError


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
    what = fault["msg"].removeprefix("Value error, ")
    return f"{where[:200]}: {what}" if where else what
