"""What is wrong with the farm as a whole. One cause that strikes many ponds is one alarm."""

from collections import defaultdict
from math import inf

from gateway.control.aeration import aerators
from gateway.control.alarms.equipment_troubles import failed_proofs, names
from gateway.control.probes import water
from gateway.control.state import PondState, ProbeState, State, Trouble, Troubles
from gateway.core.alarms import AlarmKind
from gateway.core.formatting import listing, mg
from gateway.core.message import Message, counted, say, sentences

PONDS_NAMED = 6
SETTLING_SECONDS = 120  # after a start, before anything unheard of counts as well
BUS_RECOVERY_POLLS = 4
GENERATOR_START_SECONDS = 3 * 60  # from a call about a power cut, until its effects may call again
FARM_KINDS = [kind for kind in AlarmKind if kind.rule.scope == "farm"]


def find_common_causes(state: State, now: float) -> None:
    """Runs before the ponds' own troubles, which stay quiet about what is found here."""
    if len(state.ponds) < 2:
        return
    buses: dict[str, list[tuple[str, ProbeState]]] = defaultdict(list)
    for name, pond in state.ponds.items():
        if pond.mode != "empty":
            for probe in pond.probes.values():
                buses[probe.traits.source].append((name, probe))
    # A bus that has come back keeps its mark while the last of its probes are asked again.
    recovery = max(60, BUS_RECOVERY_POLLS * state.config.farm.poll_seconds)
    state.dead_sources = {port: seen for port, seen in state.dead_sources.items() if now - seen < recovery}
    for port, probes in buses.items():
        if len({name for name, _ in probes}) > 1 and _is_dead([probe for _, probe in probes], now):
            state.dead_sources[port] = now

    silent = [
        pond
        for pond in _stocked(state)
        if any(each.condition in (aerators.UNCONFIRMED, aerators.SILENT) for each in pond.aerators.values())
    ]
    state.relays_lost = len(silent) > 1


def troubles(state: State, now: float) -> Troubles:
    met: Troubles = dict.fromkeys(FARM_KINDS) if now - state.began.monotonic < SETTLING_SECONDS else {}
    met |= failed_proofs(state, None)
    for part, problem in state.health.items():
        if problem is None:
            met.pop(part, None)
        else:
            what = say("{what}: {problem}", what=part.rule.label, problem=problem)
            met[part] = Trouble(part.rule.severity, what, part.rule.advice or say("See the gateway's log."))
    if state.mains is False:
        met[AlarmKind.POWER_CUT] = _power_cut(state, now)
    elif state.mains:
        met.pop(AlarmKind.POWER_CUT, None)
    elif state.config.mains:
        met[AlarmKind.POWER_CUT] = None
        met.setdefault(AlarmKind.MAINS, None)
    if ports := [port for port, seen in state.dead_sources.items() if seen == now]:
        met[AlarmKind.BUS_LOST] = _bus_lost(state, ports)
    if state.relays_lost:
        met[AlarmKind.RELAYS_LOST] = None if state.mains is False else _relays_lost(state, now)
    if lost := [sensor for sensor in state.weather.values() if sensor.condition == "lost"]:
        what = counted(
            "weather sensor {probes} does not answer",
            "the weather sensors {probes} do not answer",
            len(lost),
            probes=names(lost),
        )
        met[AlarmKind.WEATHER_LOST] = Trouble("notice", what, say("Check its cable and power."))
    return met


def _is_dead(probes: list[ProbeState], now: float) -> bool:
    return any(probe.condition == "lost" for probe in probes) and all(
        probe.misses > 1 or now - max(probe.heard_at, probe.awaited_since) > 2.5 * probe.traits.interval
        for probe in probes
    )


def _stocked(state: State) -> list[PondState]:
    return [pond for pond in state.ponds.values() if pond.mode != "empty"]


def _names(ponds: list[PondState]) -> tuple[str, ...]:
    return tuple(pond.config.name for pond in ponds)


def _by_time_left(ponds: list[PondState]) -> tuple[Message, ...]:
    ranked = sorted(ponds, key=lambda pond: (water.danger(pond), water.minutes_left(pond) or inf))
    more = [counted("{count} more", "{count} more", len(ranked) - PONDS_NAMED)] if len(ranked) > PONDS_NAMED else []
    return (*map(_standing, ranked[:PONDS_NAMED]), *more)


def _standing(pond: PondState) -> Message:
    name, do, left = pond.config.name, pond.water.do, water.minutes_left(pond)
    if do is None:
        if not pond.trail:
            return say("{pond}", pond=name)
        last = min([pond.trail[-1].do, *(each.values["do"] for each in pond.probes.values() if "do" in each.values)])
        return say("{pond} (last {do} mg/L)", pond=name, do=mg(last))
    if left is None or left > 12 * 60:
        return say("{pond} ({do} mg/L)", pond=name, do=mg(do))
    return counted(
        "{pond} ({do} mg/L, {count} min left)",
        "{pond} ({do} mg/L, {count} min left)",
        round(left),
        pond=name,
        do=mg(do),
    )


def _power_cut(state: State, now: float) -> Trouble:
    ponds = _by_time_left(_stocked(state))
    if any(aerators.is_seen_turning(each) for pond in _stocked(state) for each in pond.aerators.values()):
        advice = say("Some aerators turn. Keep the generator running. Worst first: {ponds}.", ponds=ponds)
    else:
        advice = say("Start the generator and see the aerators turn. Worst first: {ponds}.", ponds=ponds)
    culprits, failed, lows = set(), [], []
    has_heard_relays = now - state.began.monotonic >= aerators.ANSWER_SECONDS
    for pond in _stocked(state):
        wanted = [aerator for aerator in pond.aerators.values() if aerator.wanted and pond.needs_aeration]
        stopped = [each for each in wanted if (each.condition.is_fault or not each.budgeted) and not each.turning]
        failed += [f"{pond.config.name}/{aerator.config.name}" for aerator in stopped]
        # A generator can die unseen, where the relays have a battery and nothing shows that an aerator turns.
        is_unproven = wanted and has_heard_relays and not any(map(aerators.is_seen_turning, wanted))
        # That the generator's power is shared out is no news, until a pond gets none of it.
        if any(each.condition.is_fault for each in stopped) or len(stopped) == len(wanted):
            culprits |= aerators.stakes(pond, stopped)
        if is_unproven and (low := f"{pond.config.name}/low") in aerators.stakes(pond, wanted):
            culprits.add(low)
            lows.append(pond.water.do or 0.0)
    if listed := listing(failed, PONDS_NAMED):
        advice = sentences(advice, say("Needed but not running: {aerators}.", aerators=listed))
    slot = state.alarms.get(AlarmKind.POWER_CUT)
    if slot and slot.alarm and slot.alarm.acknowledged and now - slot.called_at < GENERATOR_START_SECONDS:
        culprits &= slot.culprits_seen_at.keys()
    what = say("the mains power is off")
    return Trouble(
        "critical",
        what,
        advice,
        min(lows, default=None),
        bool(lows),
        frozenset(culprits),
        strikes=_names(_stocked(state)),
        lowest_do=min((pond.water.do for pond in _stocked(state) if pond.water.do is not None), default=None),
    )


def _bus_lost(state: State, ports: list[str]) -> Trouble:
    ponds = [pond for pond in _stocked(state) if any(probe.traits.source in ports for probe in pond.probes.values())]
    what = say("no probe answers on {ports}", ports=", ".join(ports))
    advice = say("Check the connection, and the probes' power.")
    if not (unknown := [pond for pond in ponds if pond.water.unknown]):
        return Trouble("warning", what, advice, strikes=_names(ponds))
    advice = sentences(
        advice, say("Oxygen is unknown, and aerators are told to run, in: {ponds}.", ponds=_by_time_left(unknown))
    )
    return Trouble("critical", what, advice, culprits=frozenset(ports), strikes=_names(ponds))


def _relays_lost(state: State, now: float) -> Trouble | None:
    ponds = [pond for pond in _stocked(state) if any(m.condition is aerators.SILENT for m in pond.aerators.values())]
    if not ponds:
        return None
    missed = frozenset(
        stake
        for pond in ponds
        for stake in aerators.stakes(
            pond, [each for each in pond.aerators.values() if aerators.is_missed(pond, each, now)]
        )
    )
    advice = say(
        "Check the power, the network and the broker, and see that the aerators turn in: {ponds}.",
        ponds=_by_time_left(ponds),
    )
    return Trouble(
        "critical" if missed else "warning",
        say("the relays of several ponds do not answer"),
        advice,
        culprits=missed,
        strikes=_names(ponds),
    )
