"""Rooms, presence and occupancy as entities that Home Assistant discovers over MQTT."""

from radiofix_broker.home_assistant.entities import device_topics
from radiofix_broker.home_assistant.publisher import HomeAssistant

__all__ = ["HomeAssistant", "device_topics"]
