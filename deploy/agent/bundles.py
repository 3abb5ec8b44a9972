"""Taking in a bundle. The daemon makes the switch, so whenever this process dies, the old or the new one runs."""

import fcntl
import hashlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deploy import framing
from deploy.agent.gate import judge
from deploy.protocol import Push
from gateway.config.schema import Config
from gateway.core.errors import InputError, PondcastError
from gateway.daemon import bundles, requests
from gateway.forecast.bundle import LARGEST_BYTES, STARTER, Bundle, load_bundle
from gateway.system.files import write_whole

LONGEST_SECONDS = 30 * 60  # a graph that never ends must not hold the lock for ever
STALE_SECONDS = 2 * LONGEST_SECONDS


def push(config: Config, request: Push) -> str:
    state_dir = Path(config.farm.state_dir)
    requests.status(state_dir)  # nothing is uploaded to a gateway that cannot take it
    content = _receive(request)
    with _turn(config), _incoming(config, content) as path:
        framing.tell("step", "verifying")
        new = _load(path)
        status = requests.status(state_dir)
        running = Path(status.bundle_path or STARTER)
        if status.bundle == new.name and running.is_file() and running.read_bytes() == content:
            return f"{new.name} is running already"
        framing.tell("step", "backtesting")
        finding = judge(config, new, _load_or_starter(running), status.farm.time)
        if finding.worse and not request.force:
            raise PondcastError(f"Refused, since {finding.reason}: train on this farm's own logs, or add --force.")
        framing.tell("step", "switching")
        return f"now runs {_activate(config, path)}{', forced' if finding.worse else ''}; {finding.reason}"


def roll_back(config: Config) -> str:
    requests.status(Path(config.farm.state_dir))
    with _turn(config):
        if not bundles.current(config).exists():
            raise PondcastError("No bundle has been pushed to this gateway, so there is none to go back from.")
        earlier = bundles.previous(config)
        return f"back on {_activate(config, earlier if earlier.exists() else Path(config.farm.bundle or STARTER))}"


def _receive(request: Push) -> bytes:
    if not 0 <= request.size <= LARGEST_BYTES:
        raise InputError(f"The bundle is larger than {LARGEST_BYTES >> 20} MiB, the most that this gateway takes.")
    framing.tell("step", "receiving")
    content = sys.stdin.buffer.read(request.size)
    if hashlib.sha256(content).hexdigest() != request.sha256:
        raise PondcastError("The bundle was cut short or changed on the way: push it again.")
    return content


@contextmanager
def _turn(config: Config) -> Iterator[None]:
    """Taken after the upload, so that a dead link holds nobody up. The lock ends with the process."""
    bundles.folder(config).mkdir(exist_ok=True)
    folder = os.open(bundles.folder(config), os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PondcastError("Another push or rollback is under way: try again when it has ended.") from None
        signal.alarm(LONGEST_SECONDS)
        yield
    finally:
        os.close(folder)


@contextmanager
def _incoming(config: Config, content: bytes) -> Iterator[Path]:
    # The daemon may still be trying what a killed push left a moment ago.
    for leftover in bundles.folder(config).glob("*incoming-*"):
        if abs(time.time() - leftover.stat().st_mtime) > STALE_SECONDS:
            leftover.unlink()
    path = bundles.folder(config) / f"incoming-{os.urandom(4).hex()}.bundle"
    write_whole(path, content)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _load(path: Path) -> Bundle:
    try:
        return load_bundle(path)
    except InputError as error:
        raise InputError(str(error).replace(str(path), "The bundle")) from None


def _load_or_starter(path: Path) -> Bundle:
    """The starter stands in for a damaged bundle in the daemon too."""
    with suppress(InputError):
        return load_bundle(path)
    return load_bundle(STARTER)


def _activate(config: Config, path: Path) -> str:
    outcome = requests.activate(Path(config.farm.state_dir), path)
    if not outcome.done:
        raise PondcastError(outcome.message)
    return outcome.message
