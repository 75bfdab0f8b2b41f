"""The retained messages that make up each entity: its discovery config, then its values.

Topics and unique ids are made of stable ids, so an entity outlives a renaming.
"""

import json
from typing import Any

from radiofix_schemas.messages import State, Zone
from radiofix_schemas.topics import ROOT, discovery_id, discovery_node
from radiofix_store.history.records import ZoneKey

BIRTH_TOPIC = "homeassistant/status"
HOME, AWAY, UNKNOWN = "home", "not_home", "None"  # Home Assistant's own words
DEAF = "no receivers"
_IS_ONLINE = "{{ value if value == 'online' else 'offline' }}"
_IN_ZONES = "{{ {'in_zones': ['zone.home'] if value == 'home' else []} | tojson }}"

Retained = dict[str, str]
"""Payload by topic."""


def availability_topic(site: str) -> str:
    """Where the site's entities are declared online or offline."""
    return _value_topic(site, "availability")


def occupancy_filter(site: str) -> str:
    """Matches the configs of all the site's binary sensors, among them its zones'."""
    return _config_topic(site, "binary_sensor", "+")


def device_entities(site: str, device_id: str, state: State) -> Retained:
    """A room sensor, a presence sensor, and a tracker to attach to a person."""
    own, here = discovery_id(device_id), state.presence != "away"
    known = state.presence != "unknown"
    room, presence, attributes = (
        _value_topic(site, f"{part}/{own}") for part in ("room", "presence", "attributes")
    )
    details: dict[str, Any] = {"presence": state.presence}
    if here and known:
        details |= {"floor": state.floor, "x": state.x, "y": state.y, "radius95": state.radius95}
        details |= {"latitude": state.lat, "longitude": state.lon}
    device = {"identifiers": [f"{discovery_node(site)}_device_{own}"], "name": state.device}
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("sensor", "room"): {
            "name": "Room",
            "icon": "mdi:floor-plan",
            "state_topic": room,
            "json_attributes_topic": attributes,
        },
        ("binary_sensor", "presence"): {
            "name": "Presence",
            "device_class": "presence",
            "state_topic": presence,
            "payload_on": HOME,
            "payload_off": AWAY,
        },
        # A tracker of the default type, gps, would overrule a phone's own.
        ("device_tracker", "tracker"): {
            "name": None,
            "source_type": "bluetooth_le",
            "state_topic": presence,
            # Zones count a person by this attribute, and not by the state.
            "json_attributes_topic": presence,
            "json_attributes_template": _IN_ZONES,
        },
    }
    return {
        **{
            _config_topic(site, kind, f"{own}_{part}"): _config(site, f"{own}_{part}", device, rest)
            for (kind, part), rest in entities.items()
        },
        room: ((known and state.room) or UNKNOWN) if here else AWAY,
        presence: (HOME if known else UNKNOWN) if here else AWAY,
        attributes: json.dumps({key: value for key, value in details.items() if value is not None}),
    }


def device_topics(site: str, device: str) -> list[str]:
    """Every retained topic of a device's entities, by its id. Empty payloads there remove them."""
    nothing = State(device=device, rev=0, presence="away", t=0, seen=0, valid_until=0)
    return list(device_entities(site, device, nothing))


def zone_entity(
    site: str, ids: ZoneKey, zone: Zone, people: list[str], *, is_room: bool
) -> Retained:
    """An occupancy sensor that names the people in a zone. A room's lands in its area."""
    object_id = f"{discovery_id(ids[0] or '')}__{discovery_id(ids[1])}_occupancy"
    config, occupied, attributes = zone_topics(site, object_id)
    name = f"{zone.name} (floor {zone.floor})" if zone.floor else zone.name
    device = {"identifiers": [f"{discovery_node(site)}_zone_{object_id}"], "name": name}
    entity = {
        "name": "Occupancy",
        "default_entity_id": f"binary_sensor.{name} occupancy",  # or it has the area's name twice
        "device_class": "occupancy",
        "state_topic": occupied,
        "json_attributes_topic": attributes,
    }
    area = {"suggested_area": zone.name} if is_room else {}
    return {
        config: _config(site, object_id, device | area, entity),
        attributes: json.dumps({"count": len(people), "occupants": people}),
        occupied: "ON" if people else "OFF",
    }


def zone_topics(site: str, object_id: str) -> list[str]:
    """The retained topics of a zone's sensor, or none if the id is another entity's."""
    if not object_id.endswith("_occupancy"):
        return []
    return [
        _config_topic(site, "binary_sensor", object_id),
        _value_topic(site, f"zone/{object_id}"),
        _value_topic(site, f"count/{object_id}"),
    ]


def _config(site: str, object_id: str, device: dict[str, Any], entity: dict[str, Any]) -> str:
    shared = {
        "unique_id": f"{discovery_node(site)}__{object_id}",
        # A power cut can leave "online" retained. So each time that Home Assistant connects, the
        # entities are unavailable until a worker answers.
        "availability_mode": "latest",
        "availability": [
            {"topic": availability_topic(site), "value_template": _IS_ONLINE},
            {"topic": BIRTH_TOPIC, "value_template": "offline"},
        ],
        "device": device | {"manufacturer": "radiofix"},
    }
    return json.dumps(entity | shared)


def _config_topic(site: str, component: str, object_id: str) -> str:
    return f"homeassistant/{component}/{discovery_node(site)}/{object_id}/config"


def _value_topic(site: str, rest: str) -> str:
    return f"{ROOT}/{site}/home-assistant/{rest}"
