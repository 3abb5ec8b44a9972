"""CPU time that the device layer spends on one probe read: `python benchmarks/devices.py`.

Sixteen simulated probes share a bus and are each read once a second. They run in a child process, which is not counted.
"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import msgspec

from gateway.config.schema import Config
from gateway.core.events import Event, Reading
from gateway.devices.hub import Devices
from gateway.system.clock import Clock

ADDRESSES = range(1, 17)
SECONDS = 30
WIRE_SECONDS = (8 + 17) * 10 / 9600


def serve(port: Path) -> None:
    from simulator.hardware import SimulatedBus, SimulatedProbe

    with SimulatedBus(port) as bus:
        for address in ADDRESSES:
            bus.add(SimulatedProbe("renke-rs-ldo", address, baud=9600)).delay_seconds = WIRE_SECONDS
        port.with_name("ready").touch()
        time.sleep(10 * SECONDS)


def measure(port: Path) -> None:
    probes = [{"model": "renke-rs-ldo", "port": str(port), "address": address, "baud": 9600} for address in ADDRESSES]
    farm = {"farm": {"name": "bench", "timezone": "UTC"}, "pond": [{"name": "p", "species": "shrimp", "probe": probes}]}
    events: list[Event] = []
    devices = Devices(msgspec.convert(farm, Config), events.append, None, Clock())
    devices.start()
    began = time.process_time()
    for _ in range(SECONDS):
        devices.poll()
        time.sleep(1)
    spent = time.process_time() - began
    devices.close()
    reads = sum(isinstance(event, Reading) for event in events)
    print(f"{reads} of {SECONDS * len(ADDRESSES)} reads, {1000 * spent / reads:.2f} ms of CPU each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder, "rs485")
        probes = multiprocessing.Process(target=serve, args=(port,), daemon=True)
        probes.start()
        while probes.is_alive() and not port.with_name("ready").exists():
            time.sleep(0.05)
        measure(port)
        probes.terminate()
