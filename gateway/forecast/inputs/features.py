"""What the default models read. Values are changes from the present in units of the pond's own swing, so one model
fits many ponds. Every feature is bounded, and is 0 where its probe is absent."""

import numpy as np

from gateway.forecast.inputs import balance, series
from gateway.forecast.inputs.rhythm import Rhythm
from gateway.forecast.inputs.series import Array, average, bounded
from gateway.forecast.inputs.slots import COLUMN, SLOTS_PER_DAY
from gateway.forecast.inputs.windows import Windows

BOUND = 5.0
COMPANIONS = ("temp", "ph", "light", "wind", "air_temp")
PLAUSIBLE = np.array([(0.1, 45), (4, 11.5), (-50, 4000), (0, 60), (-40, 55)])  # beyond these a probe has failed
COMPANION_DAYS = 4
STEPS = 12  # the sequence covers the last day in steps of two hours
LIKENESS_SLOTS = 12


def features_and_sequence(windows: Windows) -> dict[str, Array]:
    rhythm = windows.rhythm
    days = relative(windows, rhythm.whole)
    companions, others = _companions(windows)
    flat = [*_recent(windows, days), *_usual(windows, days), *_level(windows), *_clock(windows), *others]
    channels = [days[:, -1], days[:, -1] - relative(windows, rhythm.usual), *companions.swapaxes(0, 1)[:3]]
    steps = average(np.stack(channels, axis=-1).reshape(len(windows), STEPS, -1, 2, len(channels)), 3)
    return {
        "features": bounded(np.concatenate([part.reshape(len(windows), -1) for part in flat], axis=1), BOUND),
        "sequence": bounded(steps.reshape(len(windows), STEPS, -1), BOUND),
    }


def relative(windows: Windows, values: Array) -> Array:
    shape = (-1,) + (1,) * (values.ndim - 1)
    return np.asarray((values - windows.now.reshape(shape)) / windows.scale.reshape(shape))


def _pooled(values: Array, slots: int) -> Array:
    return average(values.reshape(*values.shape[:-1], -1, slots))


def _recent(windows: Windows, days: Array) -> list[Array]:
    """The last hours in detail and the last days coarsely, with how rough and how complete they are."""
    today, known = days[:, -1], windows.rhythm.known
    last = relative(windows, windows.column("last_do")[:, -2:]) if windows.role == "do" else today[:, -2:]
    roughness = np.abs(np.diff(days[:, -3:], 2))
    return [
        2 * today[:, -8:-1],
        3 * (last - today[:, -2:]),
        _pooled(today[:, :-8], 2),
        _pooled(days[:, -2], 4),
        _pooled(days[:, -3], 8),
        days[:, -4:].min(-1),
        days[:, -4:].max(-1),
        average(days[:, -6:]),
        4 * average(roughness[:, -1, -6:]),
        4 * roughness[..., :24].mean((1, 2)),
        4 * roughness[..., 24:].mean((1, 2)),
        ~known[:, -1, -2:],
        1 - _pooled(known[:, -1, ::2] | known[:, -1, 1::2], 6),
        np.logical_not(known[:, [-2, -3, -6]].any(-1)),
    ]


def _usual(windows: Windows, days: Array) -> list[Array]:
    """What followed this time of day before: lately, over all days, and on the days that began most like this one."""
    rhythm = windows.rhythm
    seen = rhythm.known.mean(-1, dtype=np.float32) + 1e-4
    before, after = days[:, :-1, -LIKENESS_SLOTS:], days[:, 1:]
    distance = average(np.abs(before - days[:, -1:, -LIKENESS_SLOTS:]))
    likeness = (seen * rhythm.recency(0.9))[:, 1:] * seen[:, :-1] / (0.1 + distance) ** 2

    def weighted(values: Array, weights: Array) -> Array:
        mean: Array = (weights[:, None] @ values)[:, 0] / weights.sum(-1, keepdims=True)
        return mean

    lately, always = (weighted(days, seen * rhythm.recency(keep)) for keep in (0.65, 0.93))
    lows = days[..., 1:24:2].min(-1, keepdims=True)
    return [
        _pooled(lately, 2),
        _pooled(always, 2),
        weighted(after[..., 1:24:2], likeness),
        weighted(before[..., -1:], likeness),
        2 * _pooled(weighted(np.abs(days - always[:, None]), seen), 6),
        lows[:, -3:],
        weighted(lows, seen * rhythm.recency(0.8)),
        weighted(lows[:, 1:], likeness),
    ]


def _level(windows: Windows) -> list[Array]:
    """How near the floor of zero and saturation are. A record with aeration taken out has no floor."""
    now, scale = windows.now, windows.scale
    temp = series.known_or(series.latest(windows.column("temp")[:, -SLOTS_PER_DAY:]), balance.USUAL_TEMP)
    gap = now - balance.saturation(temp, windows.site)
    height, credit = np.maximum(now, 0) / scale, windows.credit_range / scale
    return [height / 2, np.exp(-height), np.log(scale) - 1, np.log1p(np.abs(now)) - 1.5, gap / 5, credit]


def _clock(windows: Windows) -> list[Array]:
    angles = windows.hour[:, None] * (2 * np.pi / 24 * np.arange(1, 4))
    return [np.sin(angles), np.cos(angles)]


def _companions(windows: Windows) -> tuple[Array, list[Array]]:
    """The last day of each other probe, and its features. Each is scaled by itself, so light may be in any unit."""
    recent = windows.values[:, -COMPANION_DAYS * SLOTS_PER_DAY :, [COLUMN[name] for name in COMPANIONS]].swapaxes(1, 2)
    recent = np.where((recent >= PLAUSIBLE[:, :1]) & (recent <= PLAUSIBLE[:, 1:]), recent, np.nan)
    alive = np.asarray(np.isfinite(recent[..., -4:]).any(-1))
    rhythm = Rhythm(np.where(alive[..., None], recent, np.nan))
    today, usual = rhythm.whole[:, :, -1], rhythm.usual
    size = 2 * average(np.abs(usual - average(usual)[..., None]))[..., None]
    size += np.array([0.3, 0.05, 20, 1, 1], np.float32)[:, None]
    change, unusual = (today - today[..., -1:]) / size, (today - usual) / size
    water, weather = slice(0, 2), slice(2, None)
    return change, [
        alive,
        2 * change[:, water, [-2, -3, -5, -7]],
        _pooled(change[:, water], 8),
        _pooled(unusual[:, water], 8),
        unusual[:, water, -1],
        np.log(size[:, water, 0]) + np.array([0, 1]),
        _pooled(unusual[:, weather], 12),
        average(unusual[:, weather, -2:]),
        (today[:, 0, -1] - 26) / 10,
        np.log1p(np.abs(average(today[:, 3, -4:]))),
        (today[:, 4, -1] - today[:, 0, -1]) / 5,
    ]
