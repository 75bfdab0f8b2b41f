"""The messages of ESPresense, and of OpenMQTTGateway and Theengs, which share theirs."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from radiofix_schemas.identities import device_id
from radiofix_schemas.limits import MAX_LEVEL, MAX_NAME_LENGTH, MIN_LEVEL, NO_RSSI
from radiofix_schemas.names import check_name

FILTERS = (
    "espresense/devices/+/+",
    "espresense/rooms/+/status",
    "home/+/BTtoMQTT/#",
    "home/+/LWT",
)
MAX_PAYLOAD_BYTES = 8192  # real ones hold a few hundred
_SHARED_WILL = "home/TheengsGateway/LWT"  # by default of every Theengs gateway, whatever its name


class Reading(NamedTuple):
    """A receiver heard a device."""

    receiver: str
    device: str
    rssi: float  # dBm
    address: str | None = None  # if it has another id too, since it may be enrolled by either


class Liveness(NamedTuple):
    """A receiver came or went."""

    receiver: str
    online: bool


class _Espresense(BaseModel):
    id: str | None = None
    mac: str | None = None
    rssi: float
    adjustment: float = Field(0, alias="rxAdj")  # already taken off rssi


class _Theengs(BaseModel):
    id: str
    rssi: float
    uuid: str | None = None
    major: int | None = None
    minor: int | None = None


def translate(topic: str, payload: bytes) -> Reading | Liveness | None:
    """What a message says, or None for the many that carry no usable RSSI.

    It never raises, as an error's text could show an `irk:` secret.
    """
    if len(payload) > MAX_PAYLOAD_BYTES or topic == _SHARED_WILL:
        return None
    try:
        match topic.split("/"):
            case ["espresense", "devices", device, receiver]:
                report = _Espresense.model_validate_json(payload)
                rssi = report.rssi + report.adjustment
                return _reading(receiver, report.id or device, rssi, report.mac)
            case ["home", receiver, "BTtoMQTT", *_]:
                advert = _Theengs.model_validate_json(payload)
                beacon = f"ibeacon:{advert.uuid}-{advert.major}-{advert.minor}"
                is_beacon = None not in (advert.uuid, advert.major, advert.minor)
                return _reading(
                    receiver, beacon if is_beacon else advert.id, advert.rssi, advert.id
                )
            case ["espresense", "rooms", receiver, "status"] | ["home", receiver, "LWT"]:
                return Liveness(check_name(receiver), online=payload.lower() == b"online")
    except ValueError:
        return None
    return None


def room_of(topic: str) -> str | None:
    """The room of the ESPresense node that a topic is of: `Living room` for `living_room`."""
    match topic.split("/"):
        case ["espresense", "devices", _, name] | ["espresense", "rooms", name, "status"]:
            return " ".join(name.replace("_", " ").split()).capitalize()[:MAX_NAME_LENGTH] or None
    return None


def _reading(receiver: str, device: str, rssi: float, address: str | None) -> Reading | None:
    if rssi in NO_RSSI or not MIN_LEVEL <= rssi <= MAX_LEVEL:
        return None
    identity = device_id(device)
    # A phone's address changes, and must not be tied to the hash of its key.
    if (
        address
        and not identity.startswith("irk-hash:")
        and (other := device_id(address)) != identity
    ):
        return Reading(check_name(receiver), identity, rssi, other)
    return Reading(check_name(receiver), identity, rssi)
