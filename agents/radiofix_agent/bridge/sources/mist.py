"""Juniper Mist's webhooks of raw RSSI, for Bluetooth and for Wi-Fi."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from radiofix_agent.bridge.report import (
    FAULTS,
    Report,
    Sighting,
    Source,
    beacon_in,
    ibeacon,
    json_of,
    receiver_name,
    unix_time,
)
from radiofix_schemas.messages import MapPosition

_BLUETOOTH = ("asset-raw-rssi", "discovered-raw-rssi")
_WIFI = ("wifi-conn-raw", "wifi-unconn-raw")


def _read(_levels: Sequence[str], payload: bytes, report: Report) -> None:
    message = json_of(payload)
    by_beam: dict[str, Report] = defaultdict(Report)

    def read_bluetooth(event: dict[str, Any]) -> None:
        beacon = ibeacon(*map(event.get, ("ibeacon_uuid", "ibeacon_major", "ibeacon_minor")))
        beacon = beacon or next(filter(None, _eddystones(event.get("service_packets"))), None)
        access_point, t = event["device_id"][-12:], unix_time(event.get("timestamp"))
        by_beam[str(event.get("beam"))].see(access_point, event["mac"], event["rssi"], beacon, t)
        _read_position(access_point, event, report)

    def read_wifi(event: dict[str, Any]) -> None:
        for packet in event.get("packets") or ():
            report.see(event["ap_id"], event["client_id"], packet["rssi"], None)
            _read_position(event["ap_id"], event, report)

    if message["topic"] in _BLUETOOTH:
        report.each(message["events"], read_bluetooth)
        report.sightings = _strongest([beam.sightings for beam in by_beam.values()])
    elif message["topic"] in _WIFI:
        report.each(message["events"], read_wifi)


def _read_position(access_point: str, event: dict[str, Any], report: Report) -> None:
    """`ap_loc` comes about once a minute. It is taken as metres right and down on the map."""
    if at := event.get("ap_loc"):
        with suppress(*FAULTS):  # the sighting is good without it
            on = event.get("map_id") or event["mapid"]  # the Wi-Fi examples spell it so
            position = MapPosition(map=on, x=round(at[0], 2), y=-round(at[1], 2))
            report.positions[receiver_name(access_point)] = position


def _eddystones(packets: list[dict[str, Any]] | None) -> Iterator[str | None]:
    for packet in packets or ():
        uuid, data = str(packet.get("service_uuid")).lower(), packet.get("service_data") or ""
        if uuid.removeprefix("0x").removeprefix("0000").startswith("feaa"):
            yield beacon_in(f"{len(data) // 2 + 3:02x}16aafe{data}")


def _strongest(beams: Sequence[Sequence[Sighting]]) -> list[Sighting]:
    """An access point has directional antennas. In each second, that with the best mean counts."""
    best: dict[tuple[object, ...], tuple[float, list[Sighting]]] = {}
    for beam in beams:
        by_second = defaultdict(list)
        for one in beam:
            by_second[one.receiver, one.device, one.t and int(one.t)].append(one)
        for key, own in by_second.items():
            mean = fmean(one.rssi for one in own if one.rssi is not None)
            if key not in best or mean > best[key][0]:
                best[key] = mean, own
    return [one for _, own in best.values() for one in own]


SOURCE = Source("mist", _read, right_clock=True)
