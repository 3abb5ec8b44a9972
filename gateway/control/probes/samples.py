"""Gathers each round of polls into one row of the log."""

from gateway.control.probes import water
from gateway.control.state import PondState, State
from gateway.core.actions import Sample
from gateway.core.time import Now

DECIMALS = 3


def note_poll(state: State, pond: PondState, label: str, now: Now) -> Sample | None:
    """The round is complete once each of the fastest probes that are not lost has been read, or has failed."""
    pond.polled |= {label}
    if len(pond.probes) > 1:
        live = {name: probe.traits.interval for name, probe in pond.probes.items() if probe.condition != "lost"}
        if any(name not in pond.polled and interval <= min(live.values()) for name, interval in live.items()):
            return None
    return close_round(state, pond, now)


def close_round(state: State, pond: PondState, now: Now) -> Sample | None:
    fresh = [probe for label, probe in pond.probes.items() if label in pond.polled and not probe.misses]
    pond.polled = frozenset()
    values = water.believed_values(pond, fresh)
    if len(pond.probes) > 1 and "do" in values:
        # Another probe, read in another round, may show worse water or be unable to.
        water.assess(state, pond, now.monotonic)
        values = {
            name: value for name, value in (values | {"do": pond.water.values.get("do")}).items() if value is not None
        }
    if not values or pond.mode == "empty":
        return None
    for sensor in state.weather.values():
        if sensor.condition == "good" and not sensor.misses:
            values = sensor.values | values
    if (share := aeration_share(pond)) is not None:
        values["aeration"] = share
    return Sample(pond.config.name, now.wall, {name: round(value, DECIMALS) for name, value in values.items()})


def aeration_share(pond: PondState) -> float | None:
    """The share of the installed power that runs, or None where nobody knows that."""
    running = 0.0
    for name, aerator in pond.aerators.items():
        runs = aerator.status.runs if aerator.status else None
        if runs is None and not aerator.under_repair:
            return None
        running += pond.configured.shares[name] if runs else 0.0
    return running if pond.aerators else None
