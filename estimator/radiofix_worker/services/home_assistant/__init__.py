"""Rooms, presence and occupancy as entities that Home Assistant discovers over MQTT."""
