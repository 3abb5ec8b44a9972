"""What is wrong with a pond's probes and aerators."""

from gateway.control import forecast_rules
from gateway.control.aeration import aerators
from gateway.control.state import AeratorState, PondState, ProbeState, State, Trouble, Troubles
from gateway.core.alarms import AlarmKind
from gateway.core.formatting import mg
from gateway.core.message import Message, counted, say, sentences
from gateway.core.time import Now

PROBES_APART = 2.0  # mg/L, averaged over hours: top and bottom differ every afternoon


def troubles(state: State, pond: PondState, now: Now) -> Troubles:
    if pond.mode == "empty":
        return _unsafe_relays(pond, now.monotonic)
    met = _aerators(state, pond, now.monotonic) if pond.aerators else {}
    if pond.mode == "cleaning" or any(probe.condition == "waiting" for probe in pond.probes.values()):
        met |= {AlarmKind.PROBE_LOST: None, AlarmKind.PROBE_SUSPECT: None}
    if pond.mode == "normal" and not pond.water.awaited:
        met |= _lost_probes(state, pond) | _suspect_probes(pond, now.monotonic)
    # A calibration stands in the record as failed until it is finished.
    proofs: Troubles = (
        {AlarmKind.PROOF_FAILED: None} if pond.mode == "cleaning" else failed_proofs(state, pond.config.name)
    )
    return met | proofs | _cleaning_due(pond, now.wall)


def failed_proofs(state: State, pond: str | None) -> Troubles:
    kind = AlarmKind.PROOF_FAILED if pond else AlarmKind.FARM_PROOF_FAILED
    if state.failed_proofs is None:
        return {kind: None}
    if not (failed := state.failed_proofs.found.get(pond)):
        return {}
    faults = tuple(
        say("{device} has failed the installer's test ({detail})", device=device, detail=found)
        for device, found in failed.items()
    )
    advice = say("Do not rely on it. Put it right, then repeat pondcast commission or pondcast calibrate.")
    return {kind: Trouble("warning", say("{faults}", faults=faults), advice, culprits=frozenset(failed))}


def names(states: list[ProbeState] | list[AeratorState]) -> str:
    return ", ".join(part.config.label if isinstance(part, ProbeState) else part.config.name for part in states)


def _lost_probes(state: State, pond: PondState) -> Troubles:
    lost = [probe for probe in pond.probes.values() if probe.condition == "lost"]
    alone = [probe for probe in lost if probe.traits.source not in state.dead_sources]
    if not alone:
        # The bus has its own alarm.
        return {AlarmKind.PROBE_LOST: None} if lost else {}
    if alone[0].cause == "port":
        what = counted(
            "the adapter {port} of probe {probes} is missing",
            "the adapter {port} of the probes {probes} is missing",
            len(alone),
            port=alone[0].traits.source,
            probes=names(alone),
        )
    elif alone[0].cause == "stale":
        what = counted(
            "the bridge of probe {probes} gives old answers",
            "the bridge of the probes {probes} gives old answers",
            len(alone),
            probes=names(alone),
        )
    else:
        what = counted(
            "probe {probes} does not answer", "the probes {probes} do not answer", len(alone), probes=names(alone)
        )
    return {AlarmKind.PROBE_LOST: _probe_trouble(pond, alone, what, say("Check its cable and power."))}


def _suspect_probes(pond: PondState, now: float) -> Troubles:
    doubted = [probe for probe in pond.probes.values() if probe.condition in ("stuck", "in_air", "out_of_range")]
    if doubted:
        probe = max(doubted, key=lambda probe: probe.measures_do)
        label, advice = probe.config.label, say("Clean it, and switch its power off and on.")
        if probe.condition == "in_air":
            what, advice = (
                say("probe {probe} seems to be out of the water", probe=label),
                say("Put it back. If it is in the water, say so on the farm's page."),
            )
        elif probe.condition == "stuck":
            what = say("the reading of probe {probe} has stopped moving", probe=label)
            advice = say("Check it with a handheld meter. Clean it, and switch its power off and on.")
        else:
            what = say("probe {probe} gives impossible values", probe=label)
        return {AlarmKind.PROBE_SUSPECT: _probe_trouble(pond, doubted, what, advice)}

    advice = say("Clean it, compare it with a handheld meter, and calibrate it if they differ.")
    forecast = forecast_rules.usable(pond, now)
    if gaps := {label: probe.correction.gap for label, probe in pond.probes.items() if probe.correction}:
        label = max(gaps, key=gaps.__getitem__)
        what = say("probe {probe} is {gap} mg/L off the handheld meter", probe=label, gap=f"{gaps[label]:+.1f}")
        advice = say("Clean and calibrate it. Then record that, or a new check by hand.")
        return {AlarmKind.PROBE_SUSPECT: Trouble("warning", what, advice, culprits=frozenset(gaps))}
    # These two also happen to sound probes, so they wait for the daily message.
    if forecast and forecast.drift is not None:
        what = say("the oxygen probe is {gap} mg/L off what the other probes suggest", gap=f"{forecast.drift:+.1f}")
    elif pond.probes_apart.value >= PROBES_APART and pond.probes_apart.seconds >= 3 * 3600:
        what = say("the oxygen probes differ by {gap} mg/L", gap=mg(pond.probes_apart.value))
    else:
        return {}
    return {AlarmKind.PROBE_SUSPECT: Trouble("notice", what, advice)}


def _probe_trouble(pond: PondState, probes: list[ProbeState], what: Message, advice: Message) -> Trouble:
    labels = frozenset(probe.config.label for probe in probes)
    if not (pond.water.unknown and any(probe.measures_do for probe in probes)):
        return Trouble("warning", what, advice, culprits=labels)
    if pond.in_service:
        advice = sentences(say("Oxygen is unknown, so the aerators are told to run."), advice)
    else:
        advice = sentences(say("Oxygen is unknown: measure it by hand."), advice)
    return Trouble("critical" if pond.config.do_alarms else "warning", what, advice, culprits=labels)


def _cleaning_due(pond: PondState, wall: float) -> Troubles:
    due = [
        probe for probe in pond.probes.values() if 0 < probe.config.clean_every_days * 86400 < wall - probe.cleaned_wall
    ]
    if not due:
        return {}
    what = counted(
        "probe {probes} is due for cleaning", "the probes {probes} are due for cleaning", len(due), probes=names(due)
    )
    return {AlarmKind.PROBE_DUE: Trouble("notice", what, say("Clean it, and record that you did."))}


def _aerators(state: State, pond: PondState, now: float) -> Troubles:
    if state.mains is False or (state.is_cut and now - state.began.monotonic < aerators.RECONNECT_SECONDS):
        # The power cut has its own alarm, which names the ponds without aeration.
        return dict.fromkeys((AlarmKind.AERATOR_FAILED, AlarmKind.AERATOR_SWITCHED_OFF, AlarmKind.RELAY_UNSAFE))
    met: Troubles = {}
    if any(
        each.unsure_since is not None and each.condition in (aerators.UNCONFIRMED, aerators.SILENT)
        for each in pond.aerators.values()
    ):
        met |= {AlarmKind.AERATOR_FAILED: None, AlarmKind.RELAY_UNSAFE: None}

    failed = [each for each in pond.aerators.values() if each.condition.is_fault]
    if own := [each for each in failed if each.condition is not aerators.SILENT or not state.relays_lost]:
        what = say("{faults}", faults=tuple(map(_fault_words, own)))
        advice = say("Check its breaker, motor and relay, and start it by hand. Lock the isolator before touching it.")
        missed = [aerator for aerator in own if aerators.is_missed(pond, aerator, now)]
        culprits = frozenset(aerator.config.name for aerator in own) | aerators.stakes(pond, missed)
        met[AlarmKind.AERATOR_FAILED] = Trouble("critical" if missed else "warning", what, advice, culprits=culprits)
    if stopped := [
        aerator for aerator in pond.aerators.values() if now - aerator.foreign_off_at < aerators.FOREIGN_OFF_SECONDS
    ]:
        what = counted(
            "{aerators} was switched off by something else, and is being restarted",
            "{aerators} were switched off by something else, and are being restarted",
            len(stopped),
            aerators=names(stopped),
        )
        advice = say("Find out who or what did it. To work on an aerator, lock its isolator.")
        met[AlarmKind.AERATOR_SWITCHED_OFF] = Trouble(
            "critical" if pond.needs_aeration else "warning",
            what,
            advice,
            culprits=frozenset(each.config.name for each in stopped),
        )
    if mute := [
        each
        for each in pond.aerators.values()
        if each.config.feedback and each.turning is None and not each.under_repair
    ]:
        what = counted(
            "the sensor that shows whether {aerators} turns does not answer",
            "the sensors that show whether {aerators} turn do not answer",
            len(mute),
            aerators=names(mute),
        )
        met[AlarmKind.FEEDBACK_LOST] = Trouble("notice", what, say("Check its cable and power."))
    return met | _unsafe_relays(pond, now)


def _unsafe_relays(pond: PondState, now: float) -> Troubles:
    unsafe = [
        aerator
        for aerator in pond.aerators.values()
        if aerator.confirmed is not None and aerator.unsure_since is not None and not aerator.under_repair
    ]
    if not any(aerators.is_unsure(aerator, now) for aerator in unsafe):
        return {AlarmKind.RELAY_UNSAFE: None} if unsafe else {}
    what = counted(
        "the safety timer of {aerators} is not confirmed, so it is kept running",
        "the safety timers of {aerators} are not confirmed, so they are kept running",
        len(unsafe),
        aerators=names(unsafe),
    )
    return {
        AlarmKind.RELAY_UNSAFE: Trouble("warning", what, say("Run pondcast check, and correct the relay's settings."))
    }


def _fault_words(aerator: AeratorState) -> Message:
    name = aerator.config.name
    if aerator.condition is aerators.SILENT:
        return say("the relay of {aerator} does not answer", aerator=name)
    if aerator.condition is aerators.STAYS_OFF:
        return say("the relay of {aerator} stays off", aerator=name)
    if aerator.condition is aerators.TRIPPED:
        return say(
            "the relay of {aerator} has cut the motor to protect it, and must be switched on by hand", aerator=name
        )
    if aerator.condition is aerators.TURNS_WHEN_OFF:
        return say(
            "{aerator} turns while its relay is off: its hand switch is on, or its wiring is inverted", aerator=name
        )
    if aerator.is_inverted:
        return say("{aerator} stops when it is switched on: its wiring or its sensor is inverted", aerator=name)
    if aerator.turning is not None:
        return say("{aerator} is switched on but does not turn", aerator=name)
    return say("{aerator} is switched on but draws no power", aerator=name)
