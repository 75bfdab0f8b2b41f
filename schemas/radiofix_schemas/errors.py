"""The error that every part raises for a person to read."""


class RadiofixError(Exception):
    """A fault that the user can mend. Its text says what is wrong, where, and what to do."""
