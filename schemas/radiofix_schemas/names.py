"""Names, labels and transmitter ids, and the field types that check them."""

import re
import unicodedata
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_COORDINATE, MAX_ID_LENGTH, MAX_NAME_LENGTH

_MAC = re.compile(
    r"[0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}"  # macOS leaves out leading zeros
    r"|[0-9a-f]{2}(?:[-_. ][0-9a-f]{2}){5}"
    r"|[0-9a-f]{4}(?:[-.:][0-9a-f]{4}){2}"
    r"|[0-9a-f]{6}[-:]?[0-9a-f]{6}"
)
_AROUND_A_MAC = " :;,.-'\"[]()<>"  # left by a loop that prints each byte, or by a list
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0*")


class BadNameError(RadiofixError, ValueError):
    """A name, label or id that cannot be used."""


def check_name(name: str, what: str = "name") -> str:
    """Return the name of a site, device or receiver if it can be one level of a topic."""
    _check_text(name, what, MAX_NAME_LENGTH)
    if "/" in name or "+" in name or "#" in name:
        raise BadNameError(f"{what} {name!r} holds /, + or #, which would break an MQTT topic")
    return name


def spell_id(text: str) -> str:
    """A transmitter's id, trimmed and in lower case. A MAC address is spelt with colons."""
    text = unicodedata.normalize("NFC", text.strip().lower())
    _check_text(text, "transmitter id", MAX_ID_LENGTH)
    address = text.strip(_AROUND_A_MAC).removeprefix("0x")
    if not _MAC.fullmatch(address):
        return text
    digits = "".join(group.zfill(2) for group in re.split(r"[-_.: ]", address))
    return bytes.fromhex(digits).hex(":")


transmitter_id = lru_cache(maxsize=32_768)(spell_id)
"""Cached `spell_id`. Not for `heard` frames, whose strangers' addresses must not be kept."""


def label(value: object) -> str:
    """A floor, room or zone as text, so that `3`, `3.0` and `" 3 "` are the same floor."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadNameError("a label is text or a number")
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    _check_text(text, "label", MAX_NAME_LENGTH)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return str(int(whole[1])) if whole else text


def name_key(name: str) -> str:
    """A key that is equal for all spellings of one floor, room or device."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name


def room_key(name: str) -> str:
    """What `Living room` has in common with ESPresense's `living_room`."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def _check_text(text: str, what: str, longest: int) -> None:
    if not text:
        raise BadNameError(f"{what} is empty")
    if len(text) > longest:
        raise BadNameError(f"{what} {text[:20]!r}... is longer than {longest} characters")
    if not text.replace("\u200c", "").replace("\u200d", "").isprintable():  # joiners are text
        raise BadNameError(f"{what} {text!r} holds a character that cannot be printed")


Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(check_name)]
Label = Annotated[str, Field(max_length=MAX_NAME_LENGTH), BeforeValidator(label)]
Metres = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
