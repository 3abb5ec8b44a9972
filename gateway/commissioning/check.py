"""What an installer has to put right, once every device has been read."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from gateway.commissioning.read_once import Readout
from gateway.commissioning.readings import describe, impossible
from gateway.config.devices import Aerator, Probe, Relay
from gateway.config.schema import Config, Pond
from gateway.control.aeration.aerators import MIN_RUNNING_WATTS
from gateway.core.events import MainsReport, ProbeFailed, Reading
from gateway.core.status import AeratorCondition as Condition
from gateway.core.status import FarmStatus
from gateway.devices.hub import RelayKey
from gateway.devices.inventory import probes_of, relays_of
from gateway.devices.modbus.port import ADVICE, IN_USE, adapter
from gateway.devices.parsing import WORDS
from gateway.devices.probes.profiles import load_profile
from gateway.devices.relays.driver import RelayState, driver_of

DO_DISAGREEMENT = 1.5  # mg/L


class Finding(Struct, frozen=True):
    mark: Literal["ok", "note", "FIX"]
    place: str
    device: str
    found: str
    advice: str = ""


class Check:
    """`daemon` is what a running daemon says, which stands in for the devices on the ports that it holds."""

    def __init__(self, config: Config, seen: Readout, daemon: FarmStatus | None) -> None:
        self._config, self._seen, self._daemon = config, seen, daemon
        self._profiles = {probe.model: load_profile(probe.model) for _, probe in probes_of(config)}

    def findings(self) -> Iterator[Finding]:
        config = self._config
        yield from self._connections()
        for pond in config.ponds:
            yield from (self._probe(pond, probe) for probe in pond.probes)
            yield from (self._aerator(pond, aerator) for aerator in pond.aerators)
            yield from self._pond(pond)
        yield from (self._probe(None, probe) for probe in config.weather)
        if config.mains:
            yield self._mains(config.mains.port)
        if siren := config.siren:
            yield self._unreachable("farm", "siren", siren, None) or Finding("ok", "farm", "siren", self._state(None))

    def _connections(self) -> Iterator[Finding]:
        config = self._config
        named = [probe.port for _, probe in probes_of(config)] + [relay.port for _, relay in relays_of(config)]
        named.append(config.mains.port if config.mains else None)
        for port in {adapter(port): port for port in named if port}.values():
            if self._held(port):
                yield Finding("ok", "farm", port, "held by the daemon, whose readings are shown")
            elif problem := self._seen.port_problems.get(adapter(port)):
                yield Finding("FIX", "farm", port, "cannot be opened", problem)
            elif re.fullmatch(r"/dev/tty(USB|ACM)\d+", port):
                advice = "This name can change when it is plugged in again: use its name in /dev/serial/by-id/."
                yield Finding("note", "farm", port, "open", advice)
        if config.mqtt and not self._seen.broker_problem:
            yield Finding("ok", "farm", "broker", "connected")
        elif self._seen.broker_problem:
            advice = "Check that the broker runs, and the host, port and login in [mqtt]."
            yield Finding("FIX", "farm", "broker", self._seen.broker_problem, advice)
        for topic in sorted(self._seen.retained_commands):
            advice = "It would switch the relay at every reconnect: clear it by publishing an empty retained message."
            yield Finding("FIX", "farm", topic, "holds a retained command", advice)

    def _held(self, port: str | None) -> bool:
        return bool(self._daemon and port and IN_USE in self._seen.port_problems.get(adapter(port), ""))

    def _probe(self, pond: Pond | None, probe: Probe) -> Finding:
        who, profile = (pond.name if pond else "weather", probe.label), self._profiles[probe.model]
        if self._held(probe.port):
            return self._probe_in_daemon(pond, probe)
        event = self._reading(pond, probe)
        if isinstance(event, ProbeFailed):
            if event.cause == "port":
                return Finding("FIX", *who, "not read: see its port")
            station = profile.station(probe.address).configured(probe)
            found = f"{event.cause} at address {station.address}, {station.baud} baud"
            return Finding("FIX", *who, found, ADVICE[event.cause])
        found = describe(event.values)
        if wrong := impossible(event.values):
            advice = f"Water cannot have {describe(wrong)}: check `model`, and then the probe's calibration."
            return Finding("FIX", *who, found, advice)
        if pond and event.values.get("do", pond.limits.do_warn) < pond.limits.do_warn:
            return Finding("FIX", *who, found, "Oxygen is low: aerate now, then check with a handheld meter.")
        if profile.evidence == "unconfirmed":
            return Finding("note", *who, found, "Its profile is unconfirmed: compare with a handheld meter.")
        return Finding("ok", *who, found)

    def _reading(self, pond: Pond | None, probe: Probe) -> Reading | ProbeFailed:
        key = pond.name if pond else None, probe.label
        readings = (event for event in self._seen.events if isinstance(event, Reading | ProbeFailed))
        return next((event for event in readings if (event.pond, event.probe) == key), ProbeFailed(*key, "silent"))

    def _probe_in_daemon(self, pond: Pond | None, probe: Probe) -> Finding:
        assert self._daemon
        for status in (status for status in self._daemon.ponds if pond and status.name == pond.name):
            for condition in (known.condition for known in status.probes if known.label == probe.label):
                if condition in ("good", "waiting"):
                    quantities = self._profiles[probe.model].quantities
                    values = {name: value for name, value in status.values.items() if name in quantities}
                    found = f"{condition}; the pond has {describe(values)}" if values else condition
                    return Finding("ok" if condition == "good" else "note", status.name, probe.label, found)
                advice = ADVICE["silent"] if condition == "lost" else "Put it back in the water, or clean it."
                return Finding("FIX", status.name, probe.label, condition.replace("_", " "), advice)
        return unseen(pond.name if pond else "weather", probe.label)

    def _aerator(self, pond: Pond, aerator: Aerator) -> Finding:
        key = pond.name, aerator.name
        if self._held(aerator.port):
            return self._aerator_in_daemon(*key)
        if not driver_of(aerator).has_timer and not aerator.allow_off_without_timer:
            advice = "It has no timer, so it is never switched off, unless you set allow_off_without_timer = true."
            return Finding("note", *key, self._state(key), advice)
        if finding := self._unreachable(*key, aerator, key):
            return finding
        state, found = self._seen.relay_states[key], self._state(key)
        if state.remark:
            return Finding("FIX", *key, found, state.remark)
        if state.watts is not None and state.watts < MIN_RUNNING_WATTS:
            advice = "Check the aerator and its overload. If the relay switches only a contactor, set metered = false."
            return Finding("FIX", *key, found, advice)
        if state.timer_verified:
            return Finding("ok", *key, found if aerator.port else f"{found}, timer set")
        if not driver_of(aerator).has_timer:
            return Finding("note", *key, found, "It has no timer: if the gateway dies while it rests, it stays off.")
        if self._daemon:
            advice = "The daemon could not set it: reload the daemon, or update the relay's firmware."
            return Finding("FIX", *key, f"{found}, timer not set", advice)
        return Finding("note", *key, f"{found}, timer not set", "`pondcast run` sets it; then check again.")

    def _aerator_in_daemon(self, pond: str, name: str) -> Finding:
        assert self._daemon
        for status in (aerator for known in self._daemon.ponds for aerator in known.aerators):
            if (status.pond, status.name) == (pond, name):
                found = (status.condition or Condition.UNCONFIRMED).label.render()
                advice = ADVICE["silent"] if status.confirmed is None else "Check its breaker, overload and relay."
                return Finding("FIX", pond, name, found, advice) if status.fault else Finding("ok", pond, name, found)
        return unseen(pond, name)

    def _state(self, key: RelayKey) -> str:
        state = self._seen.relay_states.get(key, RelayState(None))
        idle = state.watts is not None and state.watts < MIN_RUNNING_WATTS
        conditions = {True: Condition.NO_POWER if idle else Condition.ON, False: Condition.OFF, None: Condition.SILENT}
        words = conditions[state.running].label.render()
        return words if state.watts is None else f"{words}, {state.watts:.0f} W"

    def _unreachable(self, place: str, name: str, relay: Relay, key: RelayKey) -> Finding | None:
        state = self._seen.relay_states.get(key, RelayState(None))
        if state.running is not None:
            return None
        if self._held(relay.port):
            return unseen(place, name)
        if relay.port and adapter(relay.port) in self._seen.port_problems:
            return Finding("FIX", place, name, "not read: see its port")
        if relay.topic and self._seen.broker_problem:
            return Finding("FIX", place, name, "not read: see the broker")
        if not driver_of(relay).has_timer and not relay.availability_topic:
            advice = "It has no timer, and cannot be asked: try it with `pondcast set` once the daemon runs."
            return Finding("note", place, name, Condition.UNCONFIRMED.label.render(), advice)
        advice = f"Check its power and Wi-Fi, that it uses this broker, its topic {relay.topic!r} and its `channel`."
        return Finding("FIX", place, name, self._state(key), state.remark or advice)

    def _pond(self, pond: Pond) -> Iterator[Finding]:
        probes = [probe for probe in pond.probes if "do" in self._profiles[probe.model].quantities]
        if not probes:
            yield Finding("FIX", pond.name, "DO probe", "none", "Nothing measures its oxygen: add a [[pond.probe]].")
        if not pond.aerators:
            yield Finding("note", pond.name, "aerator", "none", "Low oxygen here can only raise an alarm.")
        readings = (self._reading(pond, probe) for probe in probes)
        levels = [reading.values["do"] for reading in readings if isinstance(reading, Reading)]
        if levels and (spread := max(levels) - min(levels)) > DO_DISAGREEMENT:
            advice = "The lower one rules. Hold them side by side; if they still differ, calibrate."
            yield Finding("note", pond.name, "DO probes", f"{spread:.1f} mg/L apart", advice)

    def _mains(self, port: str | None) -> Finding:
        reports = [event.present for event in self._seen.events if isinstance(event, MainsReport)]
        present = self._daemon.mains if self._daemon and not reports else reports[-1] if reports else None
        if present is None:
            advice = ADVICE["silent"] if port else f"Have it publish, retained, one of: {', '.join(WORDS)}."
            return Finding("FIX", "farm", "mains", "not heard", advice)
        if present:
            return Finding("ok", "farm", "mains", "present")
        return Finding("FIX", "farm", "mains", "power cut", "If the grid is there, check the wiring and `invert`.")


def unseen(place: str, device: str) -> Finding:
    return Finding("note", place, device, "not read", "The daemon holds its port: stop the daemon to read it.")
