"""The devices that Home Assistant's integration asks to have tracked."""

from pydantic import ValidationError

from radiofix_schemas.errors import first_fault
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.messages import Enrolment

MAX_SOURCES = 20


class Enrolments:
    """The main loop notes each source's latest list, and housekeeping takes them."""

    def __init__(self) -> None:
        self._latest: dict[str, Enrolment] = {}

    def note(self, source: str, payload: bytes) -> str | None:
        """Keep a list, or say why not."""
        if len(payload) > MAX_FRAME_BYTES or len(self._latest) >= MAX_SOURCES:
            return "it is too large, or there are too many sources"
        try:
            self._latest[source] = Enrolment.model_validate_json(payload)
        except ValidationError as error:
            return first_fault(error)
        return None

    def take(self) -> dict[str, Enrolment]:
        """Those that came since the last call, by source."""
        taken, self._latest = self._latest, {}
        return taken.copy()
