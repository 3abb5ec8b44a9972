"""The operator's broker as `--set-up` writes it, and bridges as `install` writes them: real Mosquittos, on loopback."""

import getpass
import json
import re
import subprocess
import threading
import tomllib
from contextlib import ExitStack, closing

from deploy.installer import bridge
from deploy.mosquitto import password_file
from fleet.config import read_fleet
from fleet.set_up import CERTIFICATE, SETUP, set_up
from gateway.config.fleet import LOCAL_LOGIN
from gateway.config.fleet import Fleet as FleetTable
from gateway.system.broker_link import MqttLink
from tests.rig.programs import accepts, eventually, free_port, program


class Mosquitto:
    def __init__(self, path, settings, port):
        self.path, self.port, self.log = path, port, path.with_suffix(".log")
        path.write_text(settings)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.path], stderr=log)
        eventually(lambda: accepts(self.port))
        return self

    def stop(self):
        self.process.kill()  # it misses a SIGTERM that comes as it starts
        self.process.wait()


def listen(stack, broker, topics="#"):
    link = stack.enter_context(closing(MqttLink(broker)))
    link.heard = []
    link.subscribe(topics, lambda *message: link.heard.append(message))
    link.start()
    eventually(lambda: link.connected)
    publish(link, "subscribed", "")
    return link


def publish(link, topic, payload, retain=False):
    taken = threading.Event()
    assert link.deliver(topic, payload, retain, taken.set) and taken.wait(30)


class Operator(ExitStack):
    def __init__(self, folder, farms, more="", settings=""):
        super().__init__()
        folder.mkdir(exist_ok=True)
        self.path, self.port, self.page_port = folder / "fleet.toml", free_port(), free_port()
        self.path.write_text(
            f'[fleet]\nname = "Coast"\ntimezone = "UTC"\nhost = "127.0.0.1"\nport = {self.port}\n{settings}\n'
            f"farms = {json.dumps(list(farms))}\n[web]\nport = {self.page_port}\n{more}"
        )
        self.config = read_fleet(self.path)
        set_up(self.path, self.config)
        self.certificate, listener = self.config.folder / CERTIFICATE, f"listener {self.port}"
        written = (self.config.folder / SETUP).read_text().replace(listener, f"{listener} 127.0.0.1")
        self.broker = self._run(Mosquitto(folder / "broker.conf", written, self.port))

    def loosen(self):
        """As somebody's own broker may be: with no access rules, and keeping retained messages."""
        self.broker.stop()
        self.broker.path.write_text(re.sub("(acl_file|retain_available) .*", "", self.broker.path.read_text()))
        self.broker.start()

    def table(self, farm):
        """What is added to that farm's configuration."""
        text = (self.config.folder / f"farms/{farm}.toml").read_text()
        return text.replace(f'"{CERTIFICATE}"', json.dumps(str(self.certificate))) + f"local_port = {free_port()}\n"

    def bridge(self, farm, retry_seconds=1, **changes):
        """A running bridge. Its `table` is the farm's [fleet]."""
        table = FleetTable(**tomllib.loads(self.table(farm))["fleet"] | changes)
        passwords = self.path.with_name(f"bridge-{table.local_port}.passwd")
        passwords.write_bytes(password_file({LOCAL_LOGIN: table.password}))
        passwords.chmod(0o600)
        settings = f"user {getpass.getuser()}\n" + bridge.settings(farm, table, passwords, table.ca_file)
        settings = settings.replace(f"restart_timeout {bridge.RETRY_SECONDS}", f"restart_timeout {retry_seconds}")
        running = self._run(Mosquitto(passwords.with_suffix(".conf"), settings, table.local_port))
        running.table = table
        return running

    def _run(self, mosquitto):
        self.callback(mosquitto.start().stop)
        return mosquitto
