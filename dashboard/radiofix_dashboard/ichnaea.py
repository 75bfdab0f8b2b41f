"""Ichnaea's `geolocate` request, answer and errors, which extend Google's Geolocation API."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, OnErrorOmit
from pydantic.alias_generators import to_camel

from radiofix_schemas.limits import MAX_ID_LENGTH, MAX_TRANSMITTERS, MIN_LEVEL, NO_RSSI
from radiofix_schemas.names import transmitter_id

PATH = "/v1/geolocate"
MAX_BYTES = 256 * MAX_TRANSMITTERS
MIN_NETWORKS = 2  # so that nobody can look up where a single one is
# Clients send their system's whole cache, which keeps a network for minutes after it was heard.
# One scan of every channel takes up to about this long.
SCAN_MILLISECONDS = 10_000
_OPT_OUT_SUFFIX = "_nomap"
_KINDS = {  # by our status: theirs, with its domain and reason
    401: (400, "usageLimits", "keyInvalid"),
    404: (404, "geolocation", "notFound"),
    422: (400, "global", "parseError"),
    429: (429, "usageLimits", "userRateLimitExceeded"),
    503: (503, "global", "serviceUnavailable"),
}


class _Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class _Network(_Camel):
    mac_address: Annotated[str, Field(max_length=MAX_ID_LENGTH), AfterValidator(transmitter_id)]
    signal_strength: float = Field(ge=MIN_LEVEL, lt=0, description="dBm")
    age: float | None = Field(default=None, description="Milliseconds since it was heard")
    ssid: str | None = None


def _counted(listed: object) -> object:
    """Pydantic's own limit would count only those that are not left out."""
    if isinstance(listed, list) and len(listed) > MAX_TRANSMITTERS:
        raise ValueError(f"must have at most {MAX_TRANSMITTERS:,} networks")
    return listed


_Networks = Annotated[list[OnErrorOmit[_Network]], BeforeValidator(_counted)]


class Question(_Camel):
    """Other fields are ignored, and so is a network that has no address or no level in dBm."""

    wifi_access_points: _Networks | None = None
    bluetooth_beacons: _Networks | None = None

    def levels(self) -> dict[str, float]:
        """Those of each radio's latest scan, however long ago that was."""
        return _latest(self.wifi_access_points or []) | _latest(self.bluetooth_beacons or [])


class _Point(BaseModel):
    lat: float
    lng: float


class Position(BaseModel):
    """In WGS 84. The form has no floor."""

    location: _Point
    accuracy: float = Field(description="Metres; holds the truth 95 times in 100")


class _Reason(BaseModel):
    domain: str
    reason: str
    message: str


class _Error(BaseModel):
    code: int
    message: str
    errors: list[_Reason]


class Failure(BaseModel):
    """Why there is no position."""

    error: _Error


def position(lat: float, lon: float, radius95: float) -> Position:
    """The answer."""
    return Position(location=_Point(lat=lat, lng=lon), accuracy=radius95)


def failure(status: int, cause: str) -> Failure:
    """One of the API's errors in this form."""
    code, domain, reason = _KINDS.get(status, (status, "global", "badRequest"))
    reasons = [_Reason(domain=domain, reason=reason, message=cause)]
    return Failure(error=_Error(code=code, message=cause, errors=reasons))


def _latest(networks: list[_Network]) -> dict[str, float]:
    """One that tells no age counts as fresh. Of one that is listed twice, the fresher counts."""
    ages = (one.age for one in networks if one.age is not None)
    oldest = max(min(ages, default=0), 0) + SCAN_MILLISECONDS
    return {
        one.mac_address: one.signal_strength
        for one in sorted(networks, key=lambda one: -(one.age or 0))
        if (one.age or 0) <= oldest
        and one.signal_strength not in NO_RSSI
        and not (one.ssid or "").endswith(_OPT_OUT_SUFFIX)
    }
