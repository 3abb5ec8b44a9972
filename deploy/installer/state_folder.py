"""Giving the sandboxed daemon the folder that its configuration names, and giving it back if the install fails."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from deploy.installer.changes import Changes, ids
from deploy.installer.system import ACCOUNT, ROOT, SETTINGS, STATE, UNIT, run
from gateway.core.commands import SetMode
from gateway.core.errors import InputError, PondcastError
from gateway.store.database import FILE_NAME, SAVED_VALUES
from gateway.store.history import History

DROP_IN = UNIT.with_name(f"{UNIT.name}.d") / "state.conf"
HIDDEN_FROM_THE_DAEMON = ("home", "root", "tmp", "var/tmp", "run/user")


def provide(state_dir: Path, changes: Changes) -> None:
    """A relative `state_dir` becomes a link to /var/lib/pondcast, so that the configuration needs no editing."""
    if Path(os.path.normpath(state_dir)).is_relative_to(SETTINGS) and not os.path.lexists(state_dir):
        changes.link(state_dir, STATE)
    folder = state_dir.resolve()
    if folder != STATE.resolve():
        _refuse_unfit(folder)
        quoted = str(folder).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        # With the dash, a missing disk does not keep the ponds from being guarded.
        changes.write(DROP_IN, f'[Service]\nReadWritePaths="-{quoted}"\n'.encode())
    folder.mkdir(parents=True, exist_ok=True)
    user, group = ids(ACCOUNT)
    if folder.stat().st_uid != user:
        run("chown", "-hR", f"{user}:{group}", folder, failure="state_dir cannot be given to pondcast ({}).")
        run("chmod", "-R", "g+rwX", folder, failure="state_dir cannot be opened to operators ({}).")
    folder.chmod(0o2770)


def protect_saved_values(state_dir: Path, changes: Changes) -> None:
    """Call it while no daemon runs. The new release may save in versions that the old one cannot read."""
    address = f"{(state_dir / FILE_NAME).absolute().as_uri()}?mode=rw"

    def last_mode_set() -> list[float]:
        with History(state_dir) as history:
            return [time for time, reply in history.commands() if isinstance(reply.command, SetMode)][:1]

    def put_back() -> None:
        with suppress(sqlite3.Error, PondcastError), closing(sqlite3.connect(address, uri=True)) as file, file:
            if last_mode_set() in ([], mode_set):  # a pond that was stocked meanwhile must not come back as empty
                file.execute(f"DELETE {SAVED_VALUES}")
                file.executemany("INSERT INTO memory VALUES (?, ?)", values)

    with suppress(sqlite3.Error, PondcastError), closing(sqlite3.connect(address, uri=True)) as file:
        values, mode_set = file.execute(f"SELECT key, value {SAVED_VALUES}").fetchall(), last_mode_set()
        changes.undo.append(put_back)


def _refuse_unfit(folder: Path) -> None:
    fix = "leave state_dir out of the configuration, or name a new folder such as /mnt/usb/pondcast"
    if any(folder.is_relative_to(ROOT / hidden) for hidden in HIDDEN_FROM_THE_DAEMON):
        raise InputError(f"The daemon may not write to {folder}: {fix}.")
    names = {path.name for path in folder.glob("*")}
    if names and not names & {FILE_NAME, "daemon.lock"}:
        raise InputError(f"{folder} holds other files, and all of state_dir is given to the user pondcast: {fix}.")
