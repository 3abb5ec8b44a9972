"""When an aerator ran, from the record of its condition."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.store.history import History, Outage


class Run(NamedTuple):
    start: float
    end: float
    watts: float | None


def aerator_runs(history: History, pond: str, aerator: str, since: float, until: float) -> list[Run]:
    """Only what is known. While the gateway is off its aerators should run, but nothing has seen them do so."""
    changes, outages = history.aerator_changes(pond, aerator, since, until), history.outages(since, until)
    ends = [time for time, _ in changes[1:]] + [until]
    return [
        Run(start, end, status.watts)
        for (changed, status), lasted in zip(changes, ends, strict=False)
        if status.runs
        for start, end in _between(outages, max(changed, since), min(lasted, until))
    ]


def _between(outages: Sequence[Outage], start: float, end: float) -> Iterator[tuple[float, float]]:
    for outage in outages:
        if outage.start < end and outage.end > start:
            if outage.start > start:
                yield start, outage.start
            start = outage.end
    if end > start:
        yield start, end
