"""Time zones: what headers and abbreviations mean, and how times get onto the farm's clock."""

import datetime
import re
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trainer.logs.import_report import ImportReport

Seconds = NDArray[np.int64]
NO_OFFSET = -32_768
NO_TIME = np.iinfo(np.int64).min
# Hours east of UTC. Where an abbreviation has several meanings, the farm's zone overrules this table.
ABBREVIATIONS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "WAT": 1,
    "CAT": 2, "SAST": 2, "EET": 2, "EEST": 3, "EAT": 3, "MSK": 3, "PKT": 5, "IST": 5.5, "NPT": 5.75, "ICT": 7, "WIB": 7,
    "WITA": 8, "WIT": 9, "SGT": 8, "MYT": 8, "PHT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5,
    "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "ADT": -3, "AST": -4, "EDT": -4, "EST": -5,
    "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
_OFFSET = re.compile(r"(?:UTC|GMT|^|[ (]) ?([-+−]) ?(\d\d?)(?:[:.]?(\d\d))?(?!\d)", re.IGNORECASE)


def named_offset(abbreviation: str, zone: datetime.tzinfo | None) -> int:
    abbreviation = abbreviation.upper()
    for month in (1, 7) if zone else ():
        moment = datetime.datetime(2024, month, 1, tzinfo=zone)
        if moment.tzname() == abbreviation:
            return (moment.utcoffset() or datetime.timedelta()) // datetime.timedelta(minutes=1)
    return round(60 * ABBREVIATIONS[abbreviation]) if abbreviation in ABBREVIATIONS else NO_OFFSET


def stated_offset(text: str, zone: datetime.tzinfo | None) -> int:
    """Minutes east of UTC, as a header or a zone cell gives them."""
    if (found := _OFFSET.search(text)) and int(found[2]) <= 14:
        return (1 if found[1] == "+" else -1) * (60 * int(found[2]) + int(found[3] or 0))
    if "北京时间" in text:
        return 8 * 60
    # "EST/EDT" is a clock that changes, which has no one offset.
    offsets = {named_offset(word, zone) for word in re.findall(r"[A-Za-z]+", text)} - {NO_OFFSET}
    return offsets.pop() if len(offsets) == 1 else NO_OFFSET


def fixed_zone(minutes: int) -> datetime.timezone:
    return datetime.timezone(datetime.timedelta(minutes=int(minutes)))


def moments(seconds: Seconds) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(seconds.view("datetime64[s]"), copy=False)


def in_zone(time: datetime.datetime, zone: datetime.tzinfo | None) -> pd.Timestamp:
    """A time without an offset is on the farm's clock. So is any time, if there is no zone to convert it to."""
    moment = pd.Timestamp(time)
    if moment.tz and zone:
        return moment.tz_convert(zone)
    return moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")


@lru_cache(maxsize=8)
def zone_with(changes: tuple[tuple[int, int], ...]) -> datetime.tzinfo | None:
    """Any zone that has these offsets, in minutes, at these Unix times."""
    for name in sorted(available_timezones()):
        zone = ZoneInfo(name)
        found = [datetime.datetime.fromtimestamp(unix, zone).utcoffset() for unix, _ in changes]
        if found == [datetime.timedelta(minutes=minutes) for _, minutes in changes]:
            return zone
    return None


def to_unix(clock: Seconds, zone: datetime.tzinfo, title: str, report: ImportReport) -> Seconds:
    """One pond's times without offsets, in the order of the file. A time that the zone skips becomes NO_TIME."""
    if len(clock) > 1 and clock[0] > clock[-1] and np.median(np.diff(clock)) < 0:
        return to_unix(clock[::-1].copy(), zone, title, report)[::-1]
    first, second = (
        moments(clock).tz_localize(zone, ambiguous=np.full(len(clock), summer), nonexistent="NaT").tz_convert(None)
        .to_numpy().view(np.int64)
        for summer in (True, False)
    )  # fmt: skip
    skipped, twice = first == NO_TIME, np.flatnonzero(first != second)
    if skipped.any() and not skipped.all():
        step = np.median(np.diff(np.unique(clock)))
        if skipped.sum() * step >= 1800:
            start = np.flatnonzero(~skipped)[0]
            offset = int(clock[start] - first[start])
            report.warnings.append(
                f"{title} has readings in the hour that {zone} skips, so its clock ignores daylight saving: "
                f"it was read as {fixed_zone(offset // 60)} throughout."
            )
            return clock - offset
    unix = np.array(first)
    if len(twice):
        # In the hour that happens twice, the second pass begins where the clock stops advancing.
        times = pd.Series(clock[twice])
        again = (times <= times.groupby(times // 86_400).cummax().groupby(times // 86_400).shift()).to_numpy()
        unix[twice] = np.where(again, np.maximum(first, second)[twice], np.minimum(first, second)[twice])
        if not again.any():
            report.warnings.append(
                f"{title} does not repeat the hour when {zone} puts its clocks back: if the logger ignores "
                "daylight saving, give its fixed offset instead, as in --timezone UTC-05:00."
            )
    return unix
