"""Sends radiofix what Home Assistant's Bluetooth scanners hear of the chosen devices."""

from datetime import timedelta

from homeassistant.components import mqtt
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HassJob, HomeAssistant
from homeassistant.exceptions import ConfigEntryNotReady
from homeassistant.helpers.event import async_track_time_interval

from .agent import Agent
from .const import DEVICES, SITE

POLL = timedelta(seconds=1)


async def async_setup_entry(hass: HomeAssistant, entry: ConfigEntry[Agent]) -> bool:
    """Start the agent."""
    if not await mqtt.async_wait_for_mqtt_client(hass):
        raise ConfigEntryNotReady("the MQTT integration is not set up")
    entry.runtime_data = agent = Agent(hass, entry.data[SITE], lambda: entry.options[DEVICES])
    entry.async_on_unload(async_track_time_interval(hass, agent.poll, POLL))
    entry.async_on_unload(hass.async_add_shutdown_job(HassJob(agent.leave)))
    return True


async def async_unload_entry(_hass: HomeAssistant, entry: ConfigEntry[Agent]) -> bool:
    """Stop it."""
    await entry.runtime_data.leave()
    return True


async def async_remove_entry(hass: HomeAssistant, entry: ConfigEntry[Agent]) -> None:
    """Have radiofix stop tracking its devices."""
    await Agent(hass, entry.data[SITE], list).enrol()
