"""The farm's own MQTT topics, under `pondcast/<farm>/`."""

from gateway.config.schema import Config


def prefix(config: Config) -> str:
    return f"pondcast/{config.farm.name}"
