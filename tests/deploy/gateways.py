"""Gateways for the tests: a real sshd on loopback, as an unprivileged user, installing under a temporary root.

SSH, Python, pip, Mosquitto and the daemon are real. What needs a booted system or root is played by `standins/`.
"""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path

import pytest

from gateway.store.database import FILE_NAME, open_for_writing
from tests.rig.programs import accepts, eventually, free_port, pondcast, program

SPARE_ID = 61234
USER_ID, GROUP_ID = (SPARE_ID, SPARE_ID) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


class Gateway:
    def __init__(self, name, ssh_config, source):
        self.source = source
        self.name, self.ssh_config, self.port = name, ssh_config, free_port()
        # Not under pytest's own folder, which only its owner may enter.
        self.root = Path(tempfile.mkdtemp(prefix="pi-", dir="/tmp"))
        self.state, self.config = self.root / "var/lib/pondcast", self.root / "etc/pondcast/farm.toml"
        self.run_folder = run = self.root / "run"
        shutil.copytree(Path(__file__).with_name("standins"), self.root / "standins")
        (self.root / "tmp").mkdir()
        run.mkdir()
        (run / "passwd").write_text(f"pi:x:{USER_ID}:{GROUP_ID}::{self.root}:/bin/sh\n")
        (run / "group").write_text(f"pi:x:{GROUP_ID}:\n")
        self.key = ssh_config.with_name(f"key-{self.port}")
        for key in (run / "host-key", self.key):
            subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        shutil.copy(f"{self.key}.pub", run / "authorized_keys")
        self._start_sshd()
        self.alias(name, self.port)

    def alias(self, name, port):
        """Enter this gateway in the operator's SSH configuration."""
        known = self.ssh_config.with_name("known_hosts")
        with known.open("a") as file:
            file.write(f"[127.0.0.1]:{port} {(self.run_folder / 'host-key.pub').read_text()}")
        with self.ssh_config.open("a") as file:
            file.write(
                f'Host "{name}"\nHostName 127.0.0.1\nPort {port}\nUser pi\nIdentityFile {self.key}\n'
                f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {known}\nStrictHostKeyChecking yes\n"
                "KexAlgorithms curve25519-sha256\nUpdateHostKeys no\n"
            )

    def _start_sshd(self, more_settings=""):
        wrapper = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None) or pytest.skip("libnss-wrapper is absent")
        run = self.run_folder
        self.environment = {
            "LD_PRELOAD": str(wrapper),
            "NSS_WRAPPER_PASSWD": str(run / "passwd"),
            "NSS_WRAPPER_GROUP": str(run / "group"),
            "PONDCAST_ROOT": str(self.root),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": f"{self.root}/standins:{self.root}/python/bin:{self.root}/usr/local/bin:/usr/bin:/bin:/usr/sbin",
            "LD_LIBRARY_PATH": f"{self.root}/python/lib",  # for a gateway that is given another Python
            "OPENBLAS_NUM_THREADS": "1",
        }
        (run / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {run}/host-key\nAuthorizedKeysFile {run}/authorized_keys\n"
            "PidFile none\nUsePAM no\nStrictModes no\nPasswordAuthentication no\nLogLevel ERROR\n"
            f"SetEnv {' '.join(f'{key}={value}' for key, value in self.environment.items())}\n{more_settings}"
        )
        self.hand_over(self.root)
        command = [program("sshd"), "-D", "-e", "-f", run / "sshd_config"]
        self._sshd = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.as_user)
        eventually(lambda: accepts(self.port))

    @property
    def as_user(self):
        """Arguments for `subprocess` that run a program as the gateway's user."""
        ids = {"user": USER_ID, "group": GROUP_ID, "extra_groups": []} if os.geteuid() == 0 else {}
        return {"env": self.environment | {"USER": "pi"}, "cwd": self.root, **ids}

    def hand_over(self, path):
        subprocess.run(["chown", "-hR", f"{USER_ID}:{GROUP_ID}", path], check=True)

    def shell(self, *command, **options):
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, **self.as_user, **options)

    def borrow_libraries(self, libraries):
        """Building them is most of an install's cost, so only one gateway does."""
        (self.root / "opt/pondcast").mkdir(parents=True)
        subprocess.run(["cp", "-al", libraries, self.root / "opt/pondcast"], check=True)
        for folder in ("opt", "opt/pondcast"):
            os.chown(self.root / folder, USER_ID, GROUP_ID)

    def operate(self, *arguments, source=None, **options):
        """Run a command on the operator's computer, from the unpacked wheel and outside the checkout."""
        environment = os.environ | {"PYTHONPATH": str(source or self.source or "")}
        options = {"cwd": self.ssh_config.parent, "env": environment, "input": ""} | options
        return pondcast(*arguments, "--ssh-config", self.ssh_config, **options)

    def install(self, *arguments, **options):
        result = self.operate("install", self.name, *arguments, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def another_version(self, folder, file, more_code):
        shutil.copytree(self.source, folder / "source")
        with (folder / "source" / file).open("a") as code:
            code.write(f"\n{more_code}\n")
        return folder / "source"

    def agents(self):
        """The ids of the agents that run on this gateway."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"deploy.agent\0{self.config}".encode() in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
        return found

    @contextmanager
    def link_that_breaks(self, name, up=inf, down=inf, once=lambda: True):
        """Another name for this gateway, whose link stalls after so many bytes and is cut `once` that is true."""

        def relay():
            with server.accept()[0] as near, socket.create_connection(("127.0.0.1", self.port)) as far:
                left, other = {near: up, far: down}, {near: far, far: near}
                while min(left.values()) > 0:
                    source = select.select([near, far], [], [])[0][0]
                    if not (data := source.recv(1024)):
                        return
                    other[source].sendall(data)
                    left[source] -= len(data)
                eventually(once)

        with socket.create_server(("127.0.0.1", 0)) as server:
            self.alias(name, server.getsockname()[1])
            threading.Thread(target=relay, daemon=True).start()
            yield name

    def status(self):
        return json.loads(self.operate("status", self.name, "--json").stdout)[0]

    def pid(self, unit="pondcast"):
        return int(self.shell("systemctl", "show", unit, check=True).stdout)

    def close(self):
        for unit in ("pondcast", "mosquitto", "pondcast-bridge"):
            self.shell("systemctl", "stop", unit)
        self._sshd.terminate()
        self._sshd.wait()
        shutil.rmtree(self.root, ignore_errors=True)


def new_ssh_config(folder):

    path = folder / "ssh config"
    path.write_text("GlobalKnownHostsFile none\nBatchMode yes\n")
    return path


def farm_file(folder, name="eluru", pond="north", farm='bundle = "none"', more=""):
    """A farm whose probe is not plugged in: the daemon has to run all the same."""
    folder.mkdir(exist_ok=True)
    path = folder / "farm.toml"
    path.write_text(
        f"# The owner's own words\n[farm]\nname = {json.dumps(name)}\ntimezone = 'UTC'\npoll_seconds = 1\n{farm}\n"
        f"[web]\nenabled = false\n[[pond]]\nname = {json.dumps(pond)}\nspecies = 'tilapia'\n"
        f"[[pond.probe]]\nmodel = 'renke-rs-ldo'\nport = './ttyUSB0'\naddress = 1\n{more}"
    )
    return path


def add_readings(state_dir, readings):
    """Store (time, pond, DO) as the daemon would have."""
    with closing(open_for_writing(state_dir / FILE_NAME)) as database:
        database.execute("BEGIN")
        database.executemany('INSERT INTO readings (time, pond, "do", temp) VALUES (?, ?, ?, 28.0)', readings)
        database.execute("COMMIT")


def pull_from_folder(config, out):
    """The real command and the real agent, with a script in place of ssh."""
    (ssh := config.with_name("ssh")).write_text(f"#!/bin/sh\nexec {sys.executable} -m deploy.agent {config}\n")
    ssh.chmod(0o755)
    result = pondcast("pull", "pi", "--out", out, env=os.environ | {"PATH": f"{config.parent}:/usr/bin:/bin"}, input="")
    assert result.returncode == 0, result.stderr
    return result
