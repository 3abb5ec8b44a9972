"""What `check` says of the installer's record: what has failed, and what was never proved."""

from collections.abc import Iterator
from pathlib import Path

from gateway.commissioning.finding import Finding, Result
from gateway.config.schema import Config
from gateway.store.installer_record import InstallerRecord, Step, steps_of

MOST_NAMED = 6
UNKNOWN = {
    "probe": "it hangs in that pond",
    "aerator": "it turns and stops when told to",
    "siren": "it sounds",
    "phone": "it rings",
    "mains": "it shows a power cut",
}


def record_findings(config: Config, state_dir: Path) -> Iterator[Finding]:
    try:
        yield from _findings(config, InstallerRecord(state_dir))
    except OSError as error:
        advice = f"Join the group that owns {state_dir}, or use sudo."
        yield Finding("farm", "proof", Result("note", f"the record cannot be read ({error.strerror})", advice))


def _findings(config: Config, record: InstallerRecord) -> Iterator[Finding]:
    steps, unproved = list(steps_of(config)), dict[str, list[Step]]()
    for entry in record.failures(config):
        what, advice = "proof", "Put that right, and run `pondcast commission` again."
        if entry.kind == "calibration":
            what, advice = "calibration", "It may read wrongly: run `pondcast calibrate` again."
        yield Finding(entry.pond or "farm", f"{entry.device} {what}", Result("FIX", entry.found, advice))
    for step in steps:
        if not record.latest(step.kind, step.subject):
            unproved.setdefault(step.kind, []).append(step)
    for kind, left in unproved.items():
        names = ["/".join(filter(None, step.subject[:2])) for step in left]
        more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
        advice = f"Nobody has seen that {UNKNOWN[kind]}, as it is configured now: run `pondcast commission`."
        yield Finding(
            "farm", f"{kind} proof", Result("note", f"never proved: {', '.join(names[:MOST_NAMED])}{more}", advice)
        )
    if not unproved and all((proof := record.latest(step.kind, step.subject)) and proof.passed for step in steps):
        yield Finding("farm", "proof", Result("ok", f"all {len(steps)} devices were proved on the farm"))
