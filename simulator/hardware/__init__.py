"""The other end of the wire: probes and relays that speak the real protocols, and fail on request.

Nothing here is built from the gateway's profiles or drivers, so a mistake in those is not mirrored.
"""

from simulator.hardware.board import SimulatedBoard
from simulator.hardware.bus import SimulatedBus
from simulator.hardware.generic import SimulatedMqttRelay
from simulator.hardware.probes import SimulatedProbe
from simulator.hardware.shelly import SimulatedShelly
from simulator.hardware.tasmota import SimulatedTasmota

__all__ = [
    "SimulatedBoard",
    "SimulatedBus",
    "SimulatedMqttRelay",
    "SimulatedProbe",
    "SimulatedShelly",
    "SimulatedTasmota",
]
