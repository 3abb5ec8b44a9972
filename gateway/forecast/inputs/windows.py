"""Windows: what is known of a pond at a forecast's origin. The gateway builds one at a time, the trainer thousands."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Site
from gateway.forecast.inputs import balance, series
from gateway.forecast.inputs.outputs import FIRST, HALF, hours_to_morning, with_lows
from gateway.forecast.inputs.rhythm import Rhythm
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, SLOTS_PER_DAY

Role = Literal["do", "ammonia", "estimate"]
TARGETS: dict[Role, str] = {"do": "do", "ammonia": "ammonia", "estimate": "do"}
OUTPUTS: dict[Role, int] = {"do": 2 * HALF, "ammonia": HORIZON_HOURS, "estimate": 1}  # a model of DO may have one half
LEAST_SLOTS = 3
LEAST_SCALE = {"do": 0.3, "ammonia": 0.02}
LOW_AT_HOURS = 9  # the lowest DO comes late in the night, about three hours before the end of its span


def is_ready(target: Array, patience_hours: int = 1) -> Array:
    """Whether the slots of (..., slot) hold enough to forecast from: a recent value, and a few that day."""
    known = np.isfinite(target[..., -SLOTS_PER_DAY:])
    ready: Array = known[..., -2 * patience_hours :].any(-1) & (known.sum(-1) >= LEAST_SLOTS)
    return ready


class AtOrigin(NamedTuple):
    """The little of a window that is needed to judge its DO forecast later."""

    last_slots: Array
    hour: Array
    rate: Array
    credit_range: Array
    site: Site

    def truth(self, ahead: Array) -> Array:
        """The outputs for the 12 or 24 hours of slots that followed, with the aerators' share taken out."""
        path, running = ahead[..., COLUMN["do"]], ahead[..., COLUMN["aeration"]]
        if (running > 0).any():
            credit = balance.unit_credit(np.concatenate([self.last_slots, ahead], axis=1), self.site)
            path = path - self.rate[:, None] * (credit[:, 2:] - credit[:, 1:2] * balance.fading(ahead.shape[1]))
        hourly = path[:, 1::2]
        if self.credit_range.any():
            # Unknown aeration is not "off": in a pond that has aerators, nothing after such a stretch can be judged.
            unknown = np.isnan(running).reshape(len(ahead), -1, 2).all(-1).cumsum(-1) > 1
            hourly = np.where(unknown & (self.credit_range > 0)[:, None], np.nan, hourly)
        return with_lows(hourly, self.hour)


class Windows:
    """`values` is (case, slot, column), newest slot last; `hour` is each origin's hour on the farm's clock.

    Where aerators ran, DO becomes that of the same pond without them, shifted so that it ends at the present
    reading. Models thus never see DO level off by itself. `lift` is what that shift adds to their forecasts.
    """

    def __init__(
        self, values: Array, hour: Array, site: Site, role: Role = "do", settings: Mapping[str, Any] | None = None
    ) -> None:
        self.logged = self.values = values
        self.hour, self.site, self.role, self.settings = hour, site, role, settings or {}
        self.rate = np.full(len(values), balance.expected_rate(site))
        self.lift = np.zeros((len(values), OUTPUTS[role]), np.float32)
        self._lift_by_hour: Array | float = 0.0
        self.credit_range = np.zeros(len(values), np.float32)  # mg/L: how far the aerators' credit moved
        if role == "do" and (self.column("aeration") > 0).any():
            self._remove_aeration()

    def __len__(self) -> int:
        return len(self.values)

    def column(self, name: str) -> Array:
        return self.values[..., COLUMN[name]]

    @property
    def target(self) -> Array:
        return self.column(TARGETS[self.role])

    @cached_property
    def knows_aeration(self) -> Array:
        return np.asarray(np.isfinite(self.column("aeration")[:, -SLOTS_PER_DAY:]).any(-1))

    @cached_property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.target)

    @cached_property
    def now(self) -> Array:
        """After a silence, the last value is carried on along the usual curve."""
        last = self.target[:, -1]
        return last if np.isfinite(last).all() else series.known_or(last, self.rhythm.whole[:, -1, -1])

    @property
    def doubt(self) -> Array:
        """How much a silence widens each output's band: the forecast reaches that much further from a reading."""
        silent_hours = np.isfinite(self.target[:, ::-1]).argmax(-1) / 2 * (self.role != "estimate")
        hours = np.arange(1, OUTPUTS[self.role] + 1)
        return np.asarray(np.sqrt(1 + silent_hours[:, None] / hours), np.float32)

    @cached_property
    def scale(self) -> Array:
        """The size of the target's recent swings. A soft sensor may not look at its target, so it has none."""
        if self.role == "estimate":
            return np.ones(len(self), np.float32)
        scale: Array = self.rhythm.swing + LEAST_SCALE[TARGETS[self.role]]
        return scale

    def truth(self, ahead: Array) -> Array:
        """What a perfect model would say, as (case, output), given the (case, slot, column) that followed."""
        if self.role == "estimate":
            return self.target[:, -1:]
        if self.role == "ammonia":
            return ahead[:, 1 : 2 * HORIZON_HOURS : 2, COLUMN["ammonia"]]
        return self.at_origin().truth(ahead)

    def at_origin(self, cases: slice = slice(None)) -> AtOrigin:
        last_slots = self.logged[cases, -2:].copy()
        return AtOrigin(last_slots, self.hour[cases], self.rate[cases], self.credit_range[cases], self.site)

    def yesterday(self) -> Array:
        """Yesterday's curve as a forecast of (case, output). The present value fills its gaps."""
        curve = series.known_or(self.target[:, 1 - SLOTS_PER_DAY :: 2] - self._lift_by_hour, self.now[:, None])
        return with_lows(curve, self.hour) if self.role == "do" else curve[:, :HORIZON_HOURS]

    def _remove_aeration(self) -> None:
        unit = balance.unit_credit(self.logged, self.site)
        ran = (self.column("aeration") > 0).any(-1)
        self.rate = np.where(ran, balance.transfer_rate(self.column("do"), unit, self.hour, self.site), self.rate)
        credit = self.rate[:, None] * unit
        self.values = self.logged.copy()
        for name in ("do", "last_do"):
            self.values[..., COLUMN[name]] += credit[:, -1:] - credit
        self.credit_range = np.ptp(credit, axis=-1).astype(np.float32)
        faded = 1 - balance.fading(SLOTS_PER_DAY)[1::2]
        self._lift_by_hour = by_hour = (credit[:, -1:] * faded).astype(np.float32)
        at_dawn = faded[(hours_to_morning(self.hour) - (HORIZON_HOURS - LOW_AT_HOURS) - 1).clip(min=0).astype(int)]
        halves = [by_hour[:, FIRST], by_hour[:, LOW_AT_HOURS - 1], by_hour[:, HORIZON_HOURS:], credit[:, -1] * at_dawn]
        self.lift = np.column_stack(halves).astype(np.float32)
