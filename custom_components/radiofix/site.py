"""What the worker last knew for sure of a site, held through outages and restarts."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry
from homeassistant.helpers.dispatcher import async_dispatcher_send

from .const import DOMAIN, Thing

HOLD_SECONDS = 300.0  # longer than an update of the add-on, or a restart of everything
SILENT_SECONDS = 25.0  # a worker tells of everything each 10 s
ADDED = f"{DOMAIN}_added"  # a signal, with the keys of new things


def changed(key: str) -> str:
    """The signal that a thing's entities are out of date."""
    return f"{DOMAIN}_changed_{key}"


def presence(thing: Thing) -> str | None:
    """None unless it is a device."""
    return thing.get("attributes", {}).get("presence")


class Site:
    """A thing lapses when it has not been confirmed for HOLD_SECONDS, counted from any start.

    `keeps` says whether a device must stay though the worker has none of its name. `save` is
    called when there is news to store.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry_id: str,
        stored: Mapping[str, Any],
        keeps: Callable[[str], bool],
        save: Callable[[], None],
    ) -> None:
        self._hass, self._entry_id, self._keeps, self._save = hass, entry_id, keeps, save
        self._devices = device_registry.async_get(hass)
        self.things: dict[str, Thing] = stored.get("things", {})  # by key
        self.lapsed: set[str] = set(stored.get("lapsed", ()))
        self._started = self._answering_since = time.monotonic()
        self._heard_at = -math.inf
        self._sure_at = {key: self._started for key in self.things if key not in self.lapsed}
        self._told_at: dict[str, float] = {}

    @property
    def answers(self) -> bool:
        """Whether a worker is running."""
        return time.monotonic() - self._heard_at < SILENT_SECONDS

    @property
    def silence(self) -> float:
        """Seconds since a worker last spoke, or since the start."""
        return time.monotonic() - max(self._heard_at, self._started)

    def stored(self) -> dict[str, Any]:
        """What the next start begins with."""
        return {"things": dict(self.things), "lapsed": sorted(self.lapsed)}

    def occupants(self, area: str) -> list[str]:
        """The keys of the people in an area."""
        return [key for key, thing in self.things.items() if area in thing.get("occupies", ())]

    def show(self, things: Mapping[str, Thing | None], *, deaf: bool) -> None:
        """Take in a worker's news. None is a thing that is gone. If `deaf`, nothing is sure."""
        now = time.monotonic()
        if not self.answers:
            self._answering_since = now
        self._heard_at, before = now, {key: self.things.get(key) for key in things}
        for key, thing in things.items():
            if thing:
                self._told_at[key] = now
                self._put(key, thing, now, deaf=deaf and thing["kind"] != "site")
            elif key in self.things:
                self.remove(key)
        if new := [key for key, old in before.items() if not old and key in self.things]:
            async_dispatcher_send(self._hass, ADDED, new)
        self._tell({key: old for key, old in before.items() if old != self.things.get(key)})
        self.age()

    def age(self) -> None:
        """Let things lapse, and remove those that a running worker has long not told of."""
        now = time.monotonic()
        sure = {key for key, at in self._sure_at.items() if now - at < HOLD_SECONDS}
        if turned := self.lapsed ^ (self.things.keys() - sure):
            self.lapsed ^= turned
            self._tell({key: self.things.get(key) for key in turned})
            self._save()
        if self._heard_at - self._answering_since > HOLD_SECONDS + SILENT_SECONDS:
            for key in self._registered():
                if self._heard_at - self._told_at.get(key, self._answering_since) > HOLD_SECONDS:
                    self.remove(key)

    def remove(self, key: str) -> None:
        """Remove a thing, with its entities."""
        thing = self.things.get(key)
        if thing and thing["kind"] == "device" and self._keeps(thing["name"]):
            return
        for known in self.things, self._sure_at, self._told_at:
            known.pop(key, None)
        if device := self._device(key):
            self._devices.async_remove_device(device.id)
        self._tell({key: thing})
        self._save()

    def _put(self, key: str, thing: Thing, now: float, *, deaf: bool) -> None:
        old = self.things.get(key)
        blind = deaf or presence(thing) == "unknown"
        if old and blind and presence(old) not in (None, "unknown"):
            thing = {**old, "name": thing["name"]}
        # A worker that has just started cannot yet say that an absent tag is still absent.
        if not old or not blind or (not deaf and presence(thing) in ("away", "unknown")):
            self._sure_at[key] = now
        self.things[key] = thing
        if old and old["name"] != thing["name"] and (device := self._device(key)):
            self._devices.async_update_device(device.id, name=thing["name"])
        if not old or _gist(old) != _gist(thing):
            self._save()

    def _tell(self, before: Mapping[str, Thing | None]) -> None:
        """Update these things' entities, and those of the areas that they are or were in."""
        versions = (*before.values(), *map(self.things.get, before))
        areas = {area for thing in versions if thing for area in thing.get("occupies", ())}
        for key in (before.keys() | areas) & self.things.keys():
            async_dispatcher_send(self._hass, changed(key))

    def _device(self, key: str) -> device_registry.DeviceEntry | None:
        return self._devices.async_get_device_by_identifier((DOMAIN, key), self._entry_id)

    def _registered(self) -> Iterable[str]:
        devices = device_registry.async_entries_for_config_entry(self._devices, self._entry_id)
        return {*self.things, *(key for one in devices for _, key in one.identifiers)}


def _gist(thing: Thing) -> object:
    """All but its position, which changes too often to be written to disk each time."""
    return {**thing, "attributes": presence(thing)}
