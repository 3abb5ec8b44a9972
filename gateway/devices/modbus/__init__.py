"""Modbus, on an RS485 adapter or over a network."""

import os

from gateway.config.devices import bridge_of
from gateway.devices.modbus.port import Port


def make_port(path: str) -> Port:
    """A farm loads only the kind that it has."""
    if bridge_of(path):
        from gateway.devices.modbus.bridge import Bridge

        return Bridge(path)
    from gateway.devices.modbus.adapter import Adapter

    return Adapter(path)


def port_key(path: str) -> str:
    """The same for every name of one adapter or bridge."""
    return f"{bridge.host} {bridge.port}" if (bridge := bridge_of(path)) else os.path.realpath(path)
