"""What a report is made from: a state folder, a pulled folder or a log."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from msgspec import Struct

from gateway.config.schema import Config
from gateway.config.tariff import Tariff
from gateway.core.errors import InputError
from gateway.outputs.report import spans
from gateway.store.ledger import Ledger, Span
from gateway.store.setup import PondSetup, Setup, configured_setup


class FarmFacts(Struct, frozen=True):
    """All that a report needs of the configuration."""

    name: str
    timezone: str
    ponds: dict[str, PondSetup] = {}
    tariff: Tariff = Tariff()

    @classmethod
    def of(cls, config: Config) -> "FarmFacts":
        ponds = {pond.name: configured_setup(pond) for pond in config.ponds}
        return cls(config.farm.name, config.farm.timezone, ponds, config.tariff)


class Readings(Protocol):
    def ponds_in(self, span: Span) -> set[str]: ...

    def columns(self, pond: str, span: Span, names: Sequence[str]) -> list[Sequence[Any]]: ...


class Stretch(NamedTuple):
    """A time in which a pond's setup did not change."""

    span: Span
    setup: PondSetup | None  # None where the farm had no such pond, or nothing is known of it
    recorded: bool  # otherwise it is the nearest that is known


class Source:
    """A ledger whose file does not exist is empty, and covers no time."""

    def __init__(self, farm: FarmFacts, readings: Readings, ledger: Ledger, now: float, extent: Span) -> None:
        self.farm, self.zone, self.readings, self.ledger = farm, ZoneInfo(farm.timezone), readings, ledger
        self.covered = spans.joined(ledger.covered(now))
        self.first = min([extent[0], *(start for start, _ in self.covered)])
        self.until = max([extent[1] + 1, *(end for _, end in self.covered)])  # nothing is known from then on

    @cached_property
    def setups(self) -> list[tuple[float, Setup]]:
        return self.ledger.setups()

    def stretches(self, pond: str, frame: Span) -> list[Stretch]:
        earliest = self.setups[0][1].ponds.get(pond) if self.setups else None
        changes = [(-inf, earliest or self.farm.ponds.get(pond), False)]
        for time, setup in self.setups:
            if (setup.ponds.get(pond), True) != changes[-1][1:]:
                changes.append((time, setup.ponds.get(pond), True))
        ends = [time for time, _, _ in changes[1:]] + [inf]
        return [
            Stretch(span, setup, recorded)
            for (start, setup, recorded), end in zip(changes, ends, strict=True)
            for span in spans.within(spans.joined([(start, end)]), frame)
        ]


def chosen_ponds(typed: Sequence[str], known: Sequence[str]) -> list[str]:
    """All of them if none is typed. Capitals do not matter."""
    names = {name.casefold(): name for name in known} | {name: name for name in known}
    if unknown := [name for name in typed if name not in names and name.casefold() not in names]:
        raise InputError(f"There are no readings of {unknown[0]!r}: choose from {', '.join(known)}.")
    return list(dict.fromkeys(names.get(name) or names[name.casefold()] for name in typed) or known)


def state_source(farm: FarmFacts, ledger: Ledger, now: float) -> Source:
    return Source(farm, ledger, ledger, now, ledger.extent())
