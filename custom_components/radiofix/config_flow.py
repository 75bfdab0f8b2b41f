"""The forms: the first device, and then adding and removing others."""

import re
from collections import Counter
from typing import Any

import probatio
from homeassistant.components import bluetooth
from homeassistant.config_entries import ConfigEntry, ConfigFlow, ConfigFlowResult, OptionsFlow
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.selector import (
    SelectOptionDict,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
)

from .const import DEVICES, DOMAIN, MAX_NAME_LENGTH, SITE, Device
from .health import as_text
from .identities import Identifier, is_beacon, key_id, private_keys
from .scanners import area_of, describe

MAX_OFFERED = 60
_RECENT_SECONDS = 10.0
_ID = re.compile(
    r"([0-9a-f]{2}:){5}[0-9a-f]{2}|irk-hash:[0-9a-f]{24}|eddystone:[0-9a-f]{20}-[0-9a-f]{12}"
    r"|ibeacon:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-(0|[1-9][0-9]{0,4})){2}"
)

Answers = dict[str, Any] | None


class RadiofixFlow(ConfigFlow, domain=DOMAIN):
    """One form."""

    async def async_step_user(self, user_input: Answers = None) -> ConfigFlowResult:
        if not self.hass.config_entries.async_loaded_entries("mqtt"):
            return self.async_abort(reason="no_mqtt")
        scanners = bluetooth.async_current_scanners(self.hass)
        areas = sorted({area for one in scanners if (area := area_of(self.hass, one.source))})
        errors = {}
        if user_input is not None:
            devices = [_device(user_input)] if user_input.keys() & {"id", "name"} else []
            site = user_input[SITE].strip()
            errors = _faults(devices[0], []) if devices else {}
            errors |= {} if _is_name(site) else {SITE: "bad_name"}
            if not errors:
                options = {DEVICES: devices} if devices else {}
                return self.async_create_entry(title="radiofix", data={SITE: site}, options=options)
        fields = _fields(self.hass, [], probatio.Optional) if areas else {}
        fields[probatio.Required(SITE, default="default")] = str
        return self.async_show_form(
            step_id="user" if areas else "no_proxies",
            data_schema=self.add_suggested_values_to_schema(probatio.Schema(fields), user_input),
            errors=errors,
            description_placeholders={"areas": as_text(", ".join(areas))},
        )

    async def async_step_no_proxies(self, user_input: Answers = None) -> ConfigFlowResult:
        """A site of other receivers still gets the entities."""
        return await self.async_step_user(user_input)

    @staticmethod
    @callback
    def async_get_options_flow(config_entry: ConfigEntry) -> OptionsFlow:  # noqa: ARG004
        return DevicesFlow()


class DevicesFlow(OptionsFlow):
    """The agent reads the list at each poll, so a change needs no reload."""

    async def async_step_init(self, _: Answers = None) -> ConfigFlowResult:
        return self.async_show_menu(step_id="init", menu_options=["add", "remove"])

    async def async_step_add(self, user_input: Answers = None) -> ConfigFlowResult:
        devices, errors = self.config_entry.options.get(DEVICES, []), {}
        if user_input is not None and not (errors := _faults(_device(user_input), devices)):
            return self.async_create_entry(data={DEVICES: [*devices, _device(user_input)]})
        schema = probatio.Schema(_fields(self.hass, devices, probatio.Required))
        schema = self.add_suggested_values_to_schema(schema, user_input)
        return self.async_show_form(step_id="add", data_schema=schema, errors=errors)

    async def async_step_remove(self, user_input: Answers = None) -> ConfigFlowResult:
        if not (devices := self.config_entry.options.get(DEVICES)):
            return self.async_abort(reason="no_devices")
        if user_input is not None:
            kept = [device for device in devices if device["name"] not in user_input[DEVICES]]
            return self.async_create_entry(data={DEVICES: kept})
        names = [device["name"] for device in devices]
        choice = SelectSelectorConfig(options=names, multiple=True, mode=SelectSelectorMode.LIST)
        schema = probatio.Schema({probatio.Required(DEVICES, default=[]): SelectSelector(choice)})
        return self.async_show_form(step_id="remove", data_schema=schema)


def _fields(
    hass: HomeAssistant, chosen: list[Device], need: type[probatio.Marker]
) -> dict[Any, Any]:
    keys, taken = private_keys(hass), {device["id"] for device in chosen}
    identifier, labels = Identifier(keys), {key_id(key): title for key, title in keys.items()}
    nearby = bluetooth.async_discovered_service_info(hass, connectable=False)
    senders = [
        (info, identifier.ids(info.address, info.manufacturer_data, info.service_data)[0])
        for info in sorted(nearby, key=lambda info: -info.rssi)
    ]
    counts = Counter(one for info, one in senders if is_beacon(one) and not _may_be_outdated(info))
    for info, identity in senders:
        own = info.address.lower() if counts[identity] > 1 else identity  # tags with one id
        if info.address.lower() not in taken:
            labels.setdefault(own, describe(hass, info, own))
    offered = [
        SelectOptionDict(value=k, label=text) for k, text in labels.items() if k not in taken
    ]
    devices = SelectSelectorConfig(options=offered[:MAX_OFFERED], custom_value=True)
    kinds = SelectSelectorConfig(options=["person", "asset"], translation_key="kind")
    return {
        need("id"): SelectSelector(devices),
        need("name"): str,
        probatio.Required("kind", default="person"): SelectSelector(kinds),
    }


def _may_be_outdated(info: bluetooth.BluetoothServiceInfoBleak) -> bool:
    """Whether it looks like a private address that a phone has since changed."""
    return "40" <= info.address < "80" and bluetooth.MONOTONIC_TIME() - info.time > _RECENT_SECONDS


def _device(answers: dict[str, Any]) -> Device:
    name, identity = answers.get("name", "").strip(), answers.get("id", "").strip().lower()
    return Device(name=name, id=identity, kind=answers["kind"])


def _faults(device: Device, others: list[Device]) -> dict[str, str]:
    faults = {}
    if not _is_name(device["name"]):
        faults["name"] = "bad_name"
    elif any(other["name"] == device["name"] for other in others):
        faults["name"] = "taken"
    if not _ID.fullmatch(device["id"]):
        faults["id"] = "bad_id"
    elif any(other["id"] == device["id"] for other in others):
        faults["id"] = "taken"
    return faults


def _is_name(text: str) -> bool:
    """Whether it can be one level of a topic."""
    return 0 < len(text) <= MAX_NAME_LENGTH and text.isprintable() and not set(text) & set("/+#")
