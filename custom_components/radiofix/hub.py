"""Joins the parts: what the scanners hear goes out, and what the worker makes of it comes in."""

import asyncio
import json
import time
from contextlib import ExitStack
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.storage import Store

from . import health, site
from .adoption import adopt
from .agent import HEARTBEAT_SECONDS, SOURCE, Agent
from .const import DEVICES, DOMAIN, SITE, Device
from .link import Json, Link

ENROL = f"enrol/{SOURCE}"
_SAVE_SECONDS = 1.0

Entry = ConfigEntry["Hub"]


def storage(hass: HomeAssistant) -> Store[dict[str, Any]]:
    """Written at each change of room, since Home Assistant saves states only every 15 minutes."""
    return Store(hass, 1, DOMAIN, private=True, atomic_writes=True)


class Hub:
    """It needs no broker to start, so the entities are back before any automation is armed."""

    def __init__(
        self, hass: HomeAssistant, entry: Entry, store: Store[dict[str, Any]], stored: Json
    ) -> None:
        self._hass, self._entry, self._store = hass, entry, store
        self.link = Link(hass, entry.data[SITE])
        self.agent = Agent(hass, self.link)
        self.site = site.Site(hass, entry.entry_id, stored, self.tracks, self._save)
        self.health = health.Health(hass, stored.get("findings", []), self._show_health)
        self.withheld: set[str] = set()
        """Devices that are not enrolled for now, as they are being forgotten."""
        self._subscriptions: ExitStack | None = None
        self._enrolled: list[Device] | None = None  # as last sent on this connection
        self._enrol_at, self._adopt_at, self._left = 0.0, 0.0, False
        self._polling, self._showing = asyncio.Lock(), asyncio.Lock()

    @property
    def devices(self) -> list[Device]:
        """Those that have been chosen here."""
        return list(self._entry.options.get(DEVICES, ()))

    def tracks(self, name: str) -> bool:
        """Whether a device is one of them."""
        return any(device["name"] == name for device in self.devices)

    def choose(self, devices: list[Device]) -> None:
        """Track these from now on."""
        self._hass.config_entries.async_update_entry(self._entry, options={DEVICES: devices})

    def drop(self, key: str) -> None:
        """Stop tracking a device, and remove its entities."""
        if (thing := self.site.things.get(key)) and self.tracks(thing["name"]):
            self.choose([one for one in self.devices if one["name"] != thing["name"]])
        self.site.remove(key)

    async def poll(self, _: object = None) -> None:
        """Do what is due. A call that finds the last one waiting for the broker does little."""
        self.site.age()
        patience = site.HOLD_SECONDS if self.site.things else health.PATIENCE_SECONDS
        if self.site.silence > patience:
            self.health.show([health.NO_WORKER])
        if self._left or self._polling.locked():
            return
        async with self._polling:
            await self.enrol()
            if DEVICES in self._entry.options:  # until then, its scanners are no part of the site
                await self.agent.poll({device["id"] for device in self.devices})
        senders = ((one["name"], self.agent.beacons.get(one["id"])) for one in self.devices)
        self.health.note_twins({name: own.twins for name, own in senders if own and own.twins})

    async def enrol(self) -> None:
        """Send the list of devices if that is due. A worker answers it with all that it knows."""
        if not self.link.connected:
            self._enrolled = None
            return
        if not self._subscriptions:
            self._subscriptions = held = ExitStack()
            held.callback(await self.link.listen("view", self._take_view))
            held.callback(await self.link.listen("health", self._take_health))
            held.callback(await self.link.listen("answer", self.link.take_answer))
        if self._enrolled is None:
            await self.link.publish(ENROL, "", retain=True)  # any farewell of an earlier set-up
        devices = [one for one in self.devices if one["name"] not in self.withheld]
        now = time.monotonic()
        if devices != self._enrolled or now >= self._enrol_at or not self.site.answers:
            self._enrolled, self._enrol_at = devices, now + HEARTBEAT_SECONDS
            listed = {"v": 1, "devices": devices, "entities": True}
            await self.link.publish(ENROL, json.dumps(listed))

    async def leave(self) -> None:
        """Stop, and store the entities as they are."""
        self._left = True
        if self._subscriptions:
            self._subscriptions.close()
        await self._store.async_save(self._stored())
        async with self._polling:
            await self.agent.leave()

    async def _take_view(self, view: Json) -> None:
        async with self._showing:
            # Before any entity is made, or it would double the one that it should take over.
            if view["things"].keys() - self.site.things.keys() or self._adopt_at < time.monotonic():
                own = next(one for one in view["things"].values() if one and one["kind"] == "site")
                await adopt(self._hass, self._entry.entry_id, own["id"])
                self._adopt_at = time.monotonic() + HEARTBEAT_SECONDS
            self.site.show(view["things"], deaf=view["deaf"])
            if health.NO_WORKER in self.health.findings:
                self.health.show([])

    async def _take_health(self, report: Json) -> None:
        self.health.take(report["findings"])

    def _show_health(self) -> None:
        self._save()
        for key, thing in self.site.things.items():
            if thing["kind"] == "site":
                async_dispatcher_send(self._hass, site.changed(key))

    def _stored(self) -> Json:
        return self.site.stored() | {"findings": self.health.findings}

    def _save(self) -> None:
        if not self._left:
            self._store.async_delay_save(self._stored, _SAVE_SECONDS)


async def bid_farewell(hass: HomeAssistant, link: Link) -> None:
    """Leave an empty list on the broker, for a worker to find whenever it next runs."""
    farewell = json.dumps({"v": 1, "devices": []})
    while not hass.config_entries.async_loaded_entries(DOMAIN):
        if await link.publish(ENROL, farewell, 1, retain=True):
            return
        await asyncio.sleep(1)
