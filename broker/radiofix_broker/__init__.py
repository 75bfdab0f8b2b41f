"""The MQTT side of radiofix."""
