"""The life of the process: one at a time, signals, and reloading the configuration."""

import fcntl
import logging
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.alarms import AlarmKind
from gateway.core.errors import InputError, PondcastError
from gateway.core.events import Health
from gateway.core.message import Message, say
from gateway.daemon import systemd
from gateway.daemon.assembly import assemble
from gateway.daemon.loop import Daemon
from gateway.system.clock import Clock
from gateway.system.files import write_whole

log = logging.getLogger(__name__)

SPARE_NAME = "last-good.toml"


class Lifecycle:
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        self._path, self._clock = path, clock or Clock()
        # Only systemd names this folder. Started by hand, somebody is there to read an error and mend it.
        self._spare = Path(folder, SPARE_NAME) if (folder := os.environ.get("STATE_DIRECTORY")) else None
        problem = None
        try:
            config = self._checked()
        except InputError as error:
            if not (self._spare and self._spare.exists()):
                raise
            config, problem = read_config(self._spare, path.parent), _refused(error)
        self._lock = claim(Path(config.farm.state_dir))
        self._daemon = Daemon(config, self._clock)
        self._daemon.emit(Health(AlarmKind.CONFIGURATION, problem))
        self._next: Config | None = None
        self._stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stop())
        signal.signal(signal.SIGINT, lambda *_: self._stop())
        signal.signal(signal.SIGHUP, lambda *_: threading.Thread(target=self._reload, daemon=True).start())
        while True:
            config = self._daemon.config
            log.info("Guarding %s: %s", config.farm.name, ", ".join(pond.name for pond in config.ponds))
            self._daemon.run()
            following, self._next = self._next, None
            if following is None:
                log.info("Stopped; the aerators are left running")
                return
            self._daemon = Daemon(following, self._clock, handed_over=self._daemon.snapshot())
            self._daemon.emit(Health(AlarmKind.CONFIGURATION, None))
            if self._stopping:
                self._daemon.stop()

    def _stop(self) -> None:
        systemd.notify("STOPPING=1")
        self._stopping = True
        self._daemon.stop()

    def _reload(self) -> None:
        daemon = self._daemon
        try:
            config = self._checked(daemon.config.farm.state_dir)
        except PondcastError as error:
            daemon.emit(Health(AlarmKind.CONFIGURATION, _refused(error)))
        else:
            self._next = config
            self._daemon.stop(handing_over=True)

    def _checked(self, state_dir: str | None = None) -> Config:
        """A copy of each good file is kept, so that a bad edit and a power cut do not leave the ponds unguarded."""
        config = runnable(self._path)
        if state_dir not in (None, config.farm.state_dir):
            raise InputError("state_dir cannot change while the gateway runs: use `pondcast install --local`.")
        if self._spare:
            threading.Thread(target=_keep_copy, args=(self._path.read_bytes(), self._spare), daemon=True).start()
        return config


def runnable(path: Path) -> Config:
    """The configuration, or the InputError with which a daemon refuses it."""
    config = read_config(path)
    assemble(config, lambda _: None, Clock())
    for code in config.spoken:
        config.farm.translator(code).catalogues  # noqa: B018 (read now, so that no alarm waits for the disk)
    return config


def _keep_copy(content: bytes, spare: Path) -> None:
    with suppress(OSError):
        write_whole(spare, content, permissions=0o640)


def _refused(error: PondcastError) -> Message:
    log.error("The configuration stays as it was. %s", error)
    return say("the file has a mistake, so the last good one stays in use ({detail})", detail=str(error).rstrip("."))


def claim(state_dir: Path) -> IO[bytes] | None:
    """Two daemons would fight over the relays. A disk that takes no lock must not keep the one from running."""
    with suppress(OSError):
        state_dir.mkdir(parents=True, exist_ok=True)
        lock = (state_dir / "daemon.lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PondcastError(f"Another pondcast already runs on {state_dir}: stop that one first.") from None
        return lock
    return None
