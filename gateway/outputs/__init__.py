"""Tells the outside world: MQTT, Home Assistant, phones and the page. They render, and never judge."""
