"""The other end of the wire: probes and relays that speak the real protocols, and fail on request.

Nothing here is built from the gateway's profiles or drivers, so a mistake in those is not mirrored.
"""

from simulator.hardware.board import SimulatedBoard as SimulatedBoard
from simulator.hardware.bridge import SimulatedBridge as SimulatedBridge
from simulator.hardware.bus import SimulatedBus as SimulatedBus
from simulator.hardware.generic import SimulatedMqttRelay as SimulatedMqttRelay
from simulator.hardware.modem import SimulatedModem as SimulatedModem
from simulator.hardware.probes import SimulatedProbe as SimulatedProbe
from simulator.hardware.publishers import SimulatedMqttProbe as SimulatedMqttProbe
from simulator.hardware.shelly import SimulatedShelly as SimulatedShelly
from simulator.hardware.tasmota import SimulatedTasmota as SimulatedTasmota
