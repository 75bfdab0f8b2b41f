"""OpenMQTTGateway and Theengs Gateway, which share a format."""

from collections.abc import Sequence

from radiofix_agent.bridge.report import (
    Report,
    Sign,
    Source,
    battery_of,
    ibeacon,
    json_of,
    receiver_name,
)

_SHARED_WILL = "TheengsGateway"  # by default that of every Theengs gateway, whatever its name
_TAG_LEVELS = 4  # as in home/<gateway>/BTtoMQTT/<tag>


def _read(levels: Sequence[str], payload: bytes, report: Report) -> None:
    gateway = receiver_name(levels[1])
    if levels[2] == "LWT":
        if gateway != _SHARED_WILL:
            report.shared_wills.append(Sign(gateway, payload.lower() == b"online", has_will=True))
        return
    report.receivers.add(gateway)  # even by its Bluetooth settings, which it sends unasked
    if len(levels) > _TAG_LEVELS and not payload.startswith(b"{"):
        return  # OpenMQTTGateway can repeat each field on a topic of its own
    if "rssi" in (message := json_of(payload)):
        beacon = ibeacon(*map(message.get, ("uuid", "major", "minor")))
        battery = battery_of(message.get("batt"))  # `volt` may be what a meter has measured
        report.see(gateway, message["id"], message["rssi"], beacon, battery=battery)
        report.signs.append(Sign(gateway))


SOURCE = Source("theengs", _read, ("home/+/BTtoMQTT/#", "home/+/LWT"))
