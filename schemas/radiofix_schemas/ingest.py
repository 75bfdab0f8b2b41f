"""What the HTTP endpoint for sightings and phones takes and answers."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

MAX_MESSAGE_BYTES = 2 * 1024 * 1024
MAX_ENTRIES = 10_000  # in one message; a busy gateway hears a few hundred packets a second

HttpSource = Literal["sightings", "mist", "sensor-logger"]
USE_OF_TOKEN: dict[HttpSource, str] = {
    "sightings": "Send the header Authorization: Bearer TOKEN.",
    "mist": "Enter the token as the webhook's secret.",
    "sensor-logger": "End the push URL with ?token=TOKEN.",
}


class Receipt(BaseModel):
    """What became of a message."""

    taken: int = Field(description="Sightings or readings that were passed on")
    old: int = Field(description="Of those, how many go to history alone")
    skipped: dict[str, int] = Field(description="How many could not be read, by cause")


Ingest = Callable[[HttpSource, str, bytes], Receipt]
"""Passes on a body in some format, from the holder of the token with a name."""
