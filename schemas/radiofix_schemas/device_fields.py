"""A device's free fields, such as its serial number and its owner. None may hold a secret."""

import re

from radiofix_schemas.names import BadNameError, label

MAX_FIELDS = 20  # of one device
MAX_VALUE_LENGTH = 200

# The other columns of a list of devices, so that a list that is printed can be imported again.
_OWN_COLUMN = re.compile(
    r"name|id|kind|groups|battery|voltage|major|minor|(ibeacon|proximity)?uuid"
    r"|(ble|bluetooth|tag|device)?(mac|macaddress|address)"
)
_WORDS = re.compile(r"[A-Z]{2,}(?![a-z]{2})|[A-Z]?[a-z]+")  # of `Phone IRK`, `bleIrk` or `api_key`
_SECRET_WORD = re.compile(r"(irk|ltk|csrk|psk|pin|pwd?|pass)s?|.*keys?", re.IGNORECASE)
_SECRET_PART = re.compile(r"secret|token|credential|pass(word|wd|code|phrase)|pincode")
# 128 bits or more, as an IRK is written: in hex, in pairs of hex digits, or in base64.
_KEY = re.compile(
    r"\birk[:=]|[0-9a-f]{32}|(?:(?:0x)?[0-9a-f]{2}[-:, ]{1,2}){15}(?:0x)?[0-9a-f]{2}|[\w+/-]{22}==",
    re.IGNORECASE,
)


def field_name(text: str) -> str:
    """In lower case, unless it is another column's or names a secret."""
    if _KEY.search(text):
        raise BadNameError("a field's name looks like a key")
    name = label(text).lower()
    key = re.sub(r"[\W_]", "", name)
    words = [key, *_WORDS.findall(text)]
    if _SECRET_PART.search(key) or any(map(_SECRET_WORD.fullmatch, words)):
        raise BadNameError(f"{name} may be a secret, which every viewer could read")
    if _OWN_COLUMN.fullmatch(key):
        raise BadNameError(f"{name} has a meaning of its own in a list of devices")
    return name


def field_value(name: str, text: str) -> str:
    """On one line. No error quotes it, as it may be a secret."""
    value = " ".join(text.split())
    if len(value) > MAX_VALUE_LENGTH:
        raise BadNameError(f"{name} is longer than {MAX_VALUE_LENGTH} characters")
    if _KEY.search(value):
        raise BadNameError(f"{name} holds what looks like a key, which every viewer could read")
    if not re.sub("[\u200c-\u200f]", "", value).isprintable():  # joiners and marks are text
        raise BadNameError(f"{name} holds a character that cannot be printed")
    return value
