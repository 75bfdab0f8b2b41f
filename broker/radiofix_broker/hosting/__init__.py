"""Brokers that radiofix runs itself: amqtt for one machine, and Mosquitto."""
