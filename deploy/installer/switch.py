"""The second half of an install, run by the new release: configuration, broker and unit, all or nothing."""

import json
import shutil
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from deploy import framing, settings
from deploy.backup.restoration import Restoration
from deploy.installer import bridge, broker, journal, modem, startup_watch, state_folder
from deploy.installer.changes import Changes
from deploy.installer.system import (
    ACCOUNT,
    BRIDGE,
    COMMANDS,
    CONFIG,
    CURRENT,
    LEFTOVER_RULES,
    LIBRARIES,
    PREVIOUS,
    RELEASES,
    SETTINGS,
    STATE,
    UNIT,
    packaged_unit,
    systemctl,
)
from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError, PondcastError
from gateway.daemon.lifecycle import SPARE_NAME
from gateway.daemon.requests import Brief

RELEASE = Path(sys.prefix)
# The archive of an install that a power cut has ended can hold passwords and a whole backup.
CLEAR_AT_BOOT = b"# Written by `pondcast install`.\nR! /var/tmp/pondcast-install-*\n"


class Switch:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        names = [name for name in archive.namelist() if name.startswith("settings/")]
        self._sent = {name.removeprefix("settings/"): archive.read(name) for name in names}
        self._archive = archive
        self._restoration: Restoration | None = None
        self._changes = Changes()
        self._old_release = CURRENT.resolve() if CURRENT.exists() else None
        self._had_service = UNIT.exists()
        self._restarted: list[str] = []
        self._last_good = (STATE / SPARE_NAME).read_bytes() if (STATE / SPARE_NAME).exists() else None
        self._old_config: Config | None = None
        with suppress(InputError):
            self._old_config = read_config(CONFIG, to_run=False)

    def run(self) -> str:
        try:
            return self._go()
        except Exception as error:  # whatever is wrong with the new version, the old one must come back
            kind = InputError if isinstance(error, InputError) else PondcastError
            said = str(error) if isinstance(error, PondcastError) else f"{type(error).__name__}: {error}."
            raise kind(f"{said} {self._go_back()}") from error
        finally:
            if self._restoration:
                self._restoration.close()
            _prune()

    def _go(self) -> str:
        if not self._sent and not CONFIG.exists():
            self._link_release()
            return (
                f"pondcast {RELEASE.name} is installed, and not started. On the gateway, use `pondcast scan`, "
                "`init` and `check`, then run `pondcast install --local --config farm.toml`."
            )
        before = startup_watch.status_of(self._old_config) if self._old_config else None
        config = self._configure()
        state_folder.provide(Path(config.farm.state_dir), self._changes)
        if "backup" in self._archive.namelist():
            framing.note("Unpacking the backup")
            force = json.loads(self._archive.read("contents.json"))["force"]
            self._restoration = Restoration(self._archive.open("backup"), Path(config.farm.state_dir), force)
        modem.set_up(config.modem, self._changes)
        self._set_up_brokers(config)

        framing.note("Starting the daemon")
        self._changes.write(UNIT, packaged_unit(ACCOUNT))
        self._changes.write(LEFTOVER_RULES, CLEAR_AT_BOOT)
        journal.keep_on_card(self._changes)
        self._link_release()
        self._restarted.append(ACCOUNT)
        systemctl("daemon-reload")
        systemctl("enable", ACCOUNT)
        systemctl("stop", ACCOUNT)
        if self._restoration:
            self._restoration.put_in_place()
            self._changes.undo.append(self._restoration.take_back)
            if self._restoration.set_aside.exists():
                framing.note(f"What was there before is kept in {self._restoration.set_aside}")
        else:
            state_folder.protect_saved_values(Path(config.farm.state_dir), self._changes)
        status = startup_watch.start_and_watch(config, before)
        if config.fleet:
            framing.note(bridge.report(config.farm.name, config.fleet))
        return _summary(status, before)

    def _set_up_brokers(self, config: Config) -> None:
        if config.mqtt and broker.is_ours(config):
            framing.note(f"Setting up Mosquitto; each client's password is in {broker.LOGINS}")
            if broker.set_up(config, config.mqtt, self._changes):
                self._restarted.append("mosquitto")
                broker.restart(read_config(CONFIG).mqtt or config.mqtt)
        elif config.mqtt:
            framing.note(f"Using the farm's own broker at {config.mqtt.host}")
        if bridge.set_up(config, self._changes):
            self._restarted.append(BRIDGE)
            bridge.apply()

    def _configure(self) -> Config:
        if self._sent:
            framing.note(f"Writing {CONFIG}")
            if CONFIG.exists() and CONFIG.read_bytes() != self._sent[settings.MAIN]:
                self._changes.write_secret(CONFIG.with_suffix(".toml.previous"), CONFIG.read_bytes())
        for name, content in self._sent.items():
            is_logins = name == settings.BROKER_LOGINS
            self._changes.write_secret(SETTINGS / name, broker.with_known_logins(content) if is_logins else content)
        config = read_config(CONFIG)
        if self._old_config and (farm := self._old_config.farm.name) != config.farm.name:
            raise InputError(
                f"This gateway guards the farm {farm!r}, and the configuration is for {config.farm.name!r}: "
                f"check the host, or to rename the farm edit {CONFIG} on the gateway."
            )
        # Files that someone made on the gateway must be readable by the daemon too.
        for name, content in settings.gather(CONFIG, config).items():
            self._changes.write_secret(SETTINGS / name, content)
        return config

    def _link_release(self) -> None:
        if self._old_release and self._old_release != RELEASE.resolve():
            self._changes.link(PREVIOUS, self._old_release)
        self._changes.link(CURRENT, RELEASE)
        for command in ("pondcast", "pondcast-agent"):
            self._changes.link(COMMANDS / command, CURRENT / "bin" / command)

    def _go_back(self) -> str:
        try:
            if ACCOUNT in self._restarted and not self._had_service:
                systemctl("disable", "--now", ACCOUNT)
                self._restarted.remove(ACCOUNT)
            elif ACCOUNT in self._restarted:
                with suppress(PondcastError):  # it saves once more as it ends, so this comes first
                    systemctl("stop", ACCOUNT)
            self._changes.take_back()
            if self._restarted:
                systemctl("daemon-reload")
            if "mosquitto" in self._restarted:
                with suppress(PondcastError):  # the daemon comes back with or without it, and raises the alarm
                    # With our settings gone, it would admit anonymous clients from this computer.
                    systemctl(*(["restart"] if broker.SETUP.exists() else ["disable", "--now"]), "mosquitto")
            if BRIDGE in self._restarted:
                with suppress(PondcastError):
                    bridge.apply()
            if ACCOUNT not in self._restarted:
                return "The gateway is as it was."
            set_aside = self._set_edit_aside()
            systemctl("restart", ACCOUNT)
        except (PondcastError, OSError) as error:
            return f"Going back failed too, so the ponds may be unguarded: {error}"
        return f"The gateway went back to {CURRENT.resolve().name}, which is running.{set_aside}"

    def _set_edit_aside(self) -> str:
        """The file may have been edited in place for this install, and then it is not the one that was running."""
        if self._last_good is None or not CONFIG.exists() or CONFIG.read_bytes() == self._last_good:
            return ""
        self._changes.write_secret(SETTINGS / settings.REFUSED, CONFIG.read_bytes())
        self._changes.write_secret(CONFIG, self._last_good)
        return f" It has its last good configuration again, and the edited one is in {SETTINGS / settings.REFUSED}."


def _summary(status: Brief, before: Brief | None) -> str:
    if before and before.bundle_path and status.bundle and status.bundle != before.bundle:
        framing.note(f"It forecasts with {status.bundle}, no longer with {before.bundle}: consider pushing a bundle")
    for alarm in status.farm.alarms:
        framing.note(f"Alarm: {alarm.message.render()}")
    return f"pondcast {RELEASE.name} is guarding {status.farm.name}."


def _prune() -> None:
    """Keep this release and the one before, with their libraries; also new libraries, which a retry will want."""
    kept = {link.resolve() for link in (CURRENT, PREVIOUS) if link.exists()}
    kept |= {(release / "libraries").resolve() for release in (*kept, RELEASE)}
    for folder in (*RELEASES.iterdir(), *LIBRARIES.iterdir()):
        if folder.resolve() not in kept:
            with suppress(OSError):
                (folder / "complete").unlink(missing_ok=True)
                shutil.rmtree(folder)


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1]) as archive:
        framing.answer(Switch(archive).run)
