"""Gathers each round of polls into one row of the log."""

from gateway.control.probes import water
from gateway.control.state import PondState, State
from gateway.core.actions import Sample
from gateway.core.time import Now

DECIMALS = 3


def note_poll(state: State, pond: PondState, label: str, now: Now) -> Sample | None:
    """The round is complete once every probe that is not lost has answered or failed."""
    pond.polled |= {label}
    if any(probe.condition != "lost" and name not in pond.polled for name, probe in pond.probes.items()):
        return None
    return close_round(state, pond, now)


def close_round(state: State, pond: PondState, now: Now) -> Sample | None:
    fresh = [probe for label, probe in pond.probes.items() if label in pond.polled and not probe.misses]
    pond.polled = frozenset()
    values = water.believed_values(pond, fresh)
    if not values or pond.mode == "empty":
        return None
    for sensor in state.weather.values():
        if sensor.condition == "good" and not sensor.misses:
            values = sensor.values | values
    if (share := aeration_share(state, pond)) is not None:
        values["aeration"] = share
    return Sample(pond.config.name, now.wall, {name: round(value, DECIMALS) for name, value in values.items()})


def aeration_share(state: State, pond: PondState) -> float | None:
    """The share of the installed power that runs, or None where a closed relay says nothing about that."""
    aerators = pond.aerators.values()
    if not aerators or any(m.confirmed is None or (state.mains is False and m.watts is None) for m in aerators):
        return None
    rated = all(aerator.config.kw for aerator in aerators)
    powers = [(aerator.config.kw or 1.0) if rated else 1.0 for aerator in aerators]
    running = (power for power, m in zip(powers, aerators, strict=True) if m.confirmed and m.no_power_at is None)
    return sum(running) / sum(powers)
