"""Says what a read understood, and what looks wrong about its clock."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gateway.core.quantities import VARIABLES
from trainer.logs.account import Account, quoted
from trainer.logs.units import Values

MOST_LINES = 30
NIGHT_HOURS = (21, 8)  # ponds peak in the afternoon or early evening
FAINTEST_CYCLE = 0.15  # mg/L either side of the day's mean


@dataclass(frozen=True)
class Span:
    pond: str
    rows: int
    first: pd.Timestamp
    last: pd.Timestamp
    step: float  # seconds


def describe_pond(pond: str, table: pd.DataFrame, account: Account) -> Span:
    time = pd.DatetimeIndex(table["time"])
    steps = np.diff(time.tz_localize(None).to_numpy()) / np.timedelta64(1, "s")
    if len(steps) and steps.max() > 366 * 86_400:
        at = int(steps.argmax())
        account.warnings.append(
            f"{quoted(pond)} jumps from {time[at]:%Y-%m-%d} to {time[at + 1]:%Y-%m-%d}: was the clock reset?"
        )
    peak = _peak_hour(time, table["do"].to_numpy()) if "do" in table else None
    if peak is not None and (peak >= NIGHT_HOURS[0] or peak < NIGHT_HOURS[1]):
        account.warnings.append(
            f"DO in {quoted(pond)} peaks at night, around {round(peak) % 24:02}:00, and not in the afternoon: "
            "check the logger's clock, AM and PM, and --timezone."
        )
    return Span(pond, len(table), time[0], time[-1], float(np.median(steps)) if len(steps) else 0.0)


def _peak_hour(time: pd.DatetimeIndex, do: Values) -> float | None:
    """Where a daily sine wave through the readings peaks, if they cover the day and show a cycle."""
    rows = np.flatnonzero(~np.isnan(do))
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), 50_000)).astype(int)]
    hours = (time[rows].hour + time[rows].minute / 60).to_numpy()
    if len(np.unique(hours // 4)) < 6:
        return None
    waves = np.c_[np.cos(hours * np.pi / 12), np.sin(hours * np.pi / 12), np.ones(len(hours))]
    cosine, sine, _ = np.linalg.lstsq(waves, do[rows])[0]
    return float(np.arctan2(sine, cosine) * 12 / np.pi % 24) if np.hypot(cosine, sine) >= FAINTEST_CYCLE else None


def _duration(seconds: float) -> str:
    size, unit = next(pair for pair in ((86_400, "d"), (3600, "h"), (60, "min"), (0, "s")) if seconds >= pair[0])
    return f"{seconds / max(size, 1):.3g} {unit}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _at_most(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MOST_LINES else [*lines[:MOST_LINES], f"  and {len(lines) - MOST_LINES:,} more"]


def _sheets(account: Account) -> list[str]:
    """Sheets that were understood alike are told once."""
    order = {role: place for place, role in enumerate(("time", "pond", *VARIABLES, "not"))}
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for title, meanings in account.meanings.items():
        alike.setdefault(tuple(sorted(meanings.items(), key=lambda item: order[item[0].split()[0]])), []).append(title)
    lines = []
    for items, titles in alike.items():
        lines.append(titles[0] + (f" and {len(titles) - 1:,} more like it" if len(titles) > 1 else ""))
        width = max(len(found.strip()) for found, _ in items)
        lines += [f"  {found.strip():{width}}  {meaning}" for found, meaning in items]
    return lines


def _reasons(counter: Counter[str], account: Account) -> list[str]:
    examples = {reason: f", such as {example}" for reason, example in account.examples.items()}
    return [f"  {count:>7,}  {reason}{examples.get(reason, '')}" for reason, count in counter.most_common()]


def summarise(account: Account, spans: list[Span]) -> str:
    kept = sum(span.rows for span in spans)
    lines = [*_sheets(account), f"{_count(account.rows, 'row')} read, {kept:,} kept, in {_count(len(spans), 'pond')}:"]
    lines += _at_most(
        [
            f"  {span.pond}: {_count(span.rows, 'row')}, {span.first.isoformat(' ', 'minutes')} to "
            f"{span.last.isoformat(' ', 'minutes')}" + (f", every {_duration(span.step)}" if span.step else "")
            for span in spans
        ]
    )
    if account.dropped:
        lines += ["Rows dropped:", *_reasons(account.dropped, account)]
    if account.gaps:
        lines += ["Values made gaps:", *_reasons(account.gaps, account)]
    lines += _at_most(list(dict.fromkeys(account.notes)))
    lines += _at_most([f"Warning: {warning}" for warning in dict.fromkeys(account.warnings)])
    return "\n".join(lines)
