"""`pondcast backup` and `pondcast restore`."""

import tempfile
from base64 import b64decode
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import IO

import click

from deploy import protocol
from deploy.backup.capture import capture
from deploy.backup.format import DamagedError, Header, read, verify
from deploy.backup.restoration import Restoration
from deploy.commands.install import send_release
from deploy.commands.options import FILE, ssh_config_option, wheels_option
from deploy.hosts import call
from deploy.installer.system import CONFIG, CURRENT
from deploy.link import Link
from deploy.settings import MAIN, REFUSED
from deploy.target import survey
from gateway.commands.options import config_option, config_place
from gateway.config.reader import read_config
from gateway.core.errors import InputError
from gateway.core.formatting import printable
from gateway.system.files import replacing, write_whole


@click.command()
@click.argument("host", required=False)
@click.option("--out", required=True, type=FILE, metavar="FILE", help="Such as eluru.backup.")
@config_option
@ssh_config_option
def backup(host: str | None, out: Path, config_path: Path | None, ssh_config: Path | None) -> None:
    """Save all that HOST has, or this machine, in one file. The daemon keeps running.

    The file holds the farm's passwords, so only you can read it.
    """
    _refuse_both(host)
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a plain file: name a file to write.")
    earlier = _header_of(out)
    with replacing(out, binary=True, permissions=0o600) as file:
        if host:
            call(Link(host, ssh_config), protocol.Backup(), listen=lambda _, text: file.write(b64decode(text)))
        else:
            file.writelines(capture(config_place(config_path)))
        file.flush()
        with Path(file.name).open("rb") as written:
            header, settings = verify(written)
        # A nightly backup of a new card must not replace the last one of the old.
        if earlier and (earlier.farm != header.farm or _last_id(earlier) > _last_id(header)):
            raise InputError(f"{out} holds a history that this gateway does not have: name another file.")
    click.echo(f"{printable(header.farm)} is backed up in {out} ({out.stat().st_size / 1000:,.0f} kB).")
    if REFUSED in settings:
        click.echo(f"The configuration has a mistake, so the backup holds the last good one, and yours as {REFUSED}.")


@click.command()
@click.argument("path", metavar="FILE", type=FILE)
@click.argument("host", required=False)
@click.option("--force", is_flag=True, help="Restore even over newer data, which is then kept aside.")
@config_option
@wheels_option
@ssh_config_option
def restore(
    path: Path, host: str | None, force: bool, config_path: Path | None, wheels: Path | None, ssh_config: Path | None
) -> None:
    """Put the backup FILE on HOST, or on this machine.

    HOST may be a fresh system: this also installs pondcast, as `install` does, and goes back if it does not come up.
    """
    _refuse_both(host)
    with path.open("rb") as file:
        header, settings = verify(file)
        place = None if host or (CURRENT.exists() and not config_path) else config_place(config_path)
        if place and place.absolute() != CONFIG:
            _restore_folder(file, header, settings, place, force)
        else:
            link = Link(host, ssh_config)
            (target := survey(link)).require_fit(link.name)
            send_release(link, target, settings, wheels, backup=path, force=force)
    click.echo(
        f"{printable(header.farm)} is as it was on {datetime.fromtimestamp(header.made_at):%Y-%m-%d at %H:%M}. "
        "If a pond has been stocked or harvested since, an aerator repaired or a limit changed, set that again now. "
        "`pondcast status` shows each pond's mode, and each aerator that is under repair."
    )


def _restore_folder(file: IO[bytes], header: Header, settings: dict[str, bytes], place: Path, force: bool) -> None:
    """For a daemon that is started by hand. A configuration that is there already stays, since it names the folder."""
    from gateway.daemon.lifecycle import claim

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, MAIN)).write_bytes(settings[MAIN])
        farm = read_config(place if place.exists() else copy, place.parent, to_run=False).farm
    if farm.name != header.farm:
        raise InputError(f"{place} is for the farm {farm.name!r}, and the backup is of {header.farm!r}.")
    with closing(Restoration(file, Path(farm.state_dir), force)) as restoration:
        lock = claim(Path(farm.state_dir))
        for name, content in settings.items():
            target = place if name == MAIN else place.parent / name
            if target.exists() and target.read_bytes() != content:
                click.echo(f"{target} stays as it is; the backup's is now beside it, ending in .restored.")
                target = target.with_name(f"{target.name}.restored")
            if not target.exists() or target.suffix == ".restored":
                write_whole(target, content, 0o600)
        restoration.put_in_place()
        if lock:
            lock.close()
    if restoration.set_aside.exists():
        click.echo(f"What was there before is kept in {restoration.set_aside}.")


def _refuse_both(host: str | None) -> None:
    source = click.get_current_context().get_parameter_source("config_path")
    if host and source is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("--config is for this machine: leave it out, or leave out HOST.")


def _header_of(path: Path) -> Header | None:
    if not (path.exists() and path.stat().st_size):
        return None
    with path.open("rb") as file:
        try:
            return read(file)[0]
        except DamagedError:
            return None
        except InputError:
            raise InputError(f"{path} is not a backup that this pondcast made: name another file.") from None


def _last_id(header: Header) -> int:
    return header.newest.get("readings", (0, 0.0))[0]
