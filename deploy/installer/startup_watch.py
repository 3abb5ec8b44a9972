"""Starting the daemon, and watching until it has shown that it works."""

import time
from contextlib import suppress
from pathlib import Path

from deploy import framing
from deploy.installer.system import ACCOUNT, last_words, systemctl
from gateway.config.schema import Config
from gateway.core.errors import PondcastError
from gateway.daemon import bundles, requests
from gateway.daemon.requests import Brief, ProbeBrief

WATCH_POLLS = 3
LONGEST_WATCH_SECONDS = 60
PATIENCE_SECONDS = 180  # for a first reading and a first forecast


def status_of(config: Config) -> Brief | None:
    with suppress(PondcastError):
        return requests.brief(Path(config.farm.state_dir))
    return None


def start_and_watch(config: Config, before: Brief | None) -> Brief:
    """The same process has to answer throughout, and to read a probe and forecast if the one before it did."""
    process, started = _start(), time.monotonic()
    watch_seconds = min(WATCH_POLLS * config.farm.poll_seconds, LONGEST_WATCH_SECONDS)
    framing.note(f"Watching it for {watch_seconds:.0f} s")
    while True:
        time.sleep(1)
        status, waited = status_of(config), time.monotonic() - started
        if _main_process() != process or process == "0":
            raise PondcastError(f"The daemon started, and stopped again ({last_words(ACCOUNT)}).")
        if status is None and waited > PATIENCE_SECONDS:  # on a busy gateway, one question can go unanswered
            raise PondcastError(f"The daemon runs, but does not answer ({last_words(ACCOUNT)}).")
        if status is None or waited < watch_seconds:
            continue
        # It falls back on the last good configuration, which must not pass for having taken the new one.
        if refused := [alarm for alarm in status.farm.alarms if alarm.kind == "configuration" and alarm.active]:
            raise PondcastError(refused[0].message.render())
        # A probe's condition outlives a restart. Only the age of its reading shows that this process has read it.
        has_read = any(probe.age is not None and probe.age < waited for probe in _probes(status))
        if not has_read and before and any(probe.condition == "good" for probe in _probes(before)):
            has_given_up = all(probe.condition == "lost" for probe in _probes(status))
            if has_given_up or waited > PATIENCE_SECONDS:
                raise PondcastError("No probe answers, though some did before: check their `port` and `address`.")
            if not _has_slow_probe(config):
                continue
        if status.bundle or config.farm.bundle == bundles.NONE:
            return status
        if waited > PATIENCE_SECONDS or any(alarm.kind == "forecaster" for alarm in status.farm.alarms):
            if before and before.bundle:
                raise PondcastError(f"The new version does not forecast ({last_words(ACCOUNT)}).")
            return status


def _start() -> str:
    try:
        systemctl("restart", ACCOUNT)
    except PondcastError:
        raise PondcastError(f"The daemon did not start ({last_words(ACCOUNT)}).") from None
    return _main_process()


def _has_slow_probe(config: Config) -> bool:
    """A probe that speaks every few minutes is not waited for. If it stays silent, the daemon raises its alarm."""
    slowest = max((probe.every_seconds or 0 for pond in config.ponds for probe in pond.probes), default=0)
    return slowest > PATIENCE_SECONDS / 3


def _probes(status: Brief) -> list[ProbeBrief]:
    return [probe for pond in status.farm.ponds for probe in pond.probes]


def _main_process() -> str:
    return systemctl("show", "--property=MainPID", "--value", ACCOUNT).strip()
