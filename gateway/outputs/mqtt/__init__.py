"""The farm's own MQTT topics, under `pondcast/<farm>/`."""

from gateway.config.schema import Config

FEED_LEASE_SECONDS = 5 * 60  # leave to feed ends by itself unless it is renewed


def prefix(config: Config) -> str:
    return f"pondcast/{config.farm.name}"
