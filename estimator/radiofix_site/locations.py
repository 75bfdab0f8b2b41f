"""Location messages as JSON. Skipping pydantic here saves a tenth of a worker's CPU time."""

from operator import methodcaller

from msgspec import Struct, json

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.earth import Earth
from radiofix_schemas.messages import Location

_encode = json.Encoder(enc_hook=methodcaller("item")).encode  # for numpy's scalars


class _Estimate(Struct):
    x: float | None
    y: float | None
    floor: str | None
    room: str | None
    radius95: float | None


class _Verdict(Struct):
    outside: bool = False


def is_outside(location: bytes) -> bool:
    """Whether a location's scan fitted nowhere."""
    return bool(location) and json.decode(location, type=_Verdict).outside


def located(
    device: str,
    t: float,
    rev: int,
    fix: Fix,
    model: str | None,
    earth: Earth | None,
    age: float | None,
) -> bytes:
    """The answer to a scan, or to a shared fix if there is no `model`."""
    lat = lon = None
    if earth and fix.x is not None and fix.y is not None:
        lat, lon = earth.lat_lon(fix.x, fix.y)
    message = {
        "v": 1,
        "device": device,
        "t": t,
        "rev": rev,
        "x": fix.x,
        "y": fix.y,
        "floor": fix.floor,
        "room": fix.room,
        "radius95": fix.radius95,
        "speed": fix.speed,
        "heading": fix.heading,
        "lat": lat,
        "lon": lon,
        "outside": fix.outside,
        "late": False,
        "scan": _Estimate(*fix.scan) if model else None,
        "floors": [{"floor": floor, "p": p} for floor, p in fix.floors],
        "rooms": [{"floor": floor, "room": room, "p": p} for floor, room, p in fix.rooms],
        "model": model,
    }
    if age is not None:
        message["age"] = age
    return _encode(message)


def late(current: bytes, t: float, rev: int, age: float | None) -> bytes:
    """The answer to a late scan: the current track."""
    message = json.decode(current) | {"t": t, "rev": rev, "late": True, "scan": None, "age": age}
    if age is None:
        del message["age"]
    return _encode(message)


def nowhere(device: str, t: float, rev: int) -> bytes:
    """A location that holds no place."""
    return Location(device=device, t=t, rev=rev).model_dump_json().encode()
