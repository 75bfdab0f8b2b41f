"""One spelling for a Bluetooth device's identity, whichever receiver heard it."""

import hashlib
import re
import struct
from collections.abc import Mapping
from uuid import UUID

from radiofix_schemas.names import BadNameError, spell_id
from radiofix_schemas.spreadsheet import is_rounded

APPLE = 0x004C
EDDYSTONE_SERVICE = "0000feaa-0000-1000-8000-00805f9b34fb"

_MANUFACTURER_RECORD, _SERVICE_RECORD = 0xFF, 0x16
_EDDYSTONE_SHORT_UUID = b"\xaa\xfe"
_IBEACON_DATA = struct.Struct(">2s16sHH")  # type and length, UUID, major, minor; most add more
_IBEACON_TYPE = b"\x02\x15"
_EDDYSTONE_UID_TYPE = b"\x00"

_BARE_KEY = re.compile(r"[0-9a-f]{32}")  # an irk: id, pasted without its prefix
_IBEACON = re.compile(
    r"ibeacon:((?:[0-9a-f]{4}-?){7}[0-9a-f]{4})[-:_]([0-9]{1,5})[-:_]([0-9]{1,5})"
)
# ESPresense prints the fifth byte of the namespace twice.
_ESPRESENSE_EDDYSTONE = re.compile(r"eddy:([0-9a-f]{10})(?:..)?([0-9a-f]{10})-([0-9a-f]{12})")
_ESPRESENSE_ADDRESS = re.compile(r"[a-z]+:([0-9a-f]{12})")  # such as known: or tile:

_ADDRESS = r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}"
_SPELT_ADDRESS = re.compile(_ADDRESS)
_PLAIN_ADDRESS = re.compile(rf"[0-9a-f]{{12}}|{_ADDRESS}", re.IGNORECASE | re.ASCII)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WELL_FORMED = re.compile(
    rf"{_ADDRESS}|irk-hash:[0-9a-f]{{24}}|eddystone:[0-9a-f]{{20}}-[0-9a-f]{{12}}"
    rf"|ibeacon:{_UUID}-(\d+)-(\d+)"
)
_MAX_MAJOR = 0xFFFF  # and minor
_NEARLY_AN_ADDRESS = (  # in each of its spellings; i, l and o are typed for 1 and 0
    r"(known:|tile:)?(\w{0,3}(:\w{0,3}){2,6}|(\w\w:){2}[\w:]{4,13}"
    r"|\w{1,3}([-_.:; ]+\w{1,3}){4,6}[-_.:;]?"
    r"|[0-9a-filo]{3,5}(\.[0-9a-filo]{3,5}){2}|(?=.*\d)[0-9a-filo]{10,13})"
)
# What a mistyped id looks like, and how to write it. Any other word may be a receiver's alias.
_MISTYPED = (
    (
        rf"ibeacon\W.*|{_UUID}.*|[0-9a-f]{{32}}\W.*",
        f"an iBeacon's id is ibeacon:UUID-MAJOR-MINOR, with numbers up to {_MAX_MAJOR}",
    ),
    (
        r"eddy(stone)?:.*|[0-9a-f]{20}([-:]?[0-9a-f]{12})?",
        "an Eddystone id is eddystone:NAMESPACE-INSTANCE, of 20 and 12 hex digits",
    ),
    (r"irk-hash:.*", "the hash of a key has 24 hex digits"),
    (rf".*[\s,;|/]{_ADDRESS}.*|{_ADDRESS}[\s,;|/].*", "give each address by itself"),
    (_NEARLY_AN_ADDRESS, "a MAC address is six pairs of the digits 0-9 and A-F"),
    (
        r"\W*|.*[^\w:.@-].*",
        "an id is a MAC address, an iBeacon, Eddystone or irk: id, or a one-word alias",
    ),
)
_MISTYPED_KEY = re.compile(r"irk[:= ].*|[0-9a-z+/]{22}==|[0-9a-fo]{30,34}")


def beacon_id(
    manufacturer_data: Mapping[int, bytes], service_data: Mapping[str, bytes]
) -> str | None:
    """The iBeacon or Eddystone-UID identity in an advertisement, if it has one."""
    apple = manufacturer_data.get(APPLE, b"")
    if len(apple) >= _IBEACON_DATA.size and apple.startswith(_IBEACON_TYPE):
        _, uuid, major, minor = _IBEACON_DATA.unpack_from(apple)
        return _ibeacon(UUID(bytes=uuid), major, minor)
    eddystone = service_data.get(EDDYSTONE_SERVICE, b"")
    if len(eddystone) >= 18 and eddystone.startswith(_EDDYSTONE_UID_TYPE):
        return _eddystone(eddystone[2:12].hex(), eddystone[12:18].hex())
    return None


def advertised_id(records: bytes) -> str | None:
    """The same from a raw advertisement: a run of records, each a length, a type and a value."""
    manufacturer_data, service_data, at = {}, {}, 0
    while at + 1 < len(records) and (length := records[at]):
        kind, value = records[at + 1], records[at + 2 : at + 1 + length]
        if kind == _MANUFACTURER_RECORD:
            manufacturer_data[int.from_bytes(value[:2], "little")] = value[2:]
        elif kind == _SERVICE_RECORD and value.startswith(_EDDYSTONE_SHORT_UUID):
            service_data[EDDYSTONE_SERVICE] = value[2:]
        at += 1 + length
    return beacon_id(manufacturer_data, service_data)


def device_id(text: str) -> str:
    """An id as a receiver or a person spells it, in the spelling that radiofix uses.

    An `irk:` id is the secret with which anyone could follow the phone, so it is hashed.
    """
    if _SPELT_ADDRESS.fullmatch(text):  # most of what receivers report
        return text
    if _PLAIN_ADDRESS.fullmatch(text):  # most of what gateways do
        return bytes.fromhex(text.replace(":", "")).hex(":")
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


def is_device_id(text: str) -> bool:
    """Whether this is a MAC address, or an iBeacon, Eddystone or `irk:` id, and so no alias."""
    return bool(_WELL_FORMED.fullmatch(device_id(text)))


def check_device_id(text: str) -> str:
    """`device_id` of what a person has typed, unless no receiver would ever report it."""
    typed, identity = text.strip().lower(), device_id(text)
    if _MISTYPED_KEY.fullmatch(typed) and not _BARE_KEY.fullmatch(typed.removeprefix("irk:")):
        raise BadNameError("an irk: id has 32 hex digits, as ESPresense shows it")  # keep it secret
    if found := _WELL_FORMED.fullmatch(identity):
        if all(int(number) <= _MAX_MAJOR for number in found.groups("0")):
            return identity
    elif is_rounded(typed):
        raise BadNameError(
            f"{text!r} is what a spreadsheet makes of an address with no letters. Type it again,"
            " with colons"
        )
    for pattern, advice in _MISTYPED:
        if re.fullmatch(pattern, identity):
            raise BadNameError(
                f"{text!r} looks mistyped: {advice}",
                hint="if a receiver reports it just so, pass --exact",
            )
    return identity


def _ibeacon(uuid: UUID, major: int, minor: int) -> str:
    return f"ibeacon:{uuid}-{major}-{minor}"


def _eddystone(namespace: str, instance: str) -> str:
    return f"eddystone:{namespace}-{instance}"
