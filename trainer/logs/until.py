"""Keeps the readings from some time on out of a read."""

from dataclasses import replace

import numpy as np

from gateway.core.errors import InputError
from trainer.logs.account import Account
from trainer.logs.clocks import FarmClock
from trainer.logs.extract import Extract
from trainer.logs.ponds import Part


def blank_from(end: float, extracts: list[Extract], clock: FarmClock) -> None:
    """So that later readings settle no unit and fill no gap. Their rows stay for now, to tell the ponds apart."""
    for each in extracts:
        for stream in each.streams:
            later = clock.seconds(stream, each.sheet.title, Account()) >= end
            stream.values = {channel: np.where(later, np.nan, raw) for channel, raw in stream.values.items()}


def cut_at(end: float, ponds: dict[str, list[Part]], clock: FarmClock, account: Account) -> dict[str, list[Part]]:
    starts = np.array([part.time[0] for parts in ponds.values() for part in parts])
    if len(starts) and starts.min() >= end:
        raise InputError(
            f"The log begins at {clock.column(starts).min()}, with nothing before --until: set a later time."
        )
    return {pond: [_before(end, part, account) for part in parts] for pond, parts in ponds.items()}


def _before(end: float, part: Part, account: Account) -> Part:
    kept = int(np.searchsorted(part.time, end))
    account.drop("at or after --until", len(part.time) - kept)
    return replace(part, time=part.time[:kept], values={name: own[:kept] for name, own in part.values.items()})
