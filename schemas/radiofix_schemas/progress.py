"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the current stage and the fraction of it that is done. It may raise, to cancel."""

SAVING = "Saving"
"""The stage to report before storing anything. It is the last point at which to cancel."""


def no_progress(_stage: str, _done: float) -> None:
    """The Progress that reports to nobody."""
