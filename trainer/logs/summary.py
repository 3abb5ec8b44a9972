"""Puts the report of an import into words, and warns where a pond's clock looks wrong."""

import numpy as np
import pandas as pd

from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import ImportReport, quoted
from trainer.logs.units import Values

MOST_LINES = 30
NIGHT_HOURS = (21, 8)  # ponds peak in the afternoon or early evening
FAINTEST_CYCLE = 0.15  # mg/L either side of the day's mean


def describe_pond(pond: str, table: pd.DataFrame, report: ImportReport) -> None:
    time = pd.DatetimeIndex(table["time"])
    steps = np.diff(time.tz_localize(None).to_numpy()) / np.timedelta64(1, "s")
    if len(steps) and steps.max() > 366 * 86_400:
        before, after = time[steps.argmax() :][:2].date
        report.warnings.append(f"{quoted(pond)} jumps from {before} to {after}: was the clock reset?")
    peak = _peak_hour(time, table["do"].to_numpy()) if "do" in table else None
    if peak is not None and (peak >= NIGHT_HOURS[0] or peak < NIGHT_HOURS[1]):
        report.warnings.append(
            f"DO in {quoted(pond)} peaks at night, around {round(peak) % 24:02}:00, and not in the afternoon: "
            "check the logger's clock, AM and PM, and --timezone."
        )
    span = " to ".join(time[at].isoformat(" ", "minutes") for at in (0, -1))
    every = f", every {_duration(step)}" if len(steps) and (step := float(np.median(steps))) else ""
    report.ponds.append(f"  {pond}: {_count(len(table), 'row')}, {span}{every}")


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


def _sheets(report: ImportReport) -> list[str]:
    """Sheets that were understood alike are told once."""
    order = {role: place for place, role in enumerate(("time", "pond", "values", *VARIABLES, "not"))}
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for title, meanings in report.meanings.items():
        alike.setdefault(tuple(sorted(meanings, key=lambda item: order[item[0].split()[0]])), []).append(title)
    lines = []
    for items, titles in alike.items():
        lines.append(titles[0] + (f" and {len(titles) - 1:,} more like it" if len(titles) > 1 else ""))
        width = max(len(found) for found, _ in items)
        lines += [f"  {found:{width}}  {meaning}" for found, meaning in items]
    return lines


def summarise(report: ImportReport, kept: int) -> str:
    total = f"{_count(report.rows, 'row')} read, {kept:,} kept, in {_count(len(report.ponds), 'pond')}:"
    lines = [*_sheets(report), total, *_at_most(report.ponds)]
    for title, counter in (("Rows dropped:", report.dropped), ("Values made gaps:", report.gaps)):
        lines += [title] if counter else []
        lines += [f"  {count:>7,}  {reason}{report.examples[reason]}" for reason, count in counter.most_common()]
    lines += _at_most(list(dict.fromkeys(report.notes)))
    return "\n".join(lines + _at_most([f"Warning: {warning}" for warning in dict.fromkeys(report.warnings)]))
