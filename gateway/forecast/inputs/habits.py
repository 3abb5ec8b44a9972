"""What a pond's last days say of its habits: how it wanders and dips, how low its nights go, and each hour's record.

Like the features, these are changes from the present in units of the pond's own swing.
"""

import numpy as np

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.inputs.features import BOUND, relative
from gateway.forecast.inputs.outputs import DAY_HOURS, hours_to_morning, until_morning
from gateway.forecast.inputs.series import Array, average, bounded
from gateway.forecast.inputs.windows import Windows

LAGS = (1, 2, 4, 8, 16, 48)  # slots
DIP_WIDTHS = (1, 3, 8)
RANKS = {
    6: [0, 3, 5],
    16: [0, 8, 13, 15],
    48: [4, 12, 24, 36, 43],
    192: [10, 48, 96, 144, 182],
}  # of so many last slots
WEEK = 7
QUARTILES = [1, 3, 5]  # of a week
SMOOTHING_SLOTS = 5


class Days:
    """(case, day, slot), with means over the days in which recent and complete ones count most."""

    def __init__(self, windows: Windows) -> None:
        self.values = relative(windows, windows.rhythm.whole).clip(-8, 8)
        self.flat = self.values.reshape(len(windows), -1)
        seen = windows.rhythm.known.mean(-1, dtype=np.float32) + 1e-4
        weights = seen[:, None] * np.array([windows.rhythm.recency(keep) for keep in (0.65, 0.9)])
        self._weights = weights / weights.sum(-1, keepdims=True)

    def lately(self, values: Array) -> Array:
        return np.asarray((self._weights[:, :1] @ values)[:, 0])

    def usually(self, values: Array) -> Array:
        return np.asarray((self._weights[:, 1:] @ values)[:, 0])

    def by_day(self, flat: Array, skipped: int) -> Array:
        """Gives a series that lacks its first slots the shape of the days."""
        whole = np.zeros(self.flat.shape, np.float32)
        whole[:, skipped : skipped + flat.shape[1]] = flat
        return whole.reshape(self.values.shape)

    def day_before(self, values: Array) -> Array:
        return np.concatenate([values[:, :1], values[:, :-1]], axis=1)


def habits_and_hours(windows: Windows) -> dict[str, Array]:
    days = Days(windows)
    unusual = days.values - days.usually(days.values)[:, None]
    present = [unusual[:, -1, [-1, -2, -3, -5]], average(unusual[:, -1].reshape(len(windows), -1, 8))]
    ranked = [np.sort(days.flat[:, -slots:])[:, ranks] for slots, ranks in RANKS.items()]
    habits = [*_wandering(days, unusual), _lopsidedness(days), *ranked, *present, *_lows(days, windows.hour)]
    return {
        "habits": bounded(np.concatenate(habits, axis=1), BOUND),
        "hours": bounded(np.stack(_hours(days, unusual, windows), axis=-1), BOUND),
    }


def _wandering(days: Days, unusual: Array) -> list[Array]:
    """How far DO has strayed from its usual curve over each lag, usually and today."""
    flat = unusual.reshape(days.flat.shape)
    moved = np.stack([average(days.by_day(np.abs(flat[:, lag:] - flat[:, :-lag]), lag)) for lag in LAGS], axis=-1)
    return [np.log(each + 0.02) + 1.5 for each in (days.usually(moved), moved[:, -1, ::2])]


def _lopsidedness(days: Days) -> Array:
    """Whether DO dips or peaks, and whether it falls faster than it rises."""
    flat = days.flat
    bumps = [days.by_day(flat[:, by:-by] - (flat[:, : -2 * by] + flat[:, 2 * by :]) / 2, by) for by in DIP_WIDTHS]
    moves = np.stack([*bumps, days.by_day(np.diff(flat), 1)], axis=2)
    return np.asarray(3 * days.usually(average(moves * np.abs(moves))) / (days.usually(average(moves * moves)) + 1e-4))


def _lows(days: Days, hour: Array) -> list[Array]:
    """What both lows were on earlier days, and how far below that day's start and the mean of the day before."""
    hourly = days.values[..., 1::2]
    tonight = np.where(until_morning(hour)[:, None], hourly, np.inf)
    lows = np.stack([hourly[..., :HORIZON_HOURS].min(-1), tonight.min(-1)], axis=-1)
    start, level = (days.day_before(average(each))[..., None] for each in (days.values[..., -4:], days.values))
    usual = days.usually(lows)
    changes = [lows - start, lows - level, 2 * np.abs(lows - usual[:, None]), 2 * np.abs(lows - days.day_before(lows))]
    week = np.sort(lows[:, -WEEK:], axis=1)[:, QUARTILES]
    return [
        *(each.reshape(len(hour), -1) for each in (lows[:, -3:], week)),
        days.lately(lows),
        usual,
        days.usually(np.concatenate(changes, axis=-1)),
        hours_to_morning(hour)[:, None] / HORIZON_HOURS - 1,
    ]


def _hours(days: Days, unusual: Array, windows: Windows) -> list[Array]:
    """For each of the next 24 hours, what DO did at that time on earlier days."""
    hourly, unusual = days.values[..., 1::2], unusual[..., 1::2]
    padded = np.concatenate([days.flat[:, :1], days.flat, days.flat[:, -1:], days.flat[:, -1:]], axis=1)
    around = sum(padded[:, first : first + days.flat.shape[1] : 2] for first in range(SMOOTHING_SLOTS))
    smooth = np.reshape(around, hourly.shape) / SMOOTHING_SLOTS
    level, start = average(unusual)[..., None], days.day_before(average(days.values[..., -3:]))[..., None]
    usual = days.usually(hourly)
    angle = (windows.hour[:, None] + np.arange(1, DAY_HOURS + 1)).astype(np.float32) * np.float32(np.pi / 12)
    return [
        hourly[:, -1],
        *smooth[:, -3:].swapaxes(0, 1),
        days.lately(hourly),
        usual,
        days.usually(smooth),
        *np.sort(hourly[:, -WEEK:], axis=1)[:, QUARTILES].swapaxes(0, 1),
        days.lately(hourly - start),
        usual - average(usual)[:, None],
        2 * days.usually(np.abs(unusual)),
        3 * days.usually(np.abs(unusual - level)),
        5 * days.usually(np.abs(hourly - smooth)),
        3 * (usual - np.roll(usual, 1, axis=1)),
        windows.rhythm.known[:, -1, 1::2],
        *(wave(order * angle) for order in (1, 2) for wave in (np.sin, np.cos)),
    ]
