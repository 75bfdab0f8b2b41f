"""The one repair that is made here: saying which of several tags with one beacon id is meant."""

from typing import Any

import probatio
from homeassistant.components import bluetooth
from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.core import HomeAssistant
from homeassistant.helpers.selector import SelectOptionDict, SelectSelector, SelectSelectorConfig

from .const import DOMAIN
from .health import as_text
from .hub import Hub
from .scanners import describe


async def async_create_fix_flow(
    _hass: HomeAssistant, _id: str, data: dict[str, str]
) -> RepairsFlow:
    """That of the issue `twins`."""
    return TwinsFlow(data["name"], data["addresses"].split())


class TwinsFlow(RepairsFlow):
    """The device is known by its address from then on."""

    def __init__(self, name: str, addresses: list[str]) -> None:
        self._name, self._addresses = name, addresses

    async def async_step_init(self, _: object = None) -> RepairsFlowResult:
        return await self.async_step_choose()

    async def async_step_choose(
        self, user_input: dict[str, Any] | None = None
    ) -> RepairsFlowResult:
        if user_input is None:
            options = [SelectOptionDict(value=at, label=self._label(at)) for at in self._addresses]
            choice = SelectSelector(SelectSelectorConfig(options=options))
            return self.async_show_form(
                step_id="choose",
                data_schema=probatio.Schema({probatio.Required("id"): choice}),
                description_placeholders={"text": as_text(self._name)},
            )
        for entry in self.hass.config_entries.async_loaded_entries(DOMAIN):
            hub: Hub = entry.runtime_data
            address = user_input["id"].lower()
            hub.choose(
                [
                    {**one, "id": address} if one["name"] == self._name else one
                    for one in hub.devices
                ]
            )
        return self.async_create_entry(data={})

    def _label(self, address: str) -> str:
        info = bluetooth.async_last_service_info(self.hass, address, connectable=False)
        return describe(self.hass, info, address.lower()) if info else address.lower()
