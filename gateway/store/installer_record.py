"""The installer's record: one line of JSON for each address written, calibration made and device tried.

It lies in the state folder, so a backup carries it. The installer's commands write it, and the daemon only reads it.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import DecodeError, Struct, json

from gateway.config.contacts import Contact
from gateway.config.devices import Input, Probe, Relay
from gateway.config.schema import Config
from gateway.system.files import write_whole

FILE_NAME = "commissioning.jsonl"
# A proof holds only while these stay as they were.
WIRING_KEYS = (
    *("model", "port", "address", "topic", "values", "broker"),
    *("relay", "channel", "normally_closed", "payload_on", "payload_off", "url", "phone"),
    *("input", "register", "state_key", "invert", "above"),
)

Kind = Literal["probe", "aerator", "siren", "mains", "phone", "address", "calibration"]


class Subject(NamedTuple):
    pond: str | None
    name: str
    device: Probe | Relay | Input | Contact

    @property
    def wiring(self) -> str:
        keys = {key: value for key in WIRING_KEYS if (value := getattr(self.device, key, None)) is not None}
        if model := keys.get("model"):
            keys["model"] = Path(model).name  # a profile of one's own moves with the configuration
        return hashlib.sha256(json.encode(keys, order="sorted")).hexdigest()[:12]


class Step(NamedTuple):
    kind: Kind
    subject: Subject

    @property
    def title(self) -> str:
        pond, name, _ = self.subject
        return f"{self.kind} {name} of {pond}" if pond else f"phone of {name}" if self.kind == "phone" else name


def steps_of(config: Config) -> Iterator[Step]:
    for pond in config.ponds:
        yield from (Step("probe", Subject(pond.name, probe.label, probe)) for probe in pond.probes)
        yield from (Step("aerator", Subject(pond.name, aerator.name, aerator)) for aerator in pond.aerators)
    if config.siren:
        yield Step("siren", Subject(None, "siren", config.siren))
    yield from (Step("phone", Subject(None, contact.name, contact)) for contact in config.contacts)
    if config.mains:
        yield Step("mains", Subject(None, "mains input", config.mains))


class Entry(Struct, frozen=True):
    time: float
    by: str
    kind: Kind
    pond: str | None
    device: str
    wiring: str
    passed: bool
    found: str


class InstallerRecord:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self.entries: list[Entry] = []
        for line in self._content().splitlines():
            with suppress(DecodeError, UnicodeError):  # what cannot be read counts as never proved
                self.entries.append(json.decode(line, type=Entry))

    def add(self, kind: Kind, subject: Subject, passed: bool, found: str, by: str) -> None:
        entry = Entry(round(time.time()), by, kind, subject.pond, subject.name, subject.wiring, passed, found)
        write_whole(self.path, b"".join(line + b"\n" for line in (*self._content().splitlines(), json.encode(entry))))
        self.path.chmod(0o660)  # for the other operators, whatever this one's umask
        self.entries.append(entry)

    def latest(self, kind: Kind, subject: Subject) -> Entry | None:
        """None also if the device has been wired otherwise since, or a new probe has been given its address."""
        place = subject.pond, subject.name, subject.wiring
        own = (each for each in reversed(self.entries) if (each.pond, each.device, each.wiring) == place)
        entry = next((each for each in own if each.kind in (kind, "address")), None)
        return entry if entry and entry.kind == kind else None

    def failures(self, config: Config) -> Iterator[Entry]:
        """The failed proofs and calibrations that still hold."""
        failed = {(each.pond, each.device) for each in self.entries if not each.passed}
        for step in (step for step in steps_of(config) if step.subject[:2] in failed):
            latest = self.latest(step.kind, step.subject), self.latest("calibration", step.subject)
            yield from (entry for entry in latest if entry and not entry.passed)

    def _content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
