"""What to attach to a report of a fault: no key, address, name of a device, or whereabouts."""

from typing import Any

from homeassistant.components import bluetooth
from homeassistant.components.diagnostics import REDACTED
from homeassistant.core import HomeAssistant

from .hub import Entry
from .identities import is_beacon, private_keys
from .scanners import area_of
from .site import presence


async def async_get_config_entry_diagnostics(hass: HomeAssistant, entry: Entry) -> dict[str, Any]:
    """Each field is chosen, so that nothing new can slip in."""
    hub = entry.runtime_data
    site = hub.site
    return {
        "broker_connected": hub.link.connected,
        "seconds_since_worker": round(site.silence),
        "private_keys": len(private_keys(hass)),
        "scanners": [
            {
                "source": REDACTED,
                "type": type(one).__name__,
                "has_area": bool(area_of(hass, one.source)),
                "scanning": one.scanning,
                "seconds_since_packet": round(one.time_since_last_detection()),
            }
            for one in bluetooth.async_current_scanners(hass)
        ],
        "devices": [
            {"id": REDACTED, "known_by": _sort_of(one["id"]), "kind": one["kind"]}
            for one in hub.devices
        ],
        "things": [
            {
                "kind": thing["kind"],
                "presence": presence(thing),
                "has_room": bool(thing.get("room")),
                "lapsed": key in site.lapsed,
            }
            for key, thing in site.things.items()
        ],
        "findings": [one["code"] for one in hub.health.findings],
    }


def _sort_of(identity: str) -> str:
    if is_beacon(identity):
        return identity.partition(":")[0]
    return "key" if identity.startswith("irk-hash:") else "address"
