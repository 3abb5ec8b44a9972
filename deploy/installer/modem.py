"""The modem's program, and a port that ModemManager leaves alone. The service's group dialout gives the access."""

import re
import shutil

from deploy import framing
from deploy.installer.changes import Changes
from deploy.installer.system import ROOT, apt_install
from gateway.config.contacts import Modem

RULES = ROOT / "etc/udev/rules.d/78-pondcast-modem.rules"  # after the links of 60, and before ModemManager's 80
HEADING = "# Written by `pondcast install`. ModemManager keeps the modem's other ports, and with them its internet.\n"


def set_up(modem: Modem | None, changes: Changes) -> None:
    if modem and not shutil.which("gammu"):
        framing.note("Installing Gammu")
        apt_install("gammu")
    rules = ""
    if modem and (device := re.fullmatch(r"/dev/([\w./:+@=#-]+)", modem.port)):
        for key in ("KERNEL", "SYMLINK"):
            rules += f'ACTION!="remove", SUBSYSTEM=="tty", {key}=="{device[1]}", ENV{{ID_MM_PORT_IGNORE}}="1"\n'
    before = len(changes)
    if rules or RULES.exists():
        changes.write(RULES, (HEADING + rules).encode())
    if rules and len(changes) > before and shutil.which("ModemManager"):
        framing.note("Unplug the modem and plug it in again, so that ModemManager lets go of its port")
