"""Tells the outside world: MQTT topics, Home Assistant and phones."""
