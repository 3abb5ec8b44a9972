"""`make system-test STEPS=extras`: the fleet, the tunnel, the modem and the rarer mishaps, on the same Debian."""

import random
import re

import pytest

from simulator.hardware.modem import SimulatedModem
from tests.fleet.manual import from_the_manual
from tests.system.farm import PORT, configuration
from tests.system.machine import PHONE, until

pytestmark = pytest.mark.timeout(0)


def test_the_farm_joins_a_fleet_as_the_manual_says(upgraded):
    """The guest is also the operator's server."""
    farm, pi = upgraded, upgraded.pi
    own = from_the_manual("Coastal farms").replace("ntfy://a-long-secret-topic", f"ntfy://{PHONE}/lakshmi")
    pi.write("fleet.toml", own.replace("farms =", "unanswered_minutes = 2\nfarms =") + "[web]\nport = 8090\n", "pi")
    pi.write("/etc/sudoers.d/pi", "pi ALL=(ALL) NOPASSWD: ALL\n")
    pi.run(f"set -e; {from_the_manual('--set-up')}", "pi")
    (farm.folder / "fleet.crt").write_text(pi.run("cat fleet-state/fleet.crt", "pi") + "\n")
    config = farm.file(configuration() + pi.run("cat fleet-state/farms/eluru.toml", "pi"))
    assert "The bridge is connected" in farm.operate("install", "pi", "--config", config)
    farm.crash()
    until(lambda: farm.phone.on("lakshmi"), "the operator is called")
    assert "Nobody at eluru has answered" in farm.phone.on("lakshmi")[0]["message"]

    farm.cut_power()
    pi.boot()
    farm.is_guarded()
    page = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8090').read().decode())"
    until(lambda: "Nobody at eluru has answered" in pi.attempt("python3 -", input=page).stdout, "it is heard again")

    config.write_text(re.sub(r'password = ".*"', 'password = "a-wrong-one"', config.read_text()))
    assert re.search("NOT connected.*not authorised", farm.operate("install", "pi", "--config", config))
    farm.operate("install", "pi", "--config", farm.file(configuration()))
    assert (pi.unit("pondcast-bridge", "LoadState"), pi.unit("pondcast-bridge", "MainPID")) == ("not-found", "0")
    farm.is_guarded()


def test_ssh_reaches_the_gateway_through_its_tunnel_as_the_manual_says(upgraded):
    """The guest is also the operator's server."""
    farm, pi = upgraded, upgraded.pi
    pi.write("/etc/sudoers.d/pi", "pi ALL=(ALL) NOPASSWD: ALL\n")
    pi.write("/etc/ssh/sshd_config.d/tunnel.conf", from_the_manual("Match User"))
    pi.run("useradd --create-home --shell /usr/sbin/nologin tunnel && systemctl reload ssh")
    pi.await_login()
    key = pi.run('ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/tunnel && cat ~/.ssh/tunnel.pub', "pi")
    pi.write("~/.ssh/config", from_the_manual("RemoteForward"), "pi")
    pi.write("/home/tunnel/.ssh/authorized_keys", from_the_manual("permitlisten").replace("KEY", key))
    pi.run("ssh-keyscan localhost > ~/.ssh/known_hosts", "pi")

    pi.run(f"set -e; {from_the_manual('pondcast-tunnel@pi')}", "pi")
    alias = from_the_manual("ProxyJump").replace("ProxyJump localhost", "ProxyJump pi")
    pi.ssh_config.write_text(alias + pi.ssh_config.read_text())
    for trouble in ("true", "systemctl kill --signal=KILL pondcast-tunnel@pi; sleep 5"):
        pi.run(trouble)
        until(lambda: ":0899 " in pi.run("cat /proc/net/tcp"), "the tunnel listens on port 2201")
        assert re.search(r"CRITICAL  eluru  eluru: Act now", farm.operate("status", "eluru", "--brief"))


def test_the_modem_calls_from_inside_the_sandbox_after_a_boot_without_the_adapter(upgraded, tmp_path):
    farm, pi, number = upgraded, upgraded.pi, "+999555000111"
    modem = farm.enter_context(SimulatedModem(tmp_path / "modem"))
    pi.run("head -c 4096 /dev/zero > /var/lib/mosquitto/mosquitto.db && chown mosquitto /var/lib/mosquitto/* && sync")
    farm.cut_power()
    pi.modem_port = modem.port
    farm.adapter.unplug()
    pi.boot()
    until(lambda: (None, "bus_lost") in farm.alarms(), "the daemon runs, and misses its port")
    farm.adapter.plug()
    farm.is_guarded()

    table = f'[modem]\nport = "{PORT.replace("PONDS", "MODEM")}"\nnumber = "{modem.number}"\nring_seconds = 10\n'
    config = configuration().replace('name = "Ravi"', f'name = "Ravi"\nphone = "{number}"') + table
    assert "Installing Gammu" in farm.operate("install", "pi", "--config", farm.file(config))
    farm.ask(command="ack")
    pond = farm.crash()
    (text, *_) = until(lambda: [each for each in modem.texts_to(number) if pond in each], "the SMS has come")
    until(lambda: number in modem.calls, "the phone rings")
    modem.receive(number, re.search(r"Reply (\d+)", text)[1])
    until(lambda: farm.alarms().get((pond, "low_do"), {}).get("acknowledged"), "the reply has acknowledged it")


def test_going_back_to_the_release_and_a_power_cut_on_the_way_forward(upgraded, released):
    farm, readings = upgraded, upgraded.readings()
    said = farm.operate("install", "pi", "--config", farm.file(configuration()), source=released)
    assert "is guarding" in said
    # As the manual says, the release cannot read the saved values of a later one.
    farm.known = {}
    farm.pi.run("pondcast set harvested empty --confirm harvested", "pi")
    farm.crash()
    assert "level" not in farm.is_guarded()
    assert "gives no verdict" in farm.operate("status", "pi", "--brief")
    with farm.install_until("Starting the daemon", random.uniform(0, 15)) as install:
        farm.cut_power()
        install.kill()
    farm.pi.boot()
    farm.is_guarded()
    farm.operate("install", "pi")
    assert "level" in farm.is_guarded() and readings <= farm.readings()
