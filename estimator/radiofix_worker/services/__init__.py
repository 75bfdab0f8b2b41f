"""Work that goes on beside the batches."""

from radiofix_schemas.topics import topic
from radiofix_worker.services.base import Sink
from radiofix_worker.services.home_assistant.sink import HomeAssistant

SINKS: dict[str, type[Sink]] = {"home-assistant": HomeAssistant}


def retained_topics(site: str, device: str) -> list[str]:
    """Every topic on which something is retained about a device."""
    of_sinks = (each for sink in SINKS.values() for each in sink.retained_topics(site, device))
    return [topic(site, "status/agent", device), topic(site, "state", device), *of_sinks]
