"""CPU time of one reading in the device layer, and on its way to the broker: `python benchmarks/devices.py`.

Sixteen simulated probes are each read once a second. They and Mosquitto run in other processes, which are not counted.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from gateway.config.schema import Config
from gateway.core.events import Reading
from gateway.devices.hub import Devices
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock
from tests.rig.broker import Broker

ADDRESSES = range(1, 17)
SECONDS = 30
WIRE_SECONDS = (8 + 17) * 10 / 9600


def serve(kind, folder, broker_port, pipe):
    """Sends the probes' tables through the pipe, and then plays the probes."""
    from simulator.hardware import SimulatedBridge, SimulatedBus, SimulatedMqttProbe, SimulatedProbe

    if kind == "MQTT":
        values = {"do": "object.dissolved_oxygen", "temp": "object.do_temp"}
        pipe.send([{"topic": f"probe/{address}", "values": values, "every_seconds": 1} for address in ADDRESSES])
        with SimulatedMqttProbe("chirpstack", broker_port) as sensor:
            while True:
                for address in ADDRESSES:
                    [message] = sensor.measure(6, 28, time.time()).values()
                    sensor.send({f"probe/{address}": json.dumps(message)})
                    time.sleep(1 / len(ADDRESSES))
    with SimulatedBus(folder / "rs485") if kind == "RS485" else SimulatedBridge() as bus:
        for address in ADDRESSES:
            probe = SimulatedProbe("renke-rs-ldo", address, lambda: {"do": 6 + time.time() % 60 / 60}, baud=9600)
            bus.add(probe).delay_seconds = WIRE_SECONDS
        pipe.send([{"model": "renke-rs-ldo", "port": bus.port, "address": each, "baud": 9600} for each in ADDRESSES])
        time.sleep(10 * SECONDS)


def measure(kind, publishing, broker_port):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("spawn").Process(
            target=serve, args=(kind, Path(folder), broker_port, theirs)
        )
        child.start()
        stack.callback(child.terminate)
        pond = {"name": "p", "species": "shrimp", "salinity": 15, "probe": ours.recv()}
        mqtt = {"host": "127.0.0.1", "port": broker_port}
        config = msgspec.convert({"farm": {"name": "bench", "timezone": "UTC"}, "mqtt": mqtt, "pond": [pond]}, Config)
        link, readings = MqttLink(config.mqtt), []

        def emit(event):
            if isinstance(event, Reading):
                readings.append(event)
                if publishing:
                    link.deliver("reading", msgspec.json.encode(event), False, lambda: None)

        devices = Devices(config, emit, link, Clock())
        for part in (link, devices):
            part.start()
            stack.callback(part.close)
        for second in range(-3, SECONDS):
            if second == 0:
                began, before = time.process_time(), len(readings)
            devices.poll()
            time.sleep(1)
        spent, reads = time.process_time() - began, len(readings) - before
    print(f"{kind}{', published' if publishing else ''}: {reads} readings, {1000 * spent / reads:.2f} ms of CPU each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder, "broker"))
        broker.start()
        try:
            for kind, publishing in (("RS485", False), ("RS485", True), ("Modbus TCP", False), ("MQTT", False)):
                measure(kind, publishing, broker.port)
        finally:
            broker.stop()
