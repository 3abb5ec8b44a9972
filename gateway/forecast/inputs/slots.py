"""A pond's recent past in half-hour slots. A slot is named after its end and holds the median of its readings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from gateway.core.quantities import VARIABLES
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array

SLOT_MINUTES = 30
SLOT_SECONDS = 60 * SLOT_MINUTES
SLOTS_PER_DAY = 48
HISTORY_DAYS = 10
HISTORY_SLOTS = HISTORY_DAYS * SLOTS_PER_DAY
KEPT_SLOTS = HISTORY_SLOTS + 4  # a whole hour's window may be asked for after later readings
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


def summarise(minutes: Iterable[Mapping[str, float]]) -> list[float]:
    """One slot, from its minutes in order. Plain Python is several times faster than numpy on so few numbers."""
    readings = defaultdict(list)
    for minute in minutes:
        for name, value in minute.items():
            readings[name].append(value)
    slot = [math.nan] * len(COLUMNS)
    for name, values in readings.items():
        if name == "do":
            slot[COLUMN["last_do"]] = values[-1]
        values.sort()
        median = (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2
        slot[COLUMN[name]] = sum(values) / len(values) if name == "aeration" else median
    return slot


def hours_of_day_seen(window: Array) -> int:
    """How many of the 24 have DO on some day."""
    return int(np.isfinite(window[:, COLUMN["do"]]).reshape(HISTORY_DAYS, 24, -1).any(axis=(0, 2)).sum())


class RecentSlots:
    """Takes readings at any pace, keeps the last of each minute, and never grows.

    Minutes and slots are kept by their numbers, and answer only to those, so a clock may jump either way.
    """

    def __init__(self) -> None:
        self._minutes: dict[int, tuple[int, dict[str, float]]] = {}  # by its place in the half-hour
        self._numbers = np.full(KEPT_SLOTS, np.iinfo(np.int32).min, np.int32)
        self._slots = np.full((KEPT_SLOTS, len(COLUMNS)), np.nan, np.float32)
        self._open_slot, self._is_stored = 0, True
        self._nonzero_do = math.inf

    def add(self, time: float, values: Mapping[str, float]) -> None:
        minute = math.ceil(time / 60)
        if (slot := math.ceil(minute / SLOT_MINUTES)) != self._open_slot:
            self._store_open_slot()
        self._open_slot, self._is_stored = slot, False
        number, row = self._minutes.get(minute % SLOT_MINUTES, (None, {}))
        if number != minute:
            _, row = self._minutes[minute % SLOT_MINUTES] = minute, {}
        for name, value in values.items():
            if abs(value) < LARGEST_READING and name in VARIABLES and (name != "do" or self._is_real(value)):
                row[name] = value

    def window(self, time: float) -> Array:
        """(slot, column) for half-hours that end at `time`, which need not be a slot's end."""
        minute = math.ceil(time / 60)
        slot, past = divmod(minute, SLOT_MINUTES)
        stored = self.ending(slot, HISTORY_SLOTS)
        if past:
            before, after, share = stored[:-1], stored[1:], past / SLOT_MINUTES
            stored[:-1] = series.known_or(before + share * (after - before), after if share > 0.5 else before)
            stored[-1] = self._half_hour_to(minute)
        return stored

    def ending(self, last: int, count: int) -> Array:
        self._store_open_slot()
        numbers = np.arange(last - count + 1, last + 1)
        places = numbers % KEPT_SLOTS
        slots: Array = self._slots.take(places, axis=0)
        slots[self._numbers.take(places) != numbers] = np.nan
        return slots

    def _half_hour_to(self, last: int) -> list[float]:
        return summarise(row for minute, row in sorted(self._minutes.values()) if last - SLOT_MINUTES < minute <= last)

    def _store_open_slot(self) -> None:
        if not self._is_stored:
            place, self._is_stored = self._open_slot % KEPT_SLOTS, True
            self._numbers[place] = self._open_slot
            self._slots[place] = self._half_hour_to(self._open_slot * SLOT_MINUTES)

    def _is_real(self, do: float) -> bool:
        """An exact zero is a logger's reset, unless the pond was all but there."""
        if do == 0:
            return self._nonzero_do < NEARLY_ANOXIC
        self._nonzero_do = do
        return True
