"""A fleet of simulated farms in real time: `python -m benchmarks.fleet [FARMS]`. It takes about 20 minutes.

Each farm is the real controller and the real output, with its own login and TLS connection to the operator's real
broker. Two of them go through a real Mosquitto bridge, and a relay that counts their traffic. `pondcast fleet` is a
process. That makes five processes, however many farms there are.
"""

import gzip
import math
import os
import random
import select
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.request import Request, urlopen

from msgspec import structs

from fleet.set_up import broker_of
from gateway.config.fleet import Fleet, login_of
from gateway.core.commands import Acknowledge
from gateway.outputs.fleet import FleetOutput
from gateway.system.broker_link import MqttLink
from tests.control.bench import Bench, pond
from tests.fleet.rig import Operator
from tests.rig.ntfy import Ntfy
from tests.rig.programs import PONDCAST, accepts, eventually

MINUTE, MONTH = 60, 30 * 86400
HEADER_BYTES = 52  # IPv4, and TCP with timestamps
PONDS, BRIDGES = 14, 2


class Farm(Bench):
    def __init__(self, name: str, table: Fleet, rng: random.Random) -> None:
        super().__init__(*(pond(f"pond {n + 1}") for n in range(PONDS)), farm={"name": name}, do=rng.uniform(5.5, 8))
        self.config = structs.replace(self.config, fleet=table)
        self.low, self.is_alive, self.quarter = rng.choice([3.2, 4.8, 5.0, 5.2, 5.4]), True, -1
        self.clock = SimpleNamespace(now=lambda: self.now)
        self.run(MINUTE)
        self.output = FleetOutput(self, table)

    def live(self, until: float) -> None:
        if self.time // 900 != self.quarter:
            self.quarter = self.time // 900
            for number, each in enumerate(self.config.ponds):
                self.forecast(off=[self.low + number / 10], on=[6], name=each.name)
        self.run(max(0, until - self.time))
        actions, self.actions = self.actions, []
        for _, action in actions:
            self.output.handle(action)
        self.output.tick()


class Meter:
    """Passes one connection on to the broker, and counts its `traffic` both ways, with IP and TCP headers."""

    def __init__(self, broker_port: int) -> None:
        server = socket.create_server(("127.0.0.1", 0))
        self.port, self.traffic = server.getsockname()[1], 0
        threading.Thread(target=self._carry, args=(server, broker_port), daemon=True).start()

    def _carry(self, server: socket.socket, broker_port: int) -> None:
        with server:
            near = server.accept()[0]
        with near, socket.create_connection(("127.0.0.1", broker_port)) as far, suppress(OSError):
            other, carried = {near: far, far: near}, 0
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)
                carried += len(data)
                info = near.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 144)
                self.traffic = carried + HEADER_BYTES * sum(struct.unpack_from("II", info, 136))


class Show:
    def __init__(self, operator: Operator, phone: Ntfy, names: list[str]) -> None:
        self.operator, self.phone, self.meters, self.farms = operator, phone, [], []
        self.start_fleet()
        rng = random.Random(0)
        for name in names[:BRIDGES]:
            self.meters.append(meter := Meter(operator.port))
            self.farms.append(Farm(name, operator.bridge(name, retry_seconds=60, port=meter.port).table, rng))
        for name in names[BRIDGES:]:
            table = Fleet(**tomllib.loads(operator.table(name))["fleet"])
            login = structs.replace(broker_of(operator.config), username=login_of(name), password=table.password)
            with patch("gateway.outputs.fleet.MqttLink", return_value=MqttLink(login)):
                self.farms.append(Farm(name, table, rng))
        self.began, self.starts, self.told = time.monotonic(), [rng.uniform(0, MINUTE) for _ in names], 0

    def start_fleet(self) -> None:
        self.fleet = subprocess.Popen([*PONDCAST, "fleet", self.operator.path], stderr=subprocess.DEVNULL)
        self.operator.callback(self.fleet.terminate)
        eventually(lambda: accepts(self.operator.page_port))

    def run(self, minutes: float, title: str) -> None:
        print(f"{self.minute():5.1f} min: {title}", flush=True)
        end = time.monotonic() + minutes * MINUTE
        while (now := time.monotonic()) < end:
            for farm, start in zip(self.farms, self.starts, strict=True):
                if farm.is_alive and now - self.began > start:
                    farm.live(MINUTE + math.floor(now - self.began - start))
            for message in self.phone.on("boss")[self.told :]:
                self.told += 1
                print(f"{self.minute():5.1f} min:   phone, {message['priority']}: {message['title']}", flush=True)
                if message["actions"]:
                    self.phone.tap(message)
            time.sleep(1)

    def minute(self) -> float:
        return (time.monotonic() - self.began) / MINUTE

    def page(self) -> bytes:
        address = f"http://127.0.0.1:{self.operator.page_port}/"
        with urlopen(Request(address, headers={"Accept-Encoding": "gzip"})) as answer:
            return answer.read()


def measure(show: Show) -> None:
    processes = show.fleet, show.operator.broker.process
    traffic, before = [meter.traffic for meter in show.meters], list(map(cpu_seconds, processes))
    show.run(10, "one of the two answers")
    spent = [(meter.traffic - earlier) * MONTH / 600 / 1e6 for meter, earlier in zip(show.meters, traffic, strict=True)]
    print("Traffic in 30 days: {:.0f} MB for a calm farm, {:.0f} MB for one with three critical alarms".format(*spent))
    after = list(map(cpu_seconds, processes))
    print("Share of a core: fleet {:.2%}, broker {:.2%}".format(*((after[n] - before[n]) / 600 for n in (0, 1))))
    page = [show.page() for _ in range(20)][-1]
    cards, each = gzip.decompress(page).count(b"<article"), (cpu_seconds(show.fleet) - after[0]) / 20
    print(f"Page: {cards} cards, {len(page) / 1000:.0f} kB, {1000 * each:.0f} ms of CPU")
    memory = Path(f"/proc/{show.fleet.pid}/status").read_text().split("VmRSS:")[1].split()[0]
    print(f"Memory of the fleet: {int(memory) / 1024:.0f} MiB")


def cpu_seconds(process: subprocess.Popen) -> float:
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def main(count: int) -> None:
    phone, names = Ntfy(), [f"farm {number + 1}" for number in range(count)]
    phone.start()
    contact = f'[[contact]]\nname = "boss"\nurl = "{phone.url("boss")}"'
    with tempfile.TemporaryDirectory() as folder, Operator(Path(folder), names, contact) as operator:
        show = Show(operator, phone, names)
        print(f"The page is at http://127.0.0.1:{operator.page_port}/")
        print(f"One connection with its TLS handshake: {show.meters[0].traffic / 1000:.1f} kB")
        show.run(2, "the farms start")
        ignored, answered, dead = show.farms[1], show.farms[count // 3], show.farms[-1]
        for farm in (ignored, answered):
            for number in range(3):
                farm.set_do(1.1 + number / 5, f"pond {number + 3}")
        dead.is_alive = False
        show.run(2, "oxygen crashes at two farms, and the gateway of a third dies")
        answered.send(Acknowledge(source="web", by="Ravi"))
        measure(show)
        show.fleet.kill()
        show.fleet.wait()
        show.start_fleet()
        show.run(6, "the fleet is killed and started again")
        print("Farms that are not heard:", gzip.decompress(show.page()).count(b"Not heard for"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
