"""A real Home Assistant, with stand-in Bluetooth proxies. Its own Python runs this file.

    python core.py FOLDER BROKER_PORT CONTROL_PORT

A request on the control port is a line of JSON: the name of a method of `Home`, then its
arguments. Only the radio is faked; it also has no web server, and looks at no hardware.
"""

import asyncio
import json
import logging
import signal
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock, patch

import probatio
from bleak import AdvertisementData, BLEDevice
from habluetooth import BaseHaRemoteScanner, BluetoothScanningMode, HaScanner
from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import bluetooth, repairs
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import area_registry, device_registry, entity_registry, issue_registry
from homeassistant.helpers import config_validation as cv
from homeassistant.setup import async_setup_component

NO_ADAPTERS = MagicMock(adapters={}, history={}, refresh=AsyncMock())
UNPLUGGED = {
    "homeassistant.components.bluetooth.get_adapters": lambda: NO_ADAPTERS,
    "homeassistant.components.bluetooth._async_start_adapter_discovery": AsyncMock(),
    "homeassistant.components.bluetooth.BleakSlotManager.async_setup": AsyncMock(),
    "habluetooth.manager.IS_LINUX": False,
    "homeassistant.components.usb.async_setup": AsyncMock(return_value=True),
    "homeassistant.components.http.async_get_source_ip": AsyncMock(return_value="127.0.0.1"),
    **{
        f"homeassistant.components.http.HomeAssistantHTTP.{name}": AsyncMock()
        for name in ("async_bind", "start", "stop")
    },
}


class Home:
    def __init__(self, hass):
        self._hass, self._proxies, self._adapter = hass, {}, None

    async def _entry(self, domain, data, unique_id=None, **more):
        """One that only holds data, unless it is MQTT's."""
        entries = self._hass.config_entries
        for entry in entries.async_entries(domain):
            if entry.unique_id == unique_id:
                return entry
        usual = {"title": domain, "version": 1, "minor_version": 1}
        if domain != "mqtt":
            usual["disabled_by"] = config_entries.ConfigEntryDisabler.USER
        entry = config_entries.ConfigEntry(
            domain=domain,
            data=data,
            unique_id=unique_id,
            source="user",
            options={},
            discovery_keys={},
            subentries_data=None,
            **usual | more,
        )
        await entries.async_add(entry)
        return entry

    async def connect(self, port):
        await self._entry("mqtt", {"broker": "127.0.0.1", "port": port, "protocol": "5"}, version=2)

    async def add_key(self, title, key):
        await self._entry("private_ble_device", {"irk": key}, key, title=title)

    async def plug_in(self, areas):
        """Register each proxy as ESPHome does, with its device in an area."""
        hass, devices = self._hass, device_registry.async_get(self._hass)
        for source, area in areas.items():
            owner = await self._entry("sun", {}, source)  # any will do, as it is never loaded
            device = devices.async_get_or_create(
                config_entry_id=owner.entry_id, identifiers={("proxy", source)}, name=source
            )
            area_id = area_registry.async_get(hass).async_get_or_create(area).id
            devices.async_update_device(device.id, area_id=area_id)
            if source not in self._proxies:
                scanner = BaseHaRemoteScanner(source, f"proxy-{source[-1]}", None, False)
                unregister = bluetooth.async_register_scanner(
                    hass, scanner, 0, "sun", "stand-in", owner.entry_id, device.id
                )
                self._proxies[source] = scanner, [unregister, scanner.async_setup()]
        await hass.async_block_till_done()

    async def unplug(self, *sources):
        for source in sources or [*self._proxies]:
            for undo in self._proxies.pop(source)[1]:
                undo()

    async def hear(self, address, levels, apple=""):
        data = {0x004C: bytes.fromhex(apple)} if apple else {}
        for source in levels.keys() & self._proxies.keys():
            self._proxies[source][0]._async_on_advertisement(  # noqa: SLF001
                address, levels[source], None, [], {}, data, None, {}, bluetooth.MONOTONIC_TIME()
            )

    async def add_adapter(self, source):
        """Home Assistant's own class for a local adapter. Only bleak is left out."""
        self._adapter = HaScanner(BluetoothScanningMode.PASSIVE, "hci0", source)
        self._adapter.scanner = SimpleNamespace(discovered_devices_and_advertisement_data={})
        bluetooth.async_register_scanner(self._hass, self._adapter)

    async def adapter_hears(self, address, levels, cached, by_management_socket):
        """Packets, while BlueZ's table goes on holding a `cached` level."""

        def advert(rssi):
            return AdvertisementData(None, {0xFFF0: b"\x01"}, {}, [], None, rssi, ())

        device, adapter = BLEDevice(address, None, {}), self._adapter
        adapter.scanner.discovered_devices_and_advertisement_data[address] = device, advert(cached)
        for rssi in levels:
            if by_management_socket:
                raw, now = bytes.fromhex("04fff0ff01"), bluetooth.MONOTONIC_TIME()
                adapter._async_on_raw_advertisement(address, rssi, raw, {}, now)  # noqa: SLF001
            else:
                adapter._async_detection_callback(device, advert(rssi))  # noqa: SLF001

    async def set_constant(self, module, name, value):
        """So that no test waits for minutes."""
        setattr(import_module(f"custom_components.radiofix.{module}"), name, value)

    async def act(self, action, entity, data):
        """Run an action on an entity's device, and give its response or its error."""
        data = data | {
            "device_id": entity_registry.async_get(self._hass).async_get(entity).device_id
        }
        try:
            return await self._hass.services.async_call(
                "radiofix", action, data, blocking=True, return_response=action == "survey"
            )
        except HomeAssistantError as error:
            return str(error)

    async def fix(self, issue, *answers):
        """The last page of an issue's repair."""
        await async_setup_component(self._hass, "repairs", {})
        flow = repairs.repairs_flow_manager(self._hass)
        page = await flow.async_init("radiofix", context={"issue_id": issue})
        return await self._go_through(flow, page, answers)

    async def diagnostics(self):
        (entry,) = self._hass.config_entries.async_entries("radiofix")
        platform = await (
            await loader.async_get_integration(self._hass, "radiofix")
        ).async_get_platform("diagnostics")
        return await platform.async_get_config_entry_diagnostics(self._hass, entry)

    async def delete_integration(self):
        (entry,) = self._hass.config_entries.async_entries("radiofix")
        await self._hass.config_entries.async_remove(entry.entry_id)

    async def customise(self, entity, new_entity, disabled):
        by = entity_registry.RegistryEntryDisabler.USER if disabled else None
        registry = entity_registry.async_get(self._hass)
        registry.async_update_entity(entity, new_entity_id=new_entity, disabled_by=by)

    async def registered(self):
        """For each of the site's entities, its integration, and its own and its device's ids."""
        entries = entity_registry.async_get(self._hass).entities.values()
        return {
            one.entity_id: [one.platform, one.id, one.device_id, one.disabled]
            for one in entries
            if one.platform in ("mqtt", "radiofix")
        }

    async def devices(self):
        entries, registry = self._hass.config_entries, device_registry.async_get(self._hass)
        return sorted(
            [entry.domain, one.name]
            for entry in (*entries.async_entries("mqtt"), *entries.async_entries("radiofix"))
            for one in device_registry.async_entries_for_config_entry(registry, entry.entry_id)
        )

    async def fill_in(self, *answers):
        """The last page of the set-up form or, once that is done, of the options."""
        entries = self._hass.config_entries
        if own := entries.async_entries("radiofix"):
            flow = entries.options
            page = await flow.async_init(own[0].entry_id)
        else:
            flow = entries.flow
            page = await flow.async_init("radiofix", context={"source": "user"})
        return await self._go_through(flow, page, answers)

    async def _go_through(self, flow, page, answers):
        for answer in answers:
            page = await flow.async_configure(page["flow_id"], answer)
        if page["type"] == "form":
            flow.async_abort(page["flow_id"])
            schema = page["data_schema"]
            page["fields"] = probatio.to_field_list(schema, custom_serializer=cv.custom_serializer)
        return {key: page.get(key) for key in ("type", "step_id", "reason", "errors", "fields")}

    async def settle(self):
        await self._hass.async_block_till_done()

    async def states(self):
        return {one.entity_id: [one.state, one.attributes] for one in self._hass.states.async_all()}

    async def area(self, entity):
        device = entity_registry.async_get(self._hass).async_get(entity).device_id
        return device_registry.async_get(self._hass).async_get(device).area_id

    async def repairs(self):
        issues = issue_registry.async_get(self._hass).issues.values()
        return {one.issue_id: one.translation_placeholders for one in issues if one.active}


async def main(folder, broker_port, control_port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    config = json.loads(await asyncio.to_thread(Path(folder, "configuration.yaml").read_text))
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {"latitude": 52, "longitude": 5, "country": "NL"})
    home, stop = Home(hass), asyncio.Event()

    @core.callback
    def fired(event):
        print("fired:", event.data["name"], flush=True)  # noqa: T201

    async def serve(reader, writer):
        name, *arguments = json.loads(await reader.readline())
        try:
            writer.write(json.dumps(await getattr(home, name)(*arguments), default=str).encode())
        finally:
            writer.close()

    hass.bus.async_listen("automation_triggered", fired)
    for domain in ("homeassistant", "http", "zone", "person", "automation", "mqtt", "bluetooth"):
        assert await async_setup_component(hass, domain, config), domain
    await home.connect(int(broker_port))
    if hass.config_entries.async_entries("radiofix"):
        assert await async_setup_component(hass, "radiofix", config)
    await hass.async_start()
    hass.loop.add_signal_handler(signal.SIGTERM, stop.set)
    async with await asyncio.start_server(serve, "127.0.0.1", int(control_port)):
        print("started", flush=True)  # noqa: T201
        await stop.wait()
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger("custom_components").setLevel(logging.DEBUG)
    logging.getLogger("aiohttp_fast_zlib").setLevel(logging.ERROR)
    logging.captureWarnings(capture=True)
    with ExitStack() as patches:
        for target, stand_in in UNPLUGGED.items():
            patches.enter_context(patch(target, stand_in))
        asyncio.run(main(*sys.argv[1:]))
