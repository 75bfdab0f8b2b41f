"""Rooms, presence and occupancy in Home Assistant: for its integration, or else by discovery."""
