"""The farm around the emulated gateway: water, probes, relays and a phone, which outlast every power cut."""

import json
import random
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

from deploy import install_archive
from simulator.hardware import SimulatedBoard, SimulatedBridge, SimulatedProbe, SimulatedTasmota
from tests.rig.ntfy import Ntfy
from tests.rig.programs import PONDCAST, ROOT
from tests.system.image import SUDO_PASSWORD
from tests.system.machine import PHONE, Machine, note, until

PORT = "/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_PONDS-if00-port0"
POLL_SECONDS = 10
SPARES = [f"spare-{letter}" for letter in "abcdefghijklmnopqrst"]  # each can be made to raise one new alarm
# The `NEEDY` ponds always need their aerators, and `crisis` always has a critical alarm.
WATER = {"wifi": 3.3, "wired": 3.3, "calm": 7.0, "crisis": 0.8, "harvested": 7.0, **dict.fromkeys(SPARES, 7.0)}
NEEDY = ("wifi", "wired")
AERATORS = {
    "wifi": 'relay = "tasmota"\ntopic = "wifi"\nnormally_closed = false',
    "calm": 'relay = "tasmota"\ntopic = "calm"\nnormally_closed = false',
    "wired": f'relay = "modbus"\nport = "{PORT}"\naddress = 99\nnormally_closed = true',
}


def configuration(states_wiring=True):
    text = (
        f'[farm]\nname = "eluru"\ntimezone = "Asia/Kolkata"\npoll_seconds = {POLL_SECONDS}\nstagger_seconds = 2\n'
        f'[mqtt]\nhost = "localhost"\n[[contact]]\nname = "Ravi"\nurl = "ntfy://{PHONE}/ravi"\n'
    )
    for address, pond in enumerate(WATER, 1):
        text += f'[[pond]]\nname = "{pond}"\nspecies = "tilapia"\n'
        text += f'[[pond.probe]]\nmodel = "renke-rs-ldo"\nport = "{PORT}"\naddress = {address}\nbaud = 9600\n'
        text += f'[[pond.aerator]]\nname = "paddle"\n{AERATORS[pond]}\n' if pond in AERATORS else ""
    return text if states_wiring else text.replace("normally_closed = false", "")


class Farm(ExitStack):
    def __init__(self, work, folder):
        super().__init__()
        folder.mkdir(exist_ok=True)
        shutil.rmtree(folder / "version", ignore_errors=True)
        self.work, self.folder, self.do, self.known = work, folder, dict(WATER), {}
        self.modes, self.spares, self.crashed = {"harvested": "empty"}, list(SPARES), []
        bus, noise = self.enter_context(SimulatedBridge(passes_rtu=True)), random.Random(0)
        for address, pond in enumerate(WATER, 1):

            def water(pond=pond):
                return {"do": self.do[pond] + noise.uniform(-0.04, 0.04), "temp": 28 + noise.uniform(-0.05, 0.05)}

            bus.add(SimulatedProbe("renke-rs-ldo", address, source=water))
        self.adapter, self.contacts, self.commanded = bus, {}, set()
        self._wire("wired", bus.add(SimulatedBoard(99, normally_closed=True)).relays[0])
        self.phone = Ntfy()
        self.phone.start()
        self.callback(self.phone.stop)
        self.pi = Machine(work / "image", folder, int(bus.port.rpartition(":")[2]), self.phone.port)
        self.callback(self.pi.cut_power)
        self.last_status = {}

    def start(self, card):
        """Boot an installed gateway, and note the alarms that must never be lost."""
        self.pi.insert_card(card)
        self.pi.boot()
        self.connect_relays()
        self.protects()

    def keep_logs(self, name="journal"):
        journal = self.pi.attempt("journalctl --no-pager --output short-iso --lines 3000").stdout
        (self.folder / f"{name}.log").write_text(f"{journal}\n{json.dumps(self.last_status)}\n")

    def connect_relays(self):
        logins = json.loads(self.pi.run("cat /etc/pondcast/broker-logins.json"))
        until(lambda: self.pi.unit("mosquitto", "ActiveState") == "active", "Mosquitto runs", pause=3)
        for topic in ("wifi", "calm"):
            relay = SimulatedTasmota(topic, self.pi.mqtt_port)
            relay.login = f"relay-{topic}", logins[f"relay-{topic}"]
            self._wire(topic, relay.relays[0])
            self.enter_context(relay)

    def _wire(self, pond, contact):
        def set_noted(*arguments, set=contact.set):
            self.commanded.add(pond)
            set(*arguments)

        self.contacts[pond], contact.set = contact, set_noted

    def file(self, text):
        (path := self.folder / "farm.toml").write_text(text)
        return path

    def begin(self, *arguments, source=ROOT):
        """A command on the operator's computer, from the given checkout."""
        own = source / ".venv/bin/pondcast"
        wheels = ["--wheels", self.work / "wheels"] if arguments[0] in ("install", "restore") else []
        command = [*([own] if own.exists() else PONDCAST), *arguments, *wheels, "-F", self.pi.ssh_config]
        note(f"pondcast {' '.join(map(str, arguments))}")
        process = subprocess.Popen(
            command, cwd=source, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        process.stdin.write(f"{SUDO_PASSWORD}\n")
        process.stdin.close()
        return process

    def operate(self, *arguments, source=ROOT, exit_status=0):
        with self.begin(*arguments, source=source) as process:
            said = "".join(note(f"  {line.rstrip()}") or line for line in process.stdout)
        assert process.returncode == exit_status and "Traceback" not in said, said
        return said

    def install_until(self, stage, seconds, source=ROOT):
        """An install that is still under way, so many seconds after it has named the stage."""
        install = self.begin("install", "pi", source=source)
        said = []
        assert any(said.append(line) or stage in line for line in install.stdout), said
        time.sleep(seconds)
        note(f"{seconds:.0f} s after {stage!r}")
        return install

    def another_version(self, file, more_code):
        for name, content in install_archive.code().items():
            (path := self.folder / "version" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content + f"\n{more_code}\n".encode() * (name == file))
        return self.folder / "version"

    def ask(self, **request):
        """The daemon's answer, or {} while it gives none."""
        with socket.socket(socket.AF_UNIX) as connection, suppress(OSError, ValueError):
            connection.settimeout(30)
            connection.connect(str(self.pi.daemon_socket))
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as answers:
                return json.loads(answers.readline())
        return {}

    def status(self):
        told = self.ask(command="status")
        self.last_status = told and told["farm"] | {"bundle": told["bundle"]}
        return self.last_status

    def release(self):
        return self.pi.run("readlink /opt/pondcast/current").rpartition("/")[2]

    def forecasts(self):
        """With which bundle."""
        return until(lambda: self.status().get("bundle"), "it forecasts", pause=2)

    def alarms(self, status=None):
        listed = (status or self.status()).get("alarms", ())
        return {(alarm["pond"], alarm["kind"]): alarm for alarm in listed if alarm["active"]}

    def called_about(self, words):
        return any(words in f"{each['title']} {each['message']}" for each in self.phone.on("ravi"))

    def crash(self):
        """Take the oxygen from a pond that had no alarm."""
        self.crashed.append(pond := self.spares.pop(0))
        self.do[pond] = 0.7
        return pond

    def readings(self):
        """The time and the pond of all that are stored."""
        self.pi.run("pondcast export --out /dev/shm/log.csv", "pi")
        lines = self.pi.run("cat /dev/shm/log.csv; rm /dev/shm/log.csv").splitlines()[1:]
        return {tuple(line.split(",")[:2]) for line in lines}

    def is_guarded(self):
        """It protects, every low pond has its alarm, and the phone has heard of each, and leases are renewed."""
        self.commanded.clear()
        self.protects()
        low = {"crisis", *self.crashed}
        until(lambda: low <= self.note_alarms().keys(), "every low pond has its alarm", pause=2)
        for pond in self.crashed:
            until(lambda pond=pond: self.called_about(pond), f"the phone has heard of {pond}")
        until(lambda: "calm" in self.commanded, "the resting relay has had a command", seconds=200)
        note(f"Guarded, with the alarms {sorted({kind for _, kind in self.alarms(self.last_status)})}")
        return self.last_status

    def protects(self):
        """Every probe is read, the ponds that need it are aerated, and every mode and alarm is kept."""
        status = until(self._status_of_the_water, "every probe is read", pause=2)
        assert {pond["name"]: pond["mode"] for pond in status["ponds"] if pond["mode"] != "normal"} == self.modes
        self.note_alarms(status)
        until(lambda: all(self.contacts[pond].running for pond in NEEDY), "the aerators run", seconds=200)

    def note_alarms(self, status=None):
        if status := status or self.status():
            standing = {
                pond: alarm["id"]
                for (pond, kind), alarm in self.alarms(status).items()
                if (kind, alarm["severity"]) == ("low_do", "critical")
            }
            assert self.known.items() <= standing.items(), "an alarm was lost, or came back as another"
            self.known = standing
        return self.known

    def stop_aerators(self, *ponds):
        """While the gateway cannot see it, and with no timer, so that only the gateway can start them again."""
        for pond in ponds or NEEDY:
            self.contacts[pond].set(self.contacts[pond].normally_closed)

    def cut_power(self):
        self.pi.cut_power()
        self.stop_aerators()

    def _status_of_the_water(self):
        status = self.status()
        stocked = [pond for pond in status.get("ponds", ()) if pond["mode"] == "normal"]
        is_read = all(abs(pond["values"].get("do", -9) - self.do[pond["name"]]) < 0.3 for pond in stocked)
        return status if is_read and all(pond["age"] < 4 * POLL_SECONDS for pond in stocked) else None
