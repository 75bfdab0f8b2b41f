"""One spelling for a Bluetooth device's identity, whichever receiver heard it."""

import hashlib
import re
import struct
from collections.abc import Mapping
from uuid import UUID

from radiofix_schemas.names import spell_id

APPLE = 0x004C
EDDYSTONE_SERVICE = "0000feaa-0000-1000-8000-00805f9b34fb"

_IBEACON_DATA = struct.Struct(">2s16sHHb")  # type and length, UUID, major, minor, power
_IBEACON_TYPE = b"\x02\x15"
_EDDYSTONE_UID_TYPE = b"\x00"

_BARE_KEY = re.compile(r"[0-9a-f]{32}")  # an irk: id, pasted without its prefix
_IBEACON = re.compile(
    r"ibeacon:((?:[0-9a-f]{4}-?){7}[0-9a-f]{4})[-:_]([0-9]{1,5})[-:_]([0-9]{1,5})"
)
# ESPresense prints the fifth byte of the namespace twice.
_ESPRESENSE_EDDYSTONE = re.compile(r"eddy:([0-9a-f]{10})(?:..)?([0-9a-f]{10})-([0-9a-f]{12})")
_ESPRESENSE_ADDRESS = re.compile(r"[a-z]+:([0-9a-f]{12})")  # such as known: or tile:


def beacon_id(
    manufacturer_data: Mapping[int, bytes], service_data: Mapping[str, bytes]
) -> str | None:
    """The iBeacon or Eddystone-UID identity in an advertisement, if it has one."""
    apple = manufacturer_data.get(APPLE, b"")
    if len(apple) == _IBEACON_DATA.size and apple.startswith(_IBEACON_TYPE):
        _, uuid, major, minor, _ = _IBEACON_DATA.unpack(apple)
        return _ibeacon(UUID(bytes=uuid), major, minor)
    eddystone = service_data.get(EDDYSTONE_SERVICE, b"")
    if len(eddystone) >= 18 and eddystone.startswith(_EDDYSTONE_UID_TYPE):
        return _eddystone(eddystone[2:12].hex(), eddystone[12:18].hex())
    return None


def device_id(text: str) -> str:
    """An id as a receiver or a person spells it, in the spelling that radiofix uses.

    An `irk:` id is the secret with which anyone could follow the phone, so it is hashed.
    """
    text = text.strip().lower()
    if _BARE_KEY.fullmatch(text):
        text = f"irk:{text}"
    if text.startswith("irk:"):
        return f"irk-hash:{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:24]}"
    if found := _IBEACON.fullmatch(text):
        return _ibeacon(UUID(found[1]), int(found[2]), int(found[3]))
    if found := _ESPRESENSE_EDDYSTONE.fullmatch(text):
        return _eddystone(found[1] + found[2], found[3])
    found = _ESPRESENSE_ADDRESS.fullmatch(text)
    return spell_id(found[1] if found else text)


def _ibeacon(uuid: UUID, major: int, minor: int) -> str:
    return f"ibeacon:{uuid}-{major}-{minor}"


def _eddystone(namespace: str, instance: str) -> str:
    return f"eddystone:{namespace}-{instance}"
