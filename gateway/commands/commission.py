"""`pondcast commission`."""

import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import click

from gateway.commands.installing import open_gateway, ponds_named, state_dir_of
from gateway.commands.options import config_option, find_config
from gateway.commissioning.access import Gateway
from gateway.commissioning.dialogue import heading, tell, warn
from gateway.commissioning.walk.aerators import prove_aerator
from gateway.commissioning.walk.alarms import prove_mains, prove_phone, prove_siren
from gateway.commissioning.walk.probes import prove_probe
from gateway.commissioning.walk.steps import NotTriedError, Proof
from gateway.config.schema import Config
from gateway.store.installer_record import InstallerRecord, Step, Subject, steps_of

PROOFS: dict[str, Callable[[Gateway, Subject], Proof]] = {
    "probe": prove_probe,
    "aerator": prove_aerator,
    "siren": prove_siren,
    "phone": prove_phone,
    "mains": prove_mains,
}


@click.command()
@click.argument("ponds", metavar="[POND]...", nargs=-1)
@click.option("--again", is_flag=True, help="Also repeat what has been proved.")
@click.option("--list", "only_list", is_flag=True, help="Print the record, and do nothing else.")
@config_option
def commission(ponds: tuple[str, ...], again: bool, only_list: bool, config_path: Path | None) -> None:
    """Walk the farm, and prove each probe, aerator, siren and phone to be the one that the configuration says.

    The daemon must be running. Stop with Ctrl-C at any time: the next run goes on with what is left. The exit status
    is 1 while anything has failed or is left.
    """
    if only_list:
        _print_record(find_config(config_path))
        return
    gateway = open_gateway(config_path)
    chosen, record = {pond.name for pond in ponds_named(gateway.config, ponds)}, gateway.record
    gateway.status()  # which says how to start the daemon
    steps = [step for step in steps_of(gateway.config) if not chosen or step.subject.pond in chosen]
    if due := [step for step in steps if again or not _is_proved(record, step)]:
        warn("The daemon goes on guarding, so any aerator can start at any moment. Nobody may be in the water.")
    try:
        _walk(gateway, due)
    except (KeyboardInterrupt, click.Abort):
        heading("\nStopped. Run it again to go on.")
    left = [step for step in steps if not _is_proved(record, step)]
    heading(f"{len(steps) - len(left)} of {len(steps)} are proved. The record is in {record.path}.")
    for step in left:
        if entry := record.latest(step.kind, step.subject):
            warn(f"The {step.title} has failed: {entry.found}.")
    sys.exit(1 if left else 0)


def _walk(gateway: Gateway, due: list[Step]) -> None:
    for number, step in enumerate(due, 1):
        heading(f"{number} of {len(due)}: the {step.title}")
        try:
            proof = PROOFS[step.kind](gateway, step.subject)
        except NotTriedError as error:
            tell(f"Not proved. {error}")
            continue
        gateway.refuse_other_wiring()
        gateway.note(step.kind, step.subject, proof.passed, proof.found)
        for kind, other in steps_of(gateway.config):
            if (kind, other[:2]) == (step.kind, proof.swapped_with):
                gateway.note(kind, other, False, f"it is mixed up with the {step.title}")
        (tell if proof.passed else warn)(f"{'Proved' if proof.passed else 'FAILED'}: {proof.found}.")


def _is_proved(record: InstallerRecord, step: Step) -> bool:
    return bool((entry := record.latest(step.kind, step.subject)) and entry.passed)


def _print_record(config: Config) -> None:
    entries = InstallerRecord(state_dir_of(config)).entries
    for entry in entries:
        when, mark = datetime.fromtimestamp(entry.time, config.farm.zone), "ok" if entry.passed else "FAILED"
        device = "/".join(filter(None, (entry.pond, entry.device)))
        click.echo(f"{when:%Y-%m-%d %H:%M}  {entry.by}  {entry.kind} {device}  {mark}: {entry.found}")
    if not entries:
        click.echo("Nothing has been recorded yet.")
