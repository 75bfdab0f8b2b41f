"""What has become of each device's latest scan, from one pass over the devices' states."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct, json

from radiofix_estimator.model import Model
from radiofix_schemas.frames import Kind
from radiofix_store import DeviceState, Store

PROBE = "radiofix-doctor"  # the device as which `doctor` sends its empty scan
SENDING_SECONDS = 120.0  # since its last scan, for which a device counts as sending

Miss = Literal["empty", "unknown", "outside", "faint"]
"""A scan heard nothing, or nothing that the model knows; fitted nowhere; or was too faint."""


class _Answer(Struct):
    """As much of a location as tells why it placed nothing."""

    x: float | None = None
    room: str | None = None
    outside: bool = False
    model: str | None = None
    age: float | None = None


_read_answer = json.Decoder(_Answer).decode


@dataclass
class OfKind:
    """The devices that scan, or the tags."""

    present: int = 0
    proven: bool = False  # the active model has placed one of them
    missed: dict[Miss, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Those that are sending, and yet are not present."""
    last_placed: dict[str, float] = field(default_factory=dict)
    """When each of those was last in the site, in Unix seconds; 0 for never."""


@dataclass
class Census:
    """Every device that has a state."""

    heard: dict[str, float]  # when each last was, in Unix seconds
    kinds: dict[Kind, OfKind]


def take_census(store: Store, models: Mapping[Kind, Model], now: float) -> Census:
    """It reads every state once, and only the locations of those that are missed."""
    census = Census({}, {"scan": OfKind(), "heard": OfKind()})
    faint = store.site_settings.get().faint_dbm
    for device, state in store.tracks.all():
        if device == PROBE:
            continue
        place, window = state.presence, state.window
        heard = max(state.ordering.last_received_at, window.closes_at) + state.wall_offset
        census.heard[device] = heard
        is_tag = window.closes_at >= state.ordering.last_received_at - SENDING_SECONDS
        kind: Kind = "heard" if is_tag else "scan"
        if not (model := models.get(kind)):
            continue
        own = census.kinds[kind]
        if place.last_fix_at and not own.proven:
            own.proven = model.id.encode() in (state.last_fix or state.location)
        if place.status == "present":
            own.present += 1
        elif now - heard < SENDING_SECONDS and (miss := _miss(state, kind, faint)):
            own.missed[miss].append(device)
            own.last_placed[device] = place.last_fix_at and place.last_fix_at + state.wall_offset
    return census


def _miss(state: DeviceState, kind: Kind, faint: float) -> Miss | None:
    """None if its last scan placed it, or was not a live one for a model to judge."""
    if not state.location or (state.presence.last_fix_at and not state.last_fix):
        return None
    answer = _read_answer(state.location)
    if not answer.model or answer.age is not None:
        return None
    if not answer.outside:
        return "empty" if kind == "scan" else None
    levels = (rssi for rssi, _, _ in state.window.held_rssi.values())
    if kind == "heard" and not state.window.ranged and all(rssi <= faint for rssi in levels):
        return "faint"
    return "unknown" if answer.x is None and answer.room is None else "outside"
