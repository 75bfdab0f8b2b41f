"""A site's findings as a sensor of Home Assistant, which is on while something needs attention."""

import json
from collections.abc import Sequence

from radiofix_broker.mqtt import Message
from radiofix_schemas.topics import ROOT, discovery_node
from radiofix_site.health.findings import Finding

# It has no availability topic, as the other entities are unavailable just when it has most to say.
EXPIRY_SECONDS = 300
_MOST_FINDINGS = 25  # Home Assistant records no attributes over 16 kB


def config(site: str) -> Message:
    """Its discovery message."""
    node = discovery_node(site)
    name = "radiofix" if site == "default" else f"radiofix {site}"
    entity = {
        "name": "Health",
        "unique_id": f"{node}__health",
        "device_class": "problem",
        "state_topic": _topic(site),
        "value_template": "{{ 'ON' if value_json.faults or value_json.warnings else 'OFF' }}",
        "json_attributes_topic": _topic(site),
        "expire_after": EXPIRY_SECONDS,
        "device": {"identifiers": [node], "name": name, "manufacturer": "radiofix"},
    }
    topic = f"homeassistant/binary_sensor/{node}/health/config"
    return Message(topic, json.dumps(entity).encode(), 1, retain=True)


def state(site: str, found: Sequence[Finding]) -> Message:
    """It is not retained, since it may name a device that is then forgotten."""
    values = {
        "faults": sum(one.severity == "fault" for one in found),
        "warnings": sum(one.severity == "warning" for one in found),
        "findings": [one._asdict() | {"severity": one.severity} for one in found[:_MOST_FINDINGS]],
    }
    return Message(_topic(site), json.dumps(values).encode())


def _topic(site: str) -> str:
    return f"{ROOT}/{site}/home-assistant/health"
