"""What staff tell the running gateway."""

import getpass
from pathlib import Path
from typing import Any

import click
import msgspec

from gateway.commands.options import config_option, find_state_dir
from gateway.core.commands import Command
from gateway.core.errors import InputError
from gateway.daemon import requests
from gateway.locale.languages import translator

minutes_range = click.FloatRange(0, 12 * 60, min_open=True)


@click.command()
@click.argument("pond", required=False)
@click.argument("kind", required=False)
@click.option("--id", "alarm_id", help="One alarm, by the id that `status` shows.")
@click.option("--shelve", type=minutes_range, metavar="MINUTES", help="Keep this KIND quiet for a while.")
@click.option("--reason", default="", help="Why it is shelved, for the record.")
@config_option
def ack(
    pond: str | None,
    kind: str | None,
    alarm_id: str | None,
    shelve: float | None,
    reason: str,
    config_path: Path | None,
) -> None:
    """Acknowledge all alarms, those of POND, or one KIND of them. Write - as POND for any pond or the farm itself.

    An acknowledgement only says that the alarm was seen: it stops no aerator.
    """
    pond = None if pond == "-" else pond
    if shelve is None:
        _send(config_path, command="ack", id=alarm_id, pond=pond, kind=kind)
    elif kind is None:
        raise InputError("Name what to shelve, as in `pondcast ack north ph --shelve 240`.")
    else:
        _send(config_path, command="shelve", pond=pond, kind=kind, minutes=shelve, reason=reason)


@click.command("set")
@click.argument("pond")
@click.argument("state", type=click.Choice(["on", "off", "auto", "cleaning", "empty", "normal"], case_sensitive=False))
@click.option("--aerator", help="Only this aerator. Default: all of the pond's.")
@click.option("--minutes", type=minutes_range, default=60, show_default=True, help="How long on or off lasts.")
@click.option("--confirm", metavar="POND", help="The pond's name once more, for `empty`.")
@config_option
def set_(
    pond: str, state: str, aerator: str | None, minutes: float, confirm: str | None, config_path: Path | None
) -> None:
    """Switch the aerators of POND on, off or back to auto, or set its mode: cleaning, empty or normal.

    Off is never isolation. An aerator can start at any moment: lock the isolator before anyone enters the water.
    """
    if state in ("on", "off", "auto"):
        _send(config_path, command="aerator", pond=pond, aerator=aerator, state=state, minutes=minutes)
        return
    if state == "empty" and confirm is None:
        confirm = click.prompt("An empty pond gets no aeration and no alarms. Type its name to confirm")
    _send(config_path, command="mode", pond=pond, mode=state, confirm=confirm or "")


@click.command()
@click.argument("pond")
@click.option("--do", type=click.FloatRange(0, 50), metavar="MG/L", help="A handheld meter, held beside the probe.")
@click.option("--ammonia", type=click.FloatRange(0, 100), metavar="MG/L", help="A test kit's total ammonia, as N.")
@click.option("--cleaned", is_flag=True, help="The pond's probes have been cleaned.")
@config_option
def record(pond: str, do: float | None, ammonia: float | None, cleaned: bool, config_path: Path | None) -> None:
    """Note a check by hand at POND, and hear whether the probe agrees."""
    _send(config_path, command="record", pond=pond, do=do, ammonia=ammonia, cleaned=cleaned)


def _send(config_path: Path | None, **fields: Any) -> None:
    state_dir = find_state_dir(config_path)
    try:
        command = msgspec.convert(fields | {"by": getpass.getuser()}, Command)
    except msgspec.ValidationError as error:
        raise InputError(f"That value cannot be used: {error}.") from None
    reply = requests.command(state_dir, command)
    message = reply.message.render(translator(requests.status(state_dir).language))
    if not reply.accepted:
        raise InputError(message)
    click.echo(message)
