"""A site's findings, for its health sensor and the integration's repairs."""

import json
from collections.abc import Sequence

from radiofix_broker.mqtt import Message
from radiofix_site.health.findings import Finding
from radiofix_worker.services.home_assistant.entities import value_topic

_MOST_FINDINGS = 25  # Home Assistant records no attributes over 16 kB


def health_message(site: str, found: Sequence[Finding]) -> Message:
    """It is not retained, since it may name a device that is then forgotten."""
    values = {
        "faults": sum(one.severity == "fault" for one in found),
        "warnings": sum(one.severity == "warning" for one in found),
        "findings": [one._asdict() | {"severity": one.severity} for one in found[:_MOST_FINDINGS]],
    }
    return Message(value_topic(site, "health"), json.dumps(values).encode())
