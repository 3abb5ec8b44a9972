"""Raspberry Pi OS keeps its log in memory, where a power cut erases the account of what led up to it."""

from contextlib import suppress

from deploy.installer.changes import Changes
from deploy.installer.system import ROOT, run, systemctl
from gateway.core.errors import PondcastError

DROP_IN = ROOT / "etc/systemd/journald.conf.d/60-pondcast.conf"  # after the system's 40, before raspi-config's 80
SETTINGS = "# Written by `pondcast install`.\n[Journal]\nStorage=persistent\nSystemMaxUse=64M\nSyncIntervalSec=1m\n"


def keep_on_card(changes: Changes) -> None:
    before = len(changes)
    changes.write(DROP_IN, SETTINGS.encode())
    if len(changes) > before:
        with suppress(PondcastError):  # then it applies from the next boot
            systemctl("try-restart", "systemd-journald")
            run("journalctl", "--flush", failure="{}")
