"""The MQTT connection, on paho."""
