"""From a model's quantiles to each scenario's outlook."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Band, Curve, Outlook, Scenario
from gateway.forecast.clock import HOUR
from gateway.forecast.inputs import balance
from gateway.forecast.inputs.outputs import DAWN_LOW, LOW, hours_to_morning, path_of, until_morning
from gateway.forecast.inputs.series import Array
from gateway.forecast.origins import Answers, Origin


def scenarios(
    origins: Sequence[Origin], answers: Answers, quantiles: Array, working_share: float
) -> dict[int, dict[Scenario, Outlook]]:
    """By the origin's place. `quantiles` is (case, output, quantile), for the pond without aerators."""
    windows, path = answers.windows, path_of(quantiles)
    # A twelve-hour model has one low, which is also the night's once the night ends within its hours.
    dawn_low = quantiles[:, DAWN_LOW if quantiles.shape[1] > DAWN_LOW else LOW]
    off = on = list(_outlooks(origins, answers, path, quantiles[:, LOW], dawn_low))
    if working_share > 0 and windows.knows_aeration.any():
        temp = balance.water_temp(windows.values[:, -2 * HORIZON_HOURS :])[:, -1].clip(0, 40)
        path = balance.with_aerators_on(path, windows.now, temp, working_share * windows.rate, windows.site)
        on = list(_outlooks(origins, answers, path, np.inf, np.inf))
    return {
        place: {"off": own, "on": aerated} if windows.knows_aeration[row] else {"as_logged": own}
        for (place, row), own, aerated in zip(answers.rows.items(), off, on, strict=True)
    }


def _outlooks(
    origins: Sequence[Origin], answers: Answers, path: Array, low: Array | float, dawn_low: Array | float
) -> Iterator[Outlook]:
    """The lowest of several values lies below each of them, and so do its quantiles."""
    hour, reach = answers.windows.hour, path.shape[1]
    night = np.where(until_morning(hour, reach)[..., None], path, np.inf)
    left = hours_to_morning(hour)
    low = np.sort(np.minimum(low, path[:, :HORIZON_HOURS].min(1)))
    dawn_low = np.sort(np.minimum(dawn_low, night.min(1)))
    lowest, lowest_tonight = 1 + path[:, :HORIZON_HOURS, 1].argmin(1), 1 + night[..., 1].argmin(1)
    # Of two spans, the one that holds the other has the lower low.
    dawn_low = np.where(left[:, None] >= HORIZON_HOURS, np.minimum(dawn_low, low), dawn_low)
    dawn_low = np.where(left[:, None] < HORIZON_HOURS + 1, np.maximum(dawn_low, low), dawn_low)
    if reach == HORIZON_HOURS:
        dawn_low = np.where((lowest == lowest_tonight)[:, None], dawn_low, np.sort(night.min(1)))

    curves = np.sort(path).swapaxes(1, 2)
    first, later = rounded(curves[..., :HORIZON_HOURS]), rounded(curves[..., HORIZON_HOURS:])
    lows, hours = rounded(np.stack([low, dawn_low], axis=1)), np.column_stack([lowest, lowest_tonight]).tolist()
    for place, row in answers.rows.items():
        time, (q10, q50, q90), sees_morning = origins[place].time, first[row], left[row] <= reach
        yield Outlook(
            tuple(q10),
            tuple(q50),
            tuple(q90),
            low=Band(*lows[row][0]),
            low_at=time + HOUR * hours[row][0],
            later=Curve(*map(tuple, later[row])) if reach > HORIZON_HOURS else None,
            dawn_low=Band(*lows[row][1]) if sees_morning else None,
            dawn_low_at=time + HOUR * hours[row][1] if sees_morning else None,
        )


def rounded(values: Array, digits: int = 3) -> Any:
    """Nested lists of what a probe could read."""
    return np.maximum(values, 0, dtype=float).round(digits).tolist()
