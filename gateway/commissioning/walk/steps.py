"""What there is to prove on a farm, and what a step can come to."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from gateway.commissioning.access import Gateway
from gateway.commissioning.record import Kind, Subject
from gateway.config.schema import Config
from gateway.core.status import FarmStatus

GLANCE_SECONDS = 0.2
LONGEST_GLANCE_SECONDS = 60  # more than this is the clock being set

T = TypeVar("T")


class Step(NamedTuple):
    kind: Kind
    subject: Subject

    @property
    def title(self) -> str:
        pond, name, _ = self.subject
        return f"{self.kind} {name} of {pond}" if pond else f"phone of {name}" if self.kind == "phone" else name


class Proof(NamedTuple):
    passed: bool
    found: str


class NotTriedError(Exception):
    """The step shows nothing either way, and is offered again next time."""


def steps_of(config: Config) -> Iterator[Step]:
    for pond in config.ponds:
        yield from (Step("probe", Subject(pond.name, probe.label, probe)) for probe in pond.probes)
        yield from (Step("aerator", Subject(pond.name, aerator.name, aerator)) for aerator in pond.aerators)
    if config.siren:
        yield Step("siren", Subject(None, "siren", config.siren))
    yield from (Step("phone", Subject(None, contact.name, contact)) for contact in config.contacts)
    if config.mains:
        yield Step("mains", Subject(None, "mains input", config.mains))


def watch(gateway: Gateway, seconds: float, found: Callable[[FarmStatus], T]) -> T:
    """The first true result, or else the last, within so many seconds of the daemon's clock."""
    status = gateway.status()
    while not (result := found(status)) and seconds > 0:
        time.sleep(GLANCE_SECONDS)
        before, status = status.time, gateway.status()
        seconds -= min(abs(status.time - before), LONGEST_GLANCE_SECONDS)
    return result
