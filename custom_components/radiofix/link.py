"""A site's topics, through Home Assistant's own MQTT connection."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from homeassistant.components import mqtt
from homeassistant.core import CALLBACK_TYPE, HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from .const import DOMAIN

Json = dict[str, Any]


class Link:
    """Nothing is queued while the broker is away."""

    def __init__(self, hass: HomeAssistant, site: str) -> None:
        self._hass, self._root = hass, f"radiofix/{site}"
        self._asked: dict[str, asyncio.Future[Json]] = {}

    @property
    def connected(self) -> bool:
        loaded = self._hass.config_entries.async_loaded_entries("mqtt")
        return bool(loaded) and mqtt.is_connected(self._hass)

    async def publish(
        self, channel: str, payload: str | bytes, qos: int = 0, *, retain: bool = False
    ) -> bool:
        """Say whether it was sent."""
        if not self.connected:
            return False
        try:
            await mqtt.async_publish(self._hass, f"{self._root}/{channel}", payload, qos, retain)
        except HomeAssistantError:  # it has just lost the broker, and logs that itself
            return False
        return True

    async def listen(self, channel: str, take: Callable[[Json], Awaitable[None]]) -> CALLBACK_TYPE:
        """Pass on a worker's messages, until the result is called. MQTT must have been set up."""

        async def heard(message: mqtt.ReceiveMessage) -> None:
            if message.payload and not message.retain:
                await take(json.loads(message.payload))

        topic = f"{self._root}/home-assistant/{channel}"
        return await mqtt.async_subscribe(self._hass, topic, heard, 1)

    async def ask(self, request: Json, seconds: float) -> Json:
        """Have a worker do something, and wait for its result."""
        own = uuid4().hex
        self._asked[own] = asyncio.get_running_loop().create_future()
        try:
            payload = json.dumps({"v": 1, "id": own} | request)
            sent = await self.publish("home-assistant/request", payload)
            answer = await asyncio.wait_for(self._asked[own], seconds if sent else 0)
        except TimeoutError:
            raise HomeAssistantError(
                translation_domain=DOMAIN, translation_key="no_answer"
            ) from None
        finally:
            del self._asked[own]
        if "error" in answer:
            raise HomeAssistantError(
                translation_domain=DOMAIN,
                translation_key="refused",
                translation_placeholders={"cause": answer["error"]},
            )
        result: Json = answer["result"]
        return result

    async def take_answer(self, answer: Json) -> None:
        """Give it to whoever asked."""
        if (asked := self._asked.get(answer["id"])) and not asked.done():
            asked.set_result(answer)
