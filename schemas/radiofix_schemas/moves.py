"""The rules for moves, which are increments: one that is lost or doubled falsifies the rest."""

from typing import Any

from radiofix_schemas.limits import MAX_SPEED

CLOCK_SLACK_SECONDS = 0.1  # so that two frames of the same `t` may still hold a stride

Numbering = tuple[str | int | None, int | None]
"""A frame's boot id and sequence number."""


def is_absurd(metres: Any, seconds: Any) -> Any:  # noqa: ANN401
    """Whether a move is faster than anything goes indoors. It takes numbers or arrays."""
    return metres > MAX_SPEED * (seconds + CLOCK_SLACK_SECONDS)


def is_next(last: Numbering, new: Numbering) -> bool:
    """Whether a frame's move starts at the last frame, as far as their numbers show."""
    return last[0] == new[0] and (last[1] is None or new[1] in (None, last[1] + 1))


def is_repeat(last: Numbering, new: Numbering) -> bool:
    """Whether a frame's numbers show that it is doubled, or has been overtaken."""
    if last[0] is None or last[1] is None or new[1] is None:
        return False
    return last[0] == new[0] and new[1] <= last[1]
