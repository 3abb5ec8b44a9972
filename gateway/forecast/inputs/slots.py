"""A pond's recent past in half-hour slots. A slot is named after its end and holds the median of its readings."""

import math
from collections.abc import Mapping

import numpy as np

from gateway.core.quantities import VARIABLES
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array

SLOT_MINUTES = 30
SLOT_SECONDS = 60 * SLOT_MINUTES
SLOTS_PER_DAY = 48
HISTORY_DAYS = 10
HISTORY_SLOTS = HISTORY_DAYS * SLOTS_PER_DAY
HISTORY_SECONDS = HISTORY_SLOTS * SLOT_SECONDS

# The median lags by a quarter of an hour, so a slot also keeps its last DO reading.
COLUMNS = (*VARIABLES, "last_do")
COLUMN = {name: index for index, name in enumerate(COLUMNS)}
# Those of the first release, whose bundles do not name theirs.
FIRST_COLUMNS = (
    *("do", "temp", "ph", "ammonia", "salinity", "turbidity", "aeration"),
    *("light", "wind", "air_temp", "pressure", "humidity", "rain", "last_do"),
)
NEARLY_ANOXIC = 0.5
LARGEST_READING = 1e6


def summarise(minutes: Array) -> Array:
    """Slots, from arrays of (..., variable, minute)."""
    slots = series.median(minutes)
    slots[..., COLUMN["aeration"]] = series.mean(minutes[..., COLUMN["aeration"], :])
    return np.concatenate([slots, series.latest(minutes[..., [COLUMN["do"]], :])], axis=-1)


class Ring:
    """Rows kept by number. A row answers only to its own number, so a clock may jump either way."""

    def __init__(self, length: int, width: int) -> None:
        self.numbers = np.full(length, np.iinfo(np.int32).min, np.int32)
        self.rows = np.full((length, width), np.nan, np.float32)

    def open(self, number: int) -> Array:
        place = number % len(self.numbers)
        if self.numbers[place] != number:
            self.numbers[place], self.rows[place] = number, np.nan
        row: Array = self.rows[place]
        return row

    def ending(self, last: int, count: int) -> Array:
        numbers = np.arange(last - count + 1, last + 1)
        places = numbers % len(self.numbers)
        rows: Array = self.rows.take(places, axis=0)
        rows[self.numbers.take(places) != numbers] = np.nan
        return rows


class RecentSlots:
    """Takes readings at any pace, keeps the last of each minute, and never grows."""

    def __init__(self) -> None:
        self._minutes = Ring(SLOT_MINUTES, len(VARIABLES))
        # Half a day more, so that `compare` can rebuild the window that a forecast was made from.
        self._slots = Ring(HISTORY_SLOTS + SLOTS_PER_DAY // 2 + 1, len(COLUMNS))
        self._open_slot: int | None = None
        self._is_stored = True
        self._nonzero_do = math.inf

    def add(self, time: float, values: Mapping[str, float]) -> None:
        minute = math.ceil(time / 60)
        if (slot := math.ceil(minute / SLOT_MINUTES)) != self._open_slot:
            self._store_open_slot()
            self._open_slot = slot
        row, self._is_stored = self._minutes.open(minute), False
        for name, value in values.items():
            if name in VARIABLES and abs(value) < LARGEST_READING and (name != "do" or self._is_real(value)):
                row[COLUMN[name]] = value

    def window(self, time: float) -> Array:
        """(slot, column) for half-hours that end at `time`, which need not be a slot's end."""
        minute = math.ceil(time / 60)
        slot, past = divmod(minute, SLOT_MINUTES)
        self._store_open_slot()
        if not past:
            return self._slots.ending(slot, HISTORY_SLOTS)
        stored = self._slots.ending(slot, HISTORY_SLOTS)
        before, after, share = stored[:-1], stored[1:], past / SLOT_MINUTES
        between = series.known_or(before + share * (after - before), after if share > 0.5 else before)
        return np.vstack([between, summarise(self._minutes.ending(minute, SLOT_MINUTES).T)])

    def ending(self, last: int, count: int) -> Array:
        self._store_open_slot()
        return self._slots.ending(last, count)

    def _store_open_slot(self) -> None:
        if self._open_slot is not None and not self._is_stored:
            self._is_stored = True
            minutes = self._minutes.ending(self._open_slot * SLOT_MINUTES, SLOT_MINUTES)
            self._slots.open(self._open_slot)[:] = summarise(minutes.T)

    def _is_real(self, do: float) -> bool:
        """An exact zero is a logger's reset, unless the pond was all but there."""
        if do == 0:
            return self._nonzero_do < NEARLY_ANOXIC
        self._nonzero_do = do
        return True
