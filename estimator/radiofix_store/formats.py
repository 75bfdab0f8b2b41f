"""The store's formats: their versions, and the packing of a device's state.

That state's keys are in device_state.py, Redis's key names in redis/keys.py, SQLite's tables in
sqlite/file.py, and history's forms in history/records.py, blocks.py, segments.py and
sql_tables.py.
"""

import random

import msgpack
import msgspec

from radiofix_schemas.versions import NewerFormatError, upgrade
from radiofix_store import migrations
from radiofix_store.backends.base import STAMP_BYTES
from radiofix_store.device_state import DeviceState
from radiofix_store.packing import pack

STORE_VERSION, DEVICE_STATE_VERSION, BACKUP_VERSION = 4, 5, 5

_decode = msgspec.msgpack.Decoder(DeviceState).decode
_CURRENT_END = pack("v") + pack(DEVICE_STATE_VERSION)  # the version is written last


def pack_device_state(state: DeviceState) -> bytes:
    """A new random stamp, then a msgpack map."""
    document = msgspec.structs.asdict(state)
    document["v"] = DEVICE_STATE_VERSION
    if not state.backlog:
        del document["backlog"]
    if not (state.window.closes_at or state.window.odometry):  # most devices that scan have none
        del document["window"]
    return random.getrandbits(8 * STAMP_BYTES).to_bytes(STAMP_BYTES) + pack(document)


def unpack_device_state(stored: bytes | None) -> DeviceState:
    """A missing key takes its field's default.

    A device's state is perishable, so one that is damaged or too new starts afresh.
    """
    if stored is None:
        return DeviceState()
    packed = stored[STAMP_BYTES:]
    try:
        if not packed.endswith(_CURRENT_END):
            old, steps = msgpack.unpackb(packed), migrations.DEVICE_STATE
            version = old["v"] if isinstance(old, dict) else old[0]  # version 1 is an array
            packed = pack(upgrade(old, version, DEVICE_STATE_VERSION, steps, "a device's state"))
        return _decode(packed)
    except (msgspec.DecodeError, ValueError, TypeError, LookupError, NewerFormatError):
        return DeviceState()
