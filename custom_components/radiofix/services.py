"""The actions: forgetting a device, and surveying the room that it is in."""

import probatio
from homeassistant.components import persistent_notification
from homeassistant.core import HomeAssistant, ServiceCall, ServiceResponse, SupportsResponse
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import area_registry, device_registry
from homeassistant.helpers.service import async_register_admin_service

from .const import DOMAIN, MAX_NAME_LENGTH
from .health import as_text
from .hub import Hub

FORGET_SECONDS = 120.0
SETTLE_SECONDS = 3.0  # Home Assistant's scanners smooth nothing, so a tag need hardly wait
_OVERHEAD_SECONDS = 300.0  # of a survey, for waiting and fitting
_LABEL = probatio.All(probatio.Coerce(str), probatio.Length(min=1, max=MAX_NAME_LENGTH))
_FORGET = probatio.Schema({probatio.Required("device_id"): str})
_SURVEY = _FORGET.extend(
    {
        probatio.Required("area_id"): str,
        probatio.Optional("floor"): _LABEL,
        probatio.Optional("seconds", default=60): probatio.All(
            probatio.Coerce(float), probatio.Range(min=1, max=600)
        ),
    }
)


def register_actions(hass: HomeAssistant) -> None:
    """Only an administrator, or an automation, may erase a device."""
    async_register_admin_service(hass, DOMAIN, "forget", _forget, _FORGET)
    hass.services.async_register(DOMAIN, "survey", _survey, _SURVEY, SupportsResponse.OPTIONAL)


async def _forget(call: ServiceCall) -> None:
    hub, key, name = _device(call)
    user = await _user(call)
    hub.withheld.add(name)
    try:
        await hub.enrol()  # or it would be enrolled again at once
        await hub.link.ask({"forget": name, "user": user}, FORGET_SECONDS)
        hub.drop(key)
    finally:
        hub.withheld.discard(name)


async def _survey(call: ServiceCall) -> ServiceResponse:
    hub, _, name = _device(call)
    if not (area := area_registry.async_get(call.hass).async_get_area(call.data["area_id"])):
        raise ServiceValidationError(translation_domain=DOMAIN, translation_key="no_area")
    seconds = call.data["seconds"]
    visit = {
        "device": name,
        "room": area.name[:MAX_NAME_LENGTH],
        "floor": call.data.get("floor"),
        "seconds": seconds,
        "settle": SETTLE_SECONDS if hub.tracks(name) else None,
    }
    request = {"survey": visit, "user": await _user(call)}
    done = await hub.link.ask(request, 3 * seconds + _OVERHEAD_SECONDS)
    if call.return_response:
        return done
    text = " ".join([f"{done['room']} has enough: {done['scans']} scans.", *done["notes"]])
    persistent_notification.async_create(call.hass, as_text(text), "radiofix", f"{DOMAIN}_survey")
    return None


async def _user(call: ServiceCall) -> str:
    """For the audit log. An automation has none."""
    user_id = call.context.user_id
    user = await call.hass.auth.async_get_user(user_id) if user_id else None
    return (user.name or "")[:MAX_NAME_LENGTH] if user else ""


def _device(call: ServiceCall) -> tuple[Hub, str, str]:
    """The hub, and the key and name of the device that a call is about."""
    device = device_registry.async_get(call.hass).async_get(call.data["device_id"])
    for entry in call.hass.config_entries.async_loaded_entries(DOMAIN):
        hub: Hub = entry.runtime_data
        for _, key in device.identifiers if device else ():
            if (thing := hub.site.things.get(key)) and thing["kind"] == "device":
                if not (hub.link.connected and hub.site.answers):
                    raise HomeAssistantError(translation_domain=DOMAIN, translation_key="no_answer")
                return hub, key, thing["name"]
    raise ServiceValidationError(translation_domain=DOMAIN, translation_key="no_device")
