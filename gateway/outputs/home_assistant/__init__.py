"""Home Assistant, through MQTT discovery."""
