"""Where things go on a gateway, and how its own programs are run."""

import os
import re
import subprocess
from pathlib import Path

from gateway.core.errors import PondcastError

ACCOUNT = "pondcast"  # the user, the group and the service
BRIDGE = "pondcast-bridge"

ROOT = Path(os.environ.get("PONDCAST_ROOT", "/"))
HOME = ROOT / "opt/pondcast"
RELEASES = HOME / "releases"
LIBRARIES = HOME / "libraries"
CURRENT = HOME / "current"
PREVIOUS = HOME / "previous"
COMMANDS = ROOT / "usr/local/bin"
SETTINGS = ROOT / "etc/pondcast"
CONFIG = SETTINGS / "farm.toml"
STATE = ROOT / "var/lib/pondcast"
UNIT = ROOT / "etc/systemd/system/pondcast.service"
LEFTOVER_RULES = ROOT / "etc/tmpfiles.d/pondcast.conf"
MOSQUITTO = ROOT / "etc/mosquitto"


def run(*command: str | Path, failure: str) -> str:
    """The program's output. If it fails, the error is `failure`, with the program's last words in place of `{}`."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last = (done.stderr or done.stdout).strip().rpartition("\n")[2].rstrip(".")
        raise PondcastError(failure.replace("{}", last or f"exit status {done.returncode}"))
    return done.stdout


def apt_install(package: str) -> None:
    failure = f"{package} could not be installed ({{}}): give the gateway internet once, or install it with dpkg."
    apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300")
    run(*apt, "update", failure=failure)
    run(*apt, "install", "--yes", "--no-install-recommends", package, failure=failure)


def systemctl(*arguments: str) -> str:
    return run("systemctl", *arguments, failure=f"`systemctl {' '.join(arguments)}` failed ({{}}).")


def packaged_unit(service: str) -> bytes:
    return (Path(__file__).parents[1] / f"systemd/{service}.service").read_bytes()


def last_words(service: str, preferred: str = "") -> str:
    """The last line that the service has logged or, if there is one, the last that matches `preferred`."""
    journal = ["journalctl", "--identifier", service, "--lines", "20", "--output", "cat", "--quiet", "--no-pager"]
    said = subprocess.run(journal, capture_output=True, text=True, errors="replace").stdout.strip().splitlines()
    telling = [line for line in said if re.search(preferred, line, re.IGNORECASE)] or said
    return telling[-1].rstrip(".") if telling else f"see `journalctl -u {service}`"
