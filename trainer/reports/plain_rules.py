"""What a farm can do without a forecast. Each rule gets the settings that suit this very log best."""

from collections.abc import Mapping
from datetime import tzinfo

import numpy as np
import pandas as pd

from gateway.core.alarms import DO_DEADBAND
from gateway.core.time import DUSK_HOUR
from gateway.forecast.clock import HOUR
from trainer.pond_logs import unix_times
from trainer.reports.falls import Course, WarningScore, judge

NIGHT_HOURS = 15
DELAYS = np.arange(1, 14.1, 0.5) * HOUR  # from a warning to the time that it names
MARGINS = np.arange(0.5, 5.1, 0.5)  # mg/L above the limit
Spells = dict[str, list[tuple[float, float]]]


def _best_delay(courses: Mapping[str, Course], spells: Spells) -> tuple[WarningScore, float]:
    on_time = {pond: np.reshape(own, (-1, 2))[:, [0, 0, 1]] for pond, own in spells.items()}  # as `Warned`
    scores = [
        (judge(courses, {pond: own + np.array([0, delay, 0]) for pond, own in on_time.items()}), delay)
        for delay in DELAYS.tolist()
    ]
    return max(scores, key=lambda found: found[0].balance)


def at_every_dusk(courses: Mapping[str, Course], zone: tzinfo | None) -> tuple[str, WarningScore]:
    spells: Spells = {}
    for pond, course in courses.items():
        hours = np.unique(course.time[course.time >= course.start - 24 * HOUR] // HOUR) * HOUR
        days = pd.to_datetime(hours, unit="s", utc=True).tz_convert(zone).tz_localize(None).normalize().unique()
        dusks = unix_times(pd.Series((days + pd.Timedelta(hours=DUSK_HOUR)).tz_localize(zone)))
        spells[pond] = [(dusk, dusk + NIGHT_HOURS * HOUR) for dusk in dusks.tolist()]
    score, delay = _best_delay(courses, spells)
    hour, minute = divmod(round(DUSK_HOUR * 60 + delay / 60) % (24 * 60), 60)
    return f"Warn at every dusk ({DUSK_HOUR}:00), naming {hour:02}:{minute:02}", score


def _spells_under(course: Course, threshold: float) -> list[tuple[float, float]]:
    """With the deadband of the gateway's own alarm, so that noise does not count against the rule."""
    recent = course.time >= course.start - 24 * HOUR
    time, do = course.time[recent], course.do[recent]
    sides = pd.Series(np.select([do < threshold, do > threshold + DO_DEADBAND], [1.0, 0.0], np.nan)).ffill().fillna(0)
    changes = np.diff(sides.to_numpy(), prepend=0, append=0)
    spells = zip(np.flatnonzero(changes > 0), np.flatnonzero(changes < 0), strict=True)
    return [(time[on], time[off] if off < len(time) else np.inf) for on, off in spells if do[on] > course.limit]


def best_threshold(courses: Mapping[str, Course], limit: float) -> tuple[str, WarningScore]:
    found = [
        (*_best_delay(courses, {pond: _spells_under(course, threshold) for pond, course in courses.items()}), threshold)
        for threshold in (limit + MARGINS).tolist()
    ]
    score, delay, threshold = max(found, key=lambda each: each[0].balance)
    return f"Warn under {threshold:g} mg/L, naming {delay / HOUR:g} h later", score
