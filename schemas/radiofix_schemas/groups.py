"""The kinds and groups of devices. A kind can be given wherever a group can."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

from radiofix_schemas.names import BadNameError, label

MAX_GROUPS = 20  # of one device
_SEPARATORS = re.compile(r"[,;|]")

DeviceKind = Literal["person", "asset"]
KINDS: tuple[DeviceKind, ...] = get_args(DeviceKind)
_KIND_WORDS: dict[str, DeviceKind] = {
    "person": "person",
    "people": "person",
    "asset": "asset",
    "assets": "asset",
    "thing": "asset",
}


class Description(NamedTuple):
    """A device's new kind, groups and free fields. None leaves that part as it is."""

    kind: DeviceKind | None = None
    groups: Iterable[str] | None = None
    fields: Mapping[str, str] | None = None  # those to change; an empty value removes one


def device_kind(text: object) -> DeviceKind:
    """A kind, from any usual word for it."""
    if kind := _KIND_WORDS.get(str(text).strip().lower()):
        return kind
    raise BadNameError(f"a kind is person or asset, not {str(text)[:40]!r}; the rest are groups")


def group_name(text: object) -> str:
    """A group, or a kind, in lower case."""
    name = label(text).lower()
    if _SEPARATORS.search(name):
        raise BadNameError(f"the group {name!r} holds , ; or |, which separate groups in a table")
    return name


def own_groups(texts: Iterable[str]) -> tuple[str, ...]:
    """The groups to put one device in, sorted. Each text may list several."""
    parts = (part for text in texts for part in _SEPARATORS.split(text) if part.strip())
    names = sorted(set(map(group_name, parts)))
    if kinds := [name for name in names if name in KINDS]:
        raise BadNameError(f"{kinds[0]} is a kind, so no group can have that name")
    if len(names) > MAX_GROUPS:
        raise BadNameError(f"a device can be in at most {MAX_GROUPS} groups")
    return tuple(names)


AnyKind = Annotated[DeviceKind, BeforeValidator(device_kind)]
Group = Annotated[str, BeforeValidator(group_name)]
