"""What is wrong with the farm as a whole. One cause that strikes many ponds is one alarm."""

from collections import defaultdict

from gateway.control.aeration import aerators
from gateway.control.alarms.equipment_conditions import names
from gateway.control.alarms.table import FARM_RULES, Condition, Conditions
from gateway.control.probes import water
from gateway.control.state import PondState, ProbeState, State
from gateway.core.formatting import mg
from gateway.core.message import Message, say
from gateway.core.status import Severity

PONDS_NAMED = 6
SETTLING_SECONDS = 120  # after a start, before anything unheard of counts as well
BUS_RECOVERY_POLLS = 4
# A mains input that has gone silent may have gone with the power.
HEALTH_SEVERITIES: dict[str, Severity] = {"clock": "notice", "learning": "notice", "mains": "critical"}


def find_common_causes(state: State, now: float) -> None:
    """Runs before the ponds' own conditions, which stay quiet about what is found here."""
    buses: dict[str, list[tuple[str, ProbeState]]] = defaultdict(list)
    for name, pond in state.ponds.items():
        if pond.mode != "empty":
            for probe in pond.probes.values():
                buses[probe.traits.source].append((name, probe))
    # A bus that has come back keeps its mark while the last of its probes are asked again.
    recovery = max(60, BUS_RECOVERY_POLLS * state.config.farm.poll_seconds)
    state.dead_buses = {port: seen for port, seen in state.dead_buses.items() if now - seen < recovery}
    for port, probes in buses.items():
        if len({name for name, _ in probes}) > 1 and _is_dead([probe for _, probe in probes], now):
            state.dead_buses[port] = now

    silent = [pond for pond in _stocked(state) if any(motor.confirmed is None for motor in pond.motors.values())]
    state.relays_lost = len(silent) > 1


def conditions(state: State, now: float) -> Conditions:
    met: Conditions = dict.fromkeys(FARM_RULES) if now - state.began_at < SETTLING_SECONDS else {}
    for part, problem in state.health.items():
        if problem is None:
            met.pop(part, None)
        else:
            met[part] = _health(part, problem)
    if state.mains is False:
        met["power_cut"] = _power_cut(state, now)
    elif state.mains:
        met.pop("power_cut", None)
    elif state.config.mains:
        met["power_cut"] = None
    if ports := [port for port, seen in state.dead_buses.items() if seen == now]:
        met["bus_lost"] = _bus_lost(state, ports)
    if state.relays_lost:
        met["relays_lost"] = None if state.mains is False else _relays_lost(state, now)
    if lost := [sensor for sensor in state.weather.values() if sensor.condition == "lost"]:
        what = say("weather sensor {probes} does not answer", probes=names(lost))
        met["weather_lost"] = Condition("notice", what, say("Check its cable and power."))
    return met


def _is_dead(probes: list[ProbeState], now: float) -> bool:
    return any(probe.condition == "lost" for probe in probes) and all(
        probe.misses > 1 or now - probe.heard_at > 2.5 * probe.traits.interval for probe in probes
    )


def _stocked(state: State) -> list[PondState]:
    return [pond for pond in state.ponds.values() if pond.mode != "empty"]


def _worst_first(ponds: list[PondState]) -> tuple[Message, ...]:
    ranked = sorted(ponds, key=water.urgency)
    more = [say("{count} more", count=str(len(ranked) - PONDS_NAMED))] if len(ranked) > PONDS_NAMED else []
    return (*map(_standing, ranked[:PONDS_NAMED]), *more)


def _standing(pond: PondState) -> Message:
    name, do, left = pond.config.name, pond.water.do, water.minutes_left(pond)
    if do is None:
        if not pond.trail:
            return say("{pond}", pond=name)
        return say("{pond} (last {do} mg/L)", pond=name, do=mg(pond.trail[-1][1]))
    if left is None or left > 12 * 60:
        return say("{pond} ({do} mg/L)", pond=name, do=mg(do))
    return say("{pond} ({do} mg/L, {minutes} min left)", pond=name, do=mg(do), minutes=f"{left:.0f}")


def _power_cut(state: State, now: float) -> Condition:
    advice = say(
        "Start the generator and see the aerators turn. Worst first: {ponds}.", ponds=_worst_first(_stocked(state))
    )
    failed = [
        f"{pond.config.name}/{motor.config.name}"
        for pond in _stocked(state)
        for motor in pond.motors.values()
        if motor.wanted and (aerators.fault(motor, now) or not motor.budgeted)
    ]
    if failed:
        listed = ", ".join(failed[:PONDS_NAMED]) + ("…" if len(failed) > PONDS_NAMED else "")
        advice = say("{advice} Needed but not running: {aerators}.", advice=advice, aerators=listed)
    return Condition("critical", say("the mains power is off"), advice, culprits=frozenset(failed))


def _bus_lost(state: State, ports: list[str]) -> Condition:
    ponds = [pond for pond in _stocked(state) if any(probe.traits.source in ports for probe in pond.probes.values())]
    what = say("no probe answers on {ports}", ports=", ".join(ports))
    advice = say("Check the adapter, the cable and the probes' power.")
    if not (blind := [pond for pond in ponds if pond.water.blind]):
        return Condition("warning", what, advice)
    advice = say(
        "{advice} Oxygen is unknown, and aerators are told to run, in: {ponds}.",
        advice=advice,
        ponds=_worst_first(blind),
    )
    return Condition("critical", what, advice, culprits=frozenset(ports))


def _relays_lost(state: State, now: float) -> Condition | None:
    ponds = [pond for pond in _stocked(state) if any(aerators.fault(m, now) == "silent" for m in pond.motors.values())]
    if not ponds:
        return None
    missed = frozenset(
        pond.config.name for pond in ponds if any(aerators.is_missed(pond, m, now) for m in pond.motors.values())
    )
    advice = say(
        "Check the power, the network and the broker, and see that the aerators turn in: {ponds}.",
        ponds=_worst_first(ponds),
    )
    return Condition(
        "critical" if missed else "warning", say("the relays of several ponds do not answer"), advice, culprits=missed
    )


def _health(part: str, problem: str) -> Condition:
    what, advice = {
        "storage": (say("history cannot be saved"), say("Free some space or replace the card.")),
        "database": (say("the history was damaged and a new one was begun"), say("Consider replacing the card.")),
        "forecaster": (say("forecasts have stopped"), say("If this lasts, push or roll back a bundle.")),
        "learning": (say("the forecast has lost what it learnt"), say("It learns again. Check the card.")),
        "broker": (say("the MQTT broker cannot be reached"), say("Check the broker and the network.")),
        "configuration": (say("the changed configuration was refused"), say("Correct it and reload.")),
        "page": (say("the farm's page is not being served"), say("Check [web] in the configuration.")),
        "alerts": (
            say("alerts are not reaching a phone"),
            say("Check the internet, then run pondcast check --notify."),
        ),
        "clock": (say("the clock has jumped"), say("Check that it is right: schedules and forecasts follow it.")),
        "mains": (say("the mains input cannot be read"), say("Check that the power is on: a cut would go unnoticed.")),
        "siren": (say("the siren cannot be switched"), say("Check its relay.")),
    }[part]
    what = say("{what}: {problem}", what=what, problem=problem)
    return Condition(HEALTH_SEVERITIES.get(part, "warning"), what, advice)
