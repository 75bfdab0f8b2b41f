"""The retained messages that make up each entity: its discovery config, then its values.

Topics and unique ids are made of stable ids, so an entity outlives a renaming. The integration's
entities have the same ids, and so take these over.
"""

import json
from typing import Any

from radiofix_schemas.messages import State, Zone
from radiofix_schemas.topics import ROOT, discovery_id, discovery_node
from radiofix_store.history.records import ZoneKey
from radiofix_worker.services.home_assistant.site_state import Area

BIRTH_TOPIC = "homeassistant/status"
HOME, AWAY, UNKNOWN = "home", "not_home", "None"  # Home Assistant's own words
DEAF = "no receivers"
_HEALTH_EXPIRY_SECONDS = 300
_IS_ONLINE = "{{ value if value == 'online' else 'offline' }}"
_IN_ZONES = "{{ {'in_zones': ['zone.home'] if value == 'home' else []} | tojson }}"

Retained = dict[str, str]
"""Payload by topic."""


def availability_topic(site: str) -> str:
    """Where the site's entities are declared online or offline."""
    return value_topic(site, "availability")


def value_topic(site: str, rest: str) -> str:
    """One of the site's topics that are for Home Assistant alone."""
    return f"{ROOT}/{site}/home-assistant/{rest}"


def config_filter(site: str) -> str:
    """Matches the configs of all the site's entities."""
    return _config_topic(site, "+", "+")


def unique_id(site: str, object_id: str) -> str:
    """That of an entity."""
    return f"{discovery_node(site)}__{object_id}"


def device_identifier(site: str, device_id: str) -> str:
    """That of a device in Home Assistant's registry."""
    return f"{discovery_node(site)}_device_{discovery_id(device_id)}"


def zone_identifier(site: str, ids: ZoneKey) -> str:
    """Likewise, for the device that holds a zone's sensor."""
    return f"{discovery_node(site)}_zone_{zone_object_id(ids)}"


def zone_object_id(ids: ZoneKey) -> str:
    """That of a zone's sensor."""
    return f"{discovery_id(ids[0] or '')}__{discovery_id(ids[1])}_occupancy"


def title(site: str) -> str:
    """The name of the device that holds the site's health."""
    return "radiofix" if site == "default" else f"radiofix {site}"


def zone_title(zone: Zone) -> str:
    """The name of the device that holds a zone's sensor."""
    return f"{zone.name} (floor {zone.floor})" if zone.floor else zone.name


def attributes(state: State) -> dict[str, Any]:
    """Those of a device's room sensor."""
    details: dict[str, Any] = {"presence": state.presence}
    if state.presence in ("present", "stale"):
        details |= {"floor": state.floor, "x": state.x, "y": state.y, "radius95": state.radius95}
        details |= {"latitude": state.lat, "longitude": state.lon}
    return {key: value for key, value in details.items() if value is not None}


def health_entity(site: str) -> Retained:
    """It has no availability topic, as the others are unavailable just when it has most to say."""
    node = discovery_node(site)
    entity = {
        "name": "Health",
        "unique_id": unique_id(site, "health"),
        "device_class": "problem",
        "state_topic": value_topic(site, "health"),
        "value_template": "{{ 'ON' if value_json.faults or value_json.warnings else 'OFF' }}",
        "json_attributes_topic": value_topic(site, "health"),
        "expire_after": _HEALTH_EXPIRY_SECONDS,
        "device": {"identifiers": [node], "name": title(site), "manufacturer": "radiofix"},
    }
    return {_config_topic(site, "binary_sensor", "health"): json.dumps(entity)}


def device_entities(site: str, device_id: str, state: State) -> Retained:
    """A room sensor, a presence sensor, and a tracker to attach to a person."""
    own, here = discovery_id(device_id), state.presence != "away"
    known = state.presence != "unknown"
    room, presence, details = (
        value_topic(site, f"{part}/{own}") for part in ("room", "presence", "attributes")
    )
    device = {"identifiers": [device_identifier(site, device_id)], "name": state.device}
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("sensor", "room"): {
            "name": "Room",
            "icon": "mdi:floor-plan",
            "state_topic": room,
            "json_attributes_topic": details,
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
        details: json.dumps(attributes(state)),
    }


def device_topics(site: str, device: str) -> list[str]:
    """Every retained topic of a device's entities, by its id. Empty payloads there remove them."""
    nothing = State(device=device, rev=0, presence="away", t=0, seen=0, valid_until=0)
    return list(device_entities(site, device, nothing))


def zone_entity(site: str, ids: ZoneKey, area: Area, people: list[str]) -> Retained:
    """An occupancy sensor that names the people in a zone. A room's lands in its area."""
    object_id, name = zone_object_id(ids), zone_title(area.zone)
    config, occupied, details = zone_topics(site, object_id)
    device = {"identifiers": [zone_identifier(site, ids)], "name": name}
    entity = {
        "name": "Occupancy",
        "default_entity_id": f"binary_sensor.{name} occupancy",  # or it has the area's name twice
        "device_class": "occupancy",
        "state_topic": occupied,
        "json_attributes_topic": details,
    }
    suggested = {"suggested_area": area.zone.name} if area.is_room else {}
    return {
        config: _config(site, object_id, device | suggested, entity),
        details: json.dumps({"count": len(people), "occupants": people}),
        occupied: "ON" if people else "OFF",
    }


def zone_topics(site: str, object_id: str) -> list[str]:
    """The retained topics of a zone's sensor, or none if the id is another entity's."""
    if not object_id.endswith("_occupancy"):
        return []
    return [
        _config_topic(site, "binary_sensor", object_id),
        value_topic(site, f"zone/{object_id}"),
        value_topic(site, f"count/{object_id}"),
    ]


def _config(site: str, object_id: str, device: dict[str, Any], entity: dict[str, Any]) -> str:
    shared = {
        "unique_id": unique_id(site, object_id),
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
