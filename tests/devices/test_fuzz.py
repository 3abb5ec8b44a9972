"""Seeded noise for the parsers of frames, payloads and the configuration, in a process with capped memory and CPU."""

import json
import resource
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.core.events import Reading
from gateway.devices.hub import Devices
from gateway.devices.modbus.frames import Rtu, Tcp, crc
from gateway.devices.modbus.port import BusError, Port, Station
from gateway.system.clock import Clock
from simulator.hardware.publishers import SHAPES
from tests.rig.programs import ROOT

MEMORY_BYTES, CPU_SECONDS = 512 << 20, 60
ODDITIES = [
    None,
    True,
    -1,
    1e308,
    10**400,
    "nan",
    "",
    "\ud800",
    "ON",
    "9999-12-31T23:59:59-23:59",
    "0001-01-01",
    [],
    {},
]


def mutated(noise, data):
    data = bytearray(data)
    for _ in range(noise.randint(1, 3)):
        at, size = noise.randrange(len(data) + 1), noise.choice([0, 1, 1, 5])
        data[at : at + size] = noise.choice([noise.randbytes(noise.randrange(3)), data[at : at + 9] * 50, b"[" * 2000])
    return bytes(data)


def twisted(noise, document):
    """The same shape, with something odd in a few places."""
    if noise.random() < 0.12:
        return noise.choice([*ODDITIES, [document], {"0": document}])
    if isinstance(document, dict):
        return {key: twisted(noise, value) for key, value in document.items()}
    return [twisted(noise, item) for item in document] if isinstance(document, list) else document


class Recording(Port):
    """Plays back, in random pieces, what `script` makes of each request."""

    timeout_seconds = quiet_seconds = 5
    retries = 0
    open = close = _note = lambda *_, **__: None

    def _send(self, station, frame):
        self.heard = self.script(frame)

    def _receive(self, seconds):
        size = self.noise.choice(self.sizes)
        piece, self.heard = self.heard[:size], self.heard[size:]
        return piece


def frames(noise):
    outcomes = Counter()
    for turn in range(1500):
        data, rtu, spoilt = noise.randbytes(12), turn % 2, turn % 3
        body = b"\x01\x03\x0c" + data

        def script(sent, body=body, rtu=rtu, spoilt=spoilt):
            frame = body + crc(body).to_bytes(2, "little") if rtu else sent[:4] + len(body).to_bytes(2) + body
            if spoilt:
                return mutated(noise, frame)[:700] if spoilt == 1 else noise.randbytes(noise.randrange(200))
            return noise.choice([b"", sent]) + noise.randbytes(noise.randrange(9)) + frame + b"\0" if rtu else frame

        port = Recording("fuzz", Rtu() if rtu else Tcp())
        port.noise, port.script, port.sizes = noise, script, noise.choice([[1], [600], [1, 2, 7, 30]])
        port.sizes = port.sizes if spoilt != 1 else [30, 600]
        try:
            got = port.registers(Station(1), 0, 6)
        except BusError:
            assert spoilt, "a good frame was missed"
            outcomes["refused"] += 1
        else:
            assert len(got) == 12 and (got == data or (spoilt and not rtu)), "TCP itself keeps its bytes whole"
            outcomes["read"] += 1
    assert min(outcomes.values()) > 400


def payloads(noise):
    from tests.devices.test_mqtt_probes import example

    handlers, events = [], []
    link = SimpleNamespace(connected=True, watch=lambda _: None, send=lambda *_: True)
    link.subscribe = lambda topic, handler: handlers.append((topic, handler))
    probes = [
        {key: value for key, value in example(shape)["pond"]["probe"][0].items() if key != "broker"} for shape in SHAPES
    ]
    relays = [
        {
            "relay": "tasmota",
            "topic": "t",
            "channel": 1,
            "feedback": {"topic": "f", "state_key": "a[b=1].c", "above": 1},
        },
        {"relay": "tasmota", "topic": "t", "channel": 2},
        {"relay": "shelly", "topic": "s"},
        {"relay": "mqtt", "topic": "m/set", "state_topic": "m", "availability_topic": "m/a"},
    ]
    pond = {"name": "p", "species": "tilapia", "probe": [probe | {"name": f"p{n}"} for n, probe in enumerate(probes)]}
    pond["aerator"] = [relay | {"name": f"a{n}"} for n, relay in enumerate(relays)]
    farm = {"farm": {"name": "f", "timezone": "Asia/Kolkata"}, "mqtt": {}, "mains": {"topic": "g"}, "pond": [pond]}
    clock = Clock()
    Devices(msgspec.convert(farm, Config), events.append, link, clock).start()
    seeds = [message for shape in SHAPES.values() for message in shape(6, 28, clock.now().wall, 1).values()]
    seeds += [
        {"StatusSNS": {"ANALOG": {"Temperature": 99}, "ENERGY": {"Power": [1, 2]}, "TempUnit": "F"}},
        {"StatusSTS": {"UptimeSec": 5, "POWER1": "ON", "POWER2": "OFF"}},
        {"PowerOnState": 5, "PulseTime1": {"Set": 400, "Remaining": 0}, "SetOption36": 1, "SetOption42": 90},
        {"Interlock": "ON", "Groups": "1,2"},
        {"POWER1": "OFF", "state": "ON", "a": [[{"b": 1, "c": 2}]], "params": {"switch:0": {"output": True}}},
        *({"id": kind, "result": {"output": False, "errors": ["overpower"], "apower": 1}} for kind in range(6)),
    ]
    for _ in range(2500):
        payload = json.dumps(twisted(noise, noise.choice(seeds))).encode()
        payload = mutated(noise, payload) if noise.random() < 0.2 else payload
        for topic, handler in noise.sample(handlers, 6):
            handler(topic, payload, noise.random() < 0.1)
    readings = [event for event in events if isinstance(event, Reading)]
    assert readings and all(abs(value) < 1e13 for reading in readings for value in reading.values.values())


def configurations(noise):
    from gateway.commissioning.first_file.template import first_configuration

    keys = {
        "name": "f",
        "timezone": "UTC",
        "species": "shrimp",
        "port": "tcp://b",
        "normally_closed": True,
        "salinity": 1,
    }
    lines = [
        line.removeprefix("# ") for line in first_configuration(**keys).splitlines() if "=" in line or "[" in line[:3]
    ]
    lines = [line for line in lines if not line.startswith("Lines")]
    values = ['"x"', "1e999", "-1", "[]", "{}", "{ do = {} }", "[[]]", '"\u00a0"', '"tcp://["', "true", "1979-05-27"]
    tomllib.loads("\n".join(lines))
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(600):
            edited, at = list(lines), noise.randrange(len(lines))
            edited[at] = noise.choice(["", f"{edited[at].partition('=')[0]}= {noise.choice(values)}"])
            data = "\n".join(edited).encode()
            (path := Path(folder, "farm.toml")).write_bytes(mutated(noise, data) if turn % 4 == 0 else data)
            try:
                read_config(path)
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
        for hard in ('"\\', '"""\\', "'''", "'", "\u00a0", "#", "a."):
            path.write_text("\u00a0" + hard * (900_000 // len(hard.encode())))
            with pytest.raises(InputError):
                read_config(path)
    assert min(outcomes.values()) > 50


@pytest.mark.parametrize("parser", [frames, payloads, configurations])
def test_no_input_crashes_a_parser_or_passes_for_what_it_is_not(parser):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    script = f"import random, tests.devices.test_fuzz as fuzz; fuzz.{parser.__name__}(random.Random(1))"
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, preexec_fn=cap, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
