"""`pondcast status`."""

import sys
from pathlib import Path
from typing import get_args

import click
import msgspec

from deploy.commands.options import ssh_config_option
from deploy.report import local_report
from gateway.commands.options import config_option
from gateway.core.errors import PondcastError
from gateway.core.formatting import printable
from gateway.core.status import Level
from gateway.outputs.terminal import text as terminal
from gateway.outputs.terminal.report import Report

Findings = dict[str | None, Report | PondcastError]  # by host; None is this computer


@click.command()
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print a list with one object for each gateway.")
@click.option("--brief", is_flag=True, help="Print one line for each farm, worst first.")
@config_option
@ssh_config_option
def status(
    hosts: tuple[str, ...], as_json: bool, brief: bool, config_path: Path | None, ssh_config: Path | None
) -> None:
    """Show ponds, aerators, alarms, version, bundle and recent forecast error.

    With no HOST, or with the path of a .toml, it shows the gateway on this computer. The exit status is 0 if every
    gateway answered, whatever its alarms.
    """
    if as_json and brief:
        raise click.UsageError("Choose either --json or --brief.")
    if any(host.lower().endswith(".toml") for host in hosts):
        if len(hosts) > 1:
            raise click.UsageError("Name either one configuration or any number of hosts.")
        config_path, hosts = Path(hosts[0]), ()
    findings = _remote(hosts, ssh_config) if hosts else _local(config_path)
    if as_json:
        entries = [_entry(host, found) for host, found in findings.items()]
        click.echo(msgspec.json.format(msgspec.json.encode(entries)))
    elif isinstance(error := findings.get(None), PondcastError):
        raise error
    elif brief:
        click.echo("\n".join(_brief_lines(findings)))
    else:
        click.echo("\n\n".join(_text(host, found) for host, found in findings.items()))
    sys.exit(max(found.exit_status if isinstance(found, PondcastError) else 0 for found in findings.values()))


def _local(config_path: Path | None) -> Findings:
    try:
        return {None: local_report(config_path)}
    except PondcastError as error:
        return {None: error}


def _remote(hosts: tuple[str, ...], ssh_config: Path | None) -> Findings:
    from deploy import protocol  # here, so that the local form starts quickly
    from deploy.hosts import ask_all, links_to

    links = links_to(hosts, ssh_config)
    answers = {answer.link: answer for answer in ask_all(links, protocol.Status())}
    return {link.host: answers[link].error or _report(answers[link].result) for link in links}


def _report(result: object) -> Report | PondcastError:
    try:
        return msgspec.convert(result, Report)
    except msgspec.ValidationError:
        return PondcastError("Its version of pondcast answers in another form: install this one.")


def _entry(host: str | None, found: Report | PondcastError) -> dict[str, object]:
    if isinstance(found, PondcastError):
        return {"host": host, "ok": False, "error": str(found)}
    return {"host": host, "ok": True, **msgspec.structs.asdict(found)}


def _text(host: str | None, found: Report | PondcastError) -> str:
    first, *rest = [f"FAILED: {found}"] if isinstance(found, PondcastError) else terminal.lines(found)
    if host:
        first, rest = f"{host}: {first}", [f"  {line}" for line in rest if line]
    return "\n".join(map(printable, [first, *rest]))


def _brief_lines(findings: Findings) -> list[str]:
    rows = [(_level(found), host or "", _in_brief(found)) for host, found in findings.items()]
    worst_first = ("critical", "failed", *get_args(Level))
    rows.sort(key=lambda row: worst_first.index(row[0]) if row[0] in worst_first else 1)
    width = max(len(host) for _, host, _ in rows)
    return [
        printable("  ".join(filter(None, (f"{level.upper():<8}", host.ljust(width), text))))
        for level, host, text in rows
    ]


def _level(found: Report | PondcastError) -> str:
    """Release 0.1.0 sends no verdict, and none is made up for it."""
    if isinstance(found, PondcastError):
        return "failed"
    is_critical = any(alarm.active and alarm.severity == "critical" for alarm in found.alarms)
    return found.level or ("critical" if is_critical else "unknown")


def _in_brief(found: Report | PondcastError) -> str:
    if isinstance(found, PondcastError):
        return str(found)
    parts = [": ".join(filter(None, (found.headline, found.detail))) or f"pondcast {found.version} gives no verdict"]
    stocked = [(pond.values["do"], pond.name) for pond in found.ponds if "do" in pond.values and pond.mode != "empty"]
    if stocked:
        parts.append("lowest DO now {:.1f} mg/L ({})".format(*min(stocked)))
    if alarms := [alarm for alarm in found.alarms if alarm.active and alarm.severity != "notice"]:
        ringing = sum(not (alarm.acknowledged or alarm.shelved_until) for alarm in alarms)
        parts.append(f"{len(alarms)} {'alarms' if alarms[1:] else 'alarm'}, {ringing} not acknowledged")
    return f"{found.farm}: {'; '.join(parts)}"
