"""How an installer's command reaches the farm: through the running daemon, or directly if there is none."""

import getpass
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import cast

from msgspec import structs

from gateway.config.devices import Wired
from gateway.config.schema import Config
from gateway.core.actions import Reply
from gateway.core.commands import Command, SetMode
from gateway.core.errors import InputError, PondcastError
from gateway.core.status import FarmStatus, PondStatus
from gateway.daemon import requests
from gateway.daemon.installer import BusAnswer, Wiring, exchange, wiring_of
from gateway.daemon.requests import InstallerRequest, NotRunningError
from gateway.devices.modbus import make_port
from gateway.devices.modbus.port import BusError, Master, Station
from gateway.store.installer_record import InstallerRecord, Kind, Subject

OPTIONAL_ANSWER = cast(type[BusAnswer | None], BusAnswer | None)


class SharedPort(Master):
    """Each request goes through the daemon if the port is its own. Otherwise the port is opened for that request
    alone, so that a command left waiting at a prompt never keeps a daemon from its probes.
    """

    def __init__(self, path: str, state_dir: Path | None) -> None:
        self.path, self._state_dir, self._own = path, state_dir, make_port(path)

    def try_out(self) -> None:
        """The daemon refuses an empty request, if the port is its own."""
        try:
            if not self._through_daemon(Station(1), b""):
                self._own.open()
        except BusError:
            raise InputError(self._own.problem) from None
        finally:
            self._own.close()

    def ask(self, station: Station, request: bytes) -> bytes:
        answer = self._through_daemon(station, request) or self._directly(station, request)
        if answer.cause == "port":
            raise PondcastError(answer.problem)
        if answer.cause:
            raise BusError(answer.cause)
        return answer.reply

    def _through_daemon(self, station: Station, request: bytes) -> BusAnswer | None:
        line = {key: value for key, value in structs.asdict(station).items() if key != "address"}
        asked = InstallerRequest("modbus", Wired(port=self.path, **line), station.address, request)
        try:
            return requests.installer(self._state_dir, asked, OPTIONAL_ANSWER) if self._state_dir else None
        except NotRunningError:
            return None

    def _directly(self, station: Station, request: bytes) -> BusAnswer:
        try:
            return BusAnswer(exchange(self._own, station, request))
        except BusError as error:
            return BusAnswer(cause=error.cause, problem=self._own.problem)
        finally:
            self._own.close()


class Gateway:
    """The daemon of a configuration, which may start or stop at any moment."""

    def __init__(self, config: Config, state_dir: Path) -> None:
        self.config, self.state_dir = config, state_dir

    @property
    def is_running(self) -> bool:
        try:
            return bool(self.status())
        except NotRunningError:
            return False

    def status(self) -> FarmStatus:
        return requests.status(self.state_dir).farm

    def pond(self, name: str) -> PondStatus:
        if pond := next((pond for pond in self.status().ponds if pond.name == name), None):
            return pond
        raise PondcastError(f"The daemon no longer guards the pond {name}: start this command again.")

    def tell(self, command: Command) -> Reply:
        return requests.command(self.state_dir, structs.replace(command, by=getpass.getuser()))

    @cached_property
    def record(self) -> InstallerRecord:
        return InstallerRecord(self.state_dir)

    def note(self, kind: Kind, subject: Subject, passed: bool, found: str) -> None:
        """Add to the record. A daemon that does not answer reads it when it next starts."""
        self.record.add(kind, subject, passed, found, getpass.getuser())
        with suppress(PondcastError):
            requests.installer(self.state_dir, InstallerRequest("record"), type(None))

    def port(self, path: str) -> SharedPort:
        return SharedPort(path, self.state_dir)

    def sound_siren(self) -> None:
        requests.installer(self.state_dir, InstallerRequest("siren"), type(None))

    def refuse_other_wiring(self) -> None:
        """What is done to the daemon's devices would be recorded for the file's."""
        try:
            running = requests.installer(self.state_dir, InstallerRequest("wiring"), Wiring)
        except NotRunningError:
            return
        if running != wiring_of(self.config):
            raise InputError(
                "The daemon runs with other ponds or devices than this file has: name its file with --config, "
                "or apply your change with `sudo systemctl reload pondcast`."
            )

    def lift(self, pond: str, probe: str) -> str | None:
        """The daemon stops believing the probe until `put_back`, whatever becomes of this process.

        Returns what the installer has to be told.
        """
        if not self.is_running or self.pond(pond).mode == "empty":
            return None
        may_start = self.pond(pond).cleaning_starts_aerator
        reply = self.tell(SetMode(pond=pond, mode="cleaning", probe=probe))
        if not reply.accepted:
            raise PondcastError(reply.message.render())
        return f"Stand clear: an aerator of {pond} may start, since its oxygen may fall low meanwhile." * may_start

    def put_back(self, pond: str, probe: str) -> None:
        if self.is_running:
            self.tell(SetMode(pond=pond, mode="normal", probe=probe))  # refused for a pond that is empty
