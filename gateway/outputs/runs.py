"""When an aerator ran, from the record of its condition."""

from typing import NamedTuple

from gateway.store.history import History


class Run(NamedTuple):
    start: float
    end: float
    watts: float | None


def aerator_runs(history: History, pond: str, aerator: str, since: float, until: float) -> list[Run]:
    changes = history.aerator_changes(pond, aerator, since)
    ends = [time for time, _ in changes[1:]] + [until]
    runs = (
        Run(max(start, since), min(end, until), status.watts)
        for (start, status), end in zip(changes, ends, strict=False)
        if status.runs
    )
    return [run for run in runs if run.end > run.start]
