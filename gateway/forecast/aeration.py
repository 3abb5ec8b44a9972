"""What the oxygen balance says of a pond's aerators: how low more or fewer would let it go, and what nights take."""

from datetime import datetime, timedelta

import numpy as np

from gateway.core.chemistry import FADING_PER_HOUR
from gateway.core.forecast import TRANSFER_RATES, Aeration, Night, hours_to_answer_for
from gateway.forecast.clock import zone_of
from gateway.forecast.inputs import balance
from gateway.forecast.inputs.outputs import path_of
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, SLOTS_PER_DAY
from gateway.forecast.inputs.windows import Windows

HOURS_TO_WORK = 2  # no aerator lifts a pond that is already low at once
MEASURED_FROM, MEASURED_UNTIL = 21, 5  # hours: dark all year, and the water has mixed after the day
MEASURED_SLOTS = 2 * ((MEASURED_UNTIL - MEASURED_FROM) % 24)
LEAST_SLOTS = 6
STARVED_DO = 1.0  # under this a pond uses less oxygen than it wants


class AerationSurvey:
    """Of one pond. Its nights are measured once a day."""

    def __init__(self) -> None:
        self._measured_on, self._nights = 0, tuple[Night, ...]()

    def take(self, windows: Windows, quantiles: Array, time: float) -> Aeration:
        """`windows` holds one case, and `quantiles` is its forecast without aerators."""
        site = windows.site
        day = (datetime.fromtimestamp(time, zone_of(site)) - timedelta(hours=MEASURED_UNTIL)).toordinal()
        if day != self._measured_on:
            self._measured_on, self._nights = day, _nights(windows, day)
        path = path_of(quantiles)[:, : int(hours_to_answer_for(windows.hour[0])), 1:2]
        temp = balance.water_temp(windows.logged[:, -SLOTS_PER_DAY:])[:, -1].clip(0, 40)
        aerated = balance.with_aerators_on(path, windows.now, temp, np.array(TRANSFER_RATES), site)
        lows = tuple(aerated[:, HOURS_TO_WORK:].min((1, 2)).round(2).tolist())
        is_known = bool(site.transfer_rate or windows.credit_range[0])
        return Aeration(round(float(windows.rate[0]), 4), is_known, lows, self._nights)


def _nights(windows: Windows, last_day: int) -> tuple[Night, ...]:
    """A pond's demand is its fall of DO, plus what the aerators and the air put in meanwhile."""
    do, running = (windows.logged[0, :, COLUMN[name]] for name in ("do", "aeration"))
    temp = balance.water_temp(windows.logged)[0]
    supply = windows.rate[0] * balance.unit_supply(windows.logged, windows.site)[0] / balance.SLOT_HOURS
    # Each is taken over two slots, since a slow probe leaves every other one empty.
    falls, mean_do = (do[:-2] - do[2:]) / (2 * balance.SLOT_HOURS), (do[:-2] + do[2:]) / 2
    from_air = FADING_PER_HOUR * (balance.saturation(temp[2:], windows.site) - mean_do)
    demand = falls + from_air + np.convolve(supply, [0.25, 0.5, 0.25], "valid")
    is_measured = np.isfinite(demand) & (do[2:] > STARVED_DO)
    if windows.knows_aeration[0]:
        is_measured &= np.isfinite(running[2:])

    last_end = len(demand) - round(2 * ((float(windows.hour[0]) - MEASURED_UNTIL) % 24))
    nights = []
    for back, end in enumerate(range(last_end, MEASURED_SLOTS, -SLOTS_PER_DAY)):
        slots = [slot for slot in range(end - MEASURED_SLOTS + 2, end) if is_measured[slot]]
        if len(slots) >= LEAST_SLOTS:
            mean = max(0.0, float(demand[slots].mean()))
            nights.append(Night(last_day - back, round(mean, 3), round(float(temp[2:][slots].mean()), 1)))
    return tuple(reversed(nights))
