"""What staff tell the running gateway."""

import getpass
from collections.abc import Iterator
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
import msgspec

from gateway.commands.options import config_option, find_state_dir
from gateway.core.commands import Command, Record
from gateway.core.errors import InputError
from gateway.core.formatting import printable
from gateway.core.message import say
from gateway.core.time import moment_before
from gateway.daemon import requests
from gateway.outputs.labels import recorded, struck_by, who
from gateway.store.history import History

SWITCHES, MODES, REPAIRS = ("on", "off", "auto"), ("cleaning", "empty", "normal"), ("repair", "repaired")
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
    _refuse_unused(
        "an acknowledgement" if shelve is None else "--shelve",
        {"--reason": reason and shelve is None, "--id": alarm_id and shelve},
    )
    if shelve is None:
        _send(config_path, command="ack", id=alarm_id, pond=pond, kind=kind)
    elif kind is None:
        raise InputError("Name what to shelve, as in `pondcast ack north ph --shelve 240`.")
    else:
        _send(config_path, command="shelve", pond=pond, kind=kind, minutes=shelve, reason=reason)


@click.command("set")
@click.argument("pond")
@click.argument("state", type=click.Choice([*SWITCHES, *MODES, *REPAIRS, "limits"], case_sensitive=False))
@click.argument("values", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--aerator", help="Only this aerator. Default: all of the pond's.")
@click.option("--minutes", type=minutes_range, help="How long on or off lasts.  [default: 60]")
@click.option("--confirm", metavar="POND", help="The pond's name once more, for `empty`.")
@config_option
def set_(
    pond: str,
    state: str,
    values: tuple[str, ...],
    aerator: str | None,
    minutes: float | None,
    confirm: str | None,
    config_path: Path | None,
) -> None:
    """Switch the aerators of POND, set its mode, mark an aerator as under repair, or change its limits.

    \b
    on, off, auto              Write - as POND to run every pond's aerators.
    cleaning, empty, normal    The pond's mode.
    repair, repaired           With --aerator.
    limits do_warn=3 ...       Any limit, or the salinity.

    Off is never isolation. An aerator can start at any moment: lock the isolator before anyone enters the water.
    """
    _refuse_unused(
        state,
        {
            "--aerator": aerator and state not in (*SWITCHES, *REPAIRS),
            "--minutes": minutes and state not in ("on", "off"),
            "--confirm": confirm and state != "empty",
            " ".join(values): state != "limits" and values,
        },
    )
    if state in SWITCHES:
        everywhere = None if pond == "-" else pond
        _send(config_path, command="aerator", pond=everywhere, aerator=aerator, state=state, minutes=minutes or 60)
    elif state in REPAIRS:
        if aerator is None:
            raise InputError(f"Name the aerator, as in `pondcast set {pond} {state} --aerator paddle-1`.")
        _send(config_path, command="repair", pond=pond, aerator=aerator, under_repair=state == "repair")
    elif state == "limits":
        _send(config_path, command="configure", pond=pond, values=_settings(values))
    else:
        if state == "empty" and confirm is None:
            confirm = click.prompt("An empty pond gets no aeration and no alarms. Type its name to confirm")
        _send(config_path, command="mode", pond=pond, mode=state, confirm=confirm or "")


@click.command()
@click.argument("pond")
@click.option("--do", type=click.FloatRange(0, 50), metavar="MG/L", help="A handheld meter, held beside the probe.")
@click.option("--ph", type=click.FloatRange(2, 12), metavar="PH", help="A meter's or a test kit's pH.")
@click.option("--ammonia", type=click.FloatRange(0, 100), metavar="MG/L", help="A test kit's total ammonia, as N.")
@click.option("--salinity", type=click.FloatRange(0, 60), metavar="G/KG", help="A measured salinity.")
@click.option("--feed", "feed_kg", type=click.FloatRange(0, 100_000), metavar="KG", help="The feed given.")
@click.option("--note", default="", metavar="TEXT", help="Anything else, for the diary.")
@click.option("--cleaned", is_flag=True, help="The pond's probes have been cleaned.")
@click.option("--calibrated", is_flag=True, help="They have been cleaned and calibrated.")
@click.option("--in-water", is_flag=True, help="A suspect probe does hang in the water, and reads true.")
@click.option("--at", metavar="TIME", help="When it was done, if earlier: 06:30, or '2027-01-02 06:30'.")
@config_option
def record(pond: str, at: str | None, config_path: Path | None, **fields: Any) -> None:
    """Note a reading by hand, the feed, a note or a cleaning at POND, and hear whether the probe agrees."""
    time = None
    if at is not None:
        farm = requests.status(find_state_dir(config_path)).farm
        try:
            time = moment_before(at, farm.time, ZoneInfo(farm.timezone))
        except ValueError:
            raise InputError(f"--at {at!r} is not a time: write 06:30, or '2027-01-02 06:30'.") from None
    _send(config_path, command="record", pond=pond, time=time, **fields)


@click.command()
@click.argument("pond")
@click.argument("entry", metavar="[ID]", required=False)
@click.option("--days", type=click.IntRange(min=1), default=7, show_default=True, help="How far back to list.")
@config_option
def strike(pond: str, entry: str | None, days: int, config_path: Path | None) -> None:
    """Strike out a mistyped entry of POND. Without an ID, list the entries with their ids.

    It stays in the diary as struck out, counts in no total, and is no longer acted on.
    """
    status = requests.status(state_dir := find_state_dir(config_path))
    if pond.casefold() not in (each.name.casefold() for each in status.farm.ponds):
        raise InputError(f"There is no pond {pond}; choose from {', '.join(each.name for each in status.farm.ponds)}.")
    with History(state_dir) as history:
        lines = dict(_entries(history, status, pond, -inf if entry else status.farm.time - days * 86400))
    if entry is None:
        click.echo("\n".join(lines.values()) or f"Nothing was entered for {pond} lately; --days looks further back.")
    elif entry not in lines:
        raise InputError(f"{pond} has no entry {entry!r}: leave out the id to list them.")
    else:
        click.echo(lines[entry])
        _send(config_path, command="strike", pond=pond, entry=entry)


def _entries(history: History, status: requests.GatewayStatus, pond: str, since: float) -> Iterator[tuple[str, str]]:
    strikes, zone, translate = history.strikes(since), ZoneInfo(status.farm.timezone), status.translator()
    for given, reply in history.commands_during(since, inf, pond=pond):
        if reply.accepted and isinstance(reply.command, Record):
            entry, when = reply.entry_id(given), datetime.fromtimestamp(reply.done_at(given), zone)
            by = struck_by(strikes[entry]) if entry in strikes else who(reply.command.sender)
            words = say("{parts}", parts=(*recorded(reply.command), by)).render(translate)
            yield entry, f"{entry}  {when:%Y-%m-%d %H:%M}  {printable(words)}"


def _settings(pairs: tuple[str, ...]) -> dict[str, float]:
    try:
        if values := {key.strip().lower(): float(value) for key, value in (pair.split("=") for pair in pairs)}:
            return values
    except ValueError:
        pass
    raise InputError("Give each limit as KEY=VALUE, as in `pondcast set north limits do_aerate=4.5 salinity=12`.")


def _refuse_unused(command: str, unused: dict[str, object]) -> None:
    if options := [option for option, is_unused in unused.items() if is_unused]:
        raise InputError(f"{options[0]} has no meaning with {command}, so nothing was done: leave it out.")


def _send(config_path: Path | None, **fields: Any) -> None:
    state_dir = find_state_dir(config_path)
    try:
        command = msgspec.convert(fields | {"by": getpass.getuser()}, Command)
    except msgspec.ValidationError as error:
        raise InputError(f"That value cannot be used: {error}.") from None
    reply = requests.command(state_dir, command)
    message = reply.message.render(requests.status(state_dir).translator())
    if not reply.accepted:
        raise InputError(message)
    click.echo(message)
