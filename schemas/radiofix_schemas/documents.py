"""JSON Schema and AsyncAPI, generated from the models: `python -m radiofix_schemas.documents`."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from radiofix_schemas import topics
from radiofix_schemas.frames import Ack, FixFrame, Frame, HeardFrame, ScanFrame, SurveyFrame
from radiofix_schemas.messages import Alert, Enrolment, Event, Location, State, Status
from radiofix_schemas.prior import Prior
from radiofix_schemas.rules import RuleFile
from radiofix_schemas.site import SiteFile

FOLDER = Path(__file__).with_name("generated")

Json = dict[str, Any]


class _Channel(NamedTuple):
    payload: type[BaseModel]
    action: str  # what a worker does on it
    about: str
    retain: bool = False


CHANNELS: dict[topics.Channel, _Channel] = {
    "scan": _Channel(ScanFrame, "receive", "A device's scan."),
    "heard": _Channel(HeardFrame, "receive", "The devices that a fixed receiver has heard."),
    "merged": _Channel(ScanFrame, "send", "An enrolled device's RSSI at every receiver."),
    "survey": _Channel(SurveyFrame, "receive", "A scan with its place."),
    "ack": _Channel(Ack, "send", "A survey scan was stored, or refused."),
    "fix": _Channel(FixFrame, "receive", "A fix that a device chose to share."),
    "enrol": _Channel(Enrolment, "receive", "The devices that Home Assistant wants tracked."),
    "location": _Channel(Location, "send", "The answer to each scan."),
    "state": _Channel(State, "send", "A device's presence and last position.", retain=True),
    "event": _Channel(Event, "send", "A change of zone or presence."),
    "alert": _Channel(Alert, "send", "A rule has fired or cleared."),
    "status/agent": _Channel(Status, "", "An agent's liveness.", retain=True),
    "status/receiver": _Channel(Status, "receive", "A receiver's liveness.", retain=True),
    "status/bridge": _Channel(Status, "", "A bridge's liveness.", retain=True),
    "status/worker": _Channel(Status, "send", "A worker's liveness.", retain=True),
}
_PAYLOADS = list(dict.fromkeys(channel.payload for channel in CHANNELS.values()))


def documents() -> dict[str, str]:
    """The text of each generated file, by its name."""
    found = {"asyncapi.json": _asyncapi()}
    models: list[type[BaseModel]] = [*_PAYLOADS, SiteFile, Prior, RuleFile]
    for model in models:
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        found[f"{model.__name__}.schema.json"] = dialect | _versioned(model.model_json_schema())
    return {name: json.dumps(document, indent=2) + "\n" for name, document in found.items()}


def _versioned(schema: Json) -> Json:
    """`v` has a default for our own writers, but every payload must hold it."""
    if "v" not in schema.get("properties", ()):
        return schema
    return schema | {"required": ["v", *schema.get("required", ())]}


def _asyncapi() -> Json:
    _, schemas = models_json_schema(
        [(model, "validation") for model in _PAYLOADS], ref_template="#/components/schemas/{model}"
    )
    names = {name: name.replace("/", "_") for name in CHANNELS}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "radiofix",
            "version": "1",
            "description": "The MQTT topics of a site. The operations are those of a worker.",
        },
        "channels": {names[name]: _channel(name, channel) for name, channel in CHANNELS.items()},
        "operations": {
            names[name]: {
                "action": channel.action,
                "channel": {"$ref": f"#/channels/{names[name]}"},
                "bindings": {"mqtt": {"retain": channel.retain}},
            }
            for name, channel in CHANNELS.items()
            if channel.action
        },
        "components": {"schemas": {k: _versioned(v) for k, v in schemas["$defs"].items()}},
    }


def _channel(name: topics.Channel, channel: _Channel) -> Json:
    model = channel.payload.__name__
    forms = {model: "json"}
    if issubclass(channel.payload, Frame):
        forms = {model: "vnd.msgpack"} | ({} if name == "merged" else {f"{model}AsJson": "json"})
    return {
        "address": topics.topic("{site}", name, "{name}"),
        "description": channel.about,
        "parameters": {
            "site": {"description": "The site.", "default": "default"},
            "name": {"description": "The device, receiver, bridge, worker or rule."},
        },
        "messages": {
            message: {
                "contentType": f"application/{form}",
                "payload": {"$ref": f"#/components/schemas/{model}"},
            }
            for message, form in forms.items()
        },
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in documents().items():
        (FOLDER / file_name).write_text(text, "utf-8")
