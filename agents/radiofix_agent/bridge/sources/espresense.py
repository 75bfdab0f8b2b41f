"""ESPresense: a message for each device that a node hears, a last will, and devices' aliases.

Its `distance` is worked out from the RSSI, so it is no range.
"""

from collections.abc import Sequence

from radiofix_agent.bridge.report import Report, Sign, Source, battery_of, json_of, receiver_name
from radiofix_schemas.identities import device_id
from radiofix_schemas.limits import MAX_NAME_LENGTH


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    if levels[1] == "rooms":
        online = payload.lower() == b"online"
        report.signs.append(
            Sign(receiver_name(levels[2]), online, has_will=True, room=_room(levels[2]))
        )
    elif "rssi" in (message := json_of(payload)):
        _, _, device, node = levels
        rssi = message["rssi"] + message.get("rxAdj", 0)  # which the node has taken off
        identity = device_id(message.get("id") or device)
        battery = battery_of(message.get("batt"), message.get("mV"))
        report.see(node, message.get("mac") or identity, rssi, identity, battery=battery)
        report.signs.append(Sign(receiver_name(node), room=_room(node)))


def _read_settings(levels: Sequence[str], payload: bytes, report: Report) -> None:
    alias = json_of(payload).get("id") if payload else None
    report.aliases[device_id(levels[2])] = device_id(alias) if alias else None


def _room(node: str) -> str | None:
    """`Living room` for `living_room`."""
    return " ".join(node.replace("_", " ").split()).capitalize()[:MAX_NAME_LENGTH] or None


SOURCE = Source("espresense", _read, ("espresense/devices/+/+", "espresense/rooms/+/status"))
SETTINGS = Source(
    "espresense", _read_settings, ("espresense/settings/+/config",), optional=True, clears=True
)
