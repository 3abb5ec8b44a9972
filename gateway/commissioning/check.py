"""What an installer has to put right, given one look at every device."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from gateway.commissioning.read_once import Look
from gateway.commissioning.readings import describe, impossible
from gateway.config.devices import Aerator, Probe, Relay
from gateway.config.schema import Config, Pond
from gateway.control.aeration.aerators import MIN_RUNNING_WATTS
from gateway.core.events import MainsReport, ProbeFailed, Reading
from gateway.core.status import FarmStatus
from gateway.devices.layout import adapter, probes_of, relays_of
from gateway.devices.modbus.port import ADVICE, IN_USE
from gateway.devices.payloads import WORDS
from gateway.devices.profiles import profiles_of
from gateway.devices.relays.driver import Sighting

Verdict = Literal["ok", "note", "FIX"]
DO_DISAGREEMENT = 1.5  # mg/L


class Finding(Struct, frozen=True):
    verdict: Verdict
    place: str
    device: str
    found: str
    advice: str = ""


class Checkup:
    """`service` is what a running daemon says, which stands in for the devices on the ports that it holds."""

    def __init__(self, config: Config, seen: Look, service: FarmStatus | None) -> None:
        self._config, self._service = config, service
        self._profiles = profiles_of(config)
        self._seen = seen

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
                yield Finding("ok", "farm", port, "held by the service, whose readings are shown")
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
        return bool(self._service and port and IN_USE in self._seen.port_problems.get(adapter(port), ""))

    def _probe(self, pond: Pond | None, probe: Probe) -> Finding:
        place, profile = pond.name if pond else "weather", self._profiles[probe.model]
        if self._held(probe.port):
            return self._probe_in_service(pond, probe)
        event = self._answer(pond, probe)
        if isinstance(event, ProbeFailed):
            if event.cause == "port":
                return Finding("FIX", place, probe.label, "not read: see its port")
            station = profile.station(probe.address).configured(probe)
            found = f"{event.cause} at address {station.address}, {station.baud} baud"
            return Finding("FIX", place, probe.label, found, ADVICE[event.cause])
        found = describe(event.values)
        if wrong := impossible(event.values):
            advice = f"Water cannot have {describe(wrong)}: check `model`, and then the probe's calibration."
            return Finding("FIX", place, probe.label, found, advice)
        if pond and event.values.get("do", pond.limits.do_warn) < pond.limits.do_warn:
            return Finding(
                "FIX", place, probe.label, found, "Oxygen is low: aerate now, then check with a handheld meter."
            )
        if profile.evidence == "unconfirmed":
            return Finding(
                "note", place, probe.label, found, "Its profile is unconfirmed: compare with a handheld meter."
            )
        return Finding("ok", place, probe.label, found)

    def _answer(self, pond: Pond | None, probe: Probe) -> Reading | ProbeFailed:
        key = pond.name if pond else None, probe.label
        answers = (event for event in self._seen.events if isinstance(event, Reading | ProbeFailed))
        return next((event for event in answers if (event.pond, event.probe) == key), ProbeFailed(*key, "silent"))

    def _probe_in_service(self, pond: Pond | None, probe: Probe) -> Finding:
        assert self._service
        for status in (status for status in self._service.ponds if pond and status.name == pond.name):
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
            return self._aerator_in_service(*key)
        if aerator.relay == "mqtt" and not aerator.allow_off_without_timer:
            advice = "It has no timer, so it is never switched off, unless you set allow_off_without_timer = true."
            return Finding("note", *key, self._state(key), advice)
        if finding := self._unreachable(*key, aerator, key):
            return finding
        sighting, found = self._seen.sightings[key], self._state(key)
        if sighting.remark:
            return Finding("FIX", *key, found, sighting.remark)
        if sighting.watts is not None and sighting.watts < MIN_RUNNING_WATTS:
            advice = "Check the motor and its overload. If the relay switches only a contactor, set metered = false."
            return Finding("FIX", *key, found, advice)
        if sighting.timer_verified:
            return Finding("ok", *key, found if aerator.port else f"{found}, timer set")
        if aerator.relay == "mqtt":
            return Finding("note", *key, found, "It has no timer: if the gateway dies while it rests, it stays off.")
        if self._service:
            advice = "The service could not set it: reload the service, or update the relay's firmware."
            return Finding("FIX", *key, f"{found}, timer not set", advice)
        return Finding("note", *key, f"{found}, timer not set", "`pondcast run` sets it; then check again.")

    def _aerator_in_service(self, pond: str, name: str) -> Finding:
        assert self._service
        for status in (unit for known in self._service.ponds for unit in known.aerators):
            if (status.pond, status.name) == (pond, name):
                if status.confirmed is None:
                    return Finding("FIX", pond, name, "does not answer", ADVICE["silent"])
                return Finding("ok", pond, name, "on" if status.confirmed else "off")
        return unseen(pond, name)

    def _state(self, key: tuple[str, str] | None) -> str:
        sighting = self._seen.sightings.get(key, Sighting(None))
        state = {True: "on", False: "off", None: "state unknown"}[sighting.running]
        return state if sighting.watts is None else f"{state}, {sighting.watts:.0f} W"

    def _unreachable(self, place: str, name: str, relay: Relay, key: tuple[str, str] | None) -> Finding | None:
        sighting = self._seen.sightings.get(key, Sighting(None))
        if sighting.running is not None:
            return None
        if self._held(relay.port):
            return unseen(place, name)
        if relay.port and adapter(relay.port) in self._seen.port_problems:
            return Finding("FIX", place, name, "not read: see its port")
        if relay.topic and self._seen.broker_problem:
            return Finding("FIX", place, name, "not read: see the broker")
        if relay.relay == "mqtt" and not relay.availability_topic:
            advice = "It has no timer, and cannot be asked: try it with `pondcast set` once the service runs."
            return Finding("note", place, name, "state unknown", advice)
        advice = f"Check its power and Wi-Fi, that it uses this broker, its topic {relay.topic!r} and its `channel`."
        return Finding("FIX", place, name, "does not answer", sighting.remark or advice)

    def _pond(self, pond: Pond) -> Iterator[Finding]:
        probes = [probe for probe in pond.probes if "do" in self._profiles[probe.model].quantities]
        if not probes:
            yield Finding("FIX", pond.name, "DO probe", "none", "Nothing measures its oxygen: add a [[pond.probe]].")
        if not pond.aerators:
            yield Finding("note", pond.name, "aerator", "none", "Low oxygen here can only raise an alarm.")
        answers = (self._answer(pond, probe) for probe in probes)
        levels = [answer.values["do"] for answer in answers if isinstance(answer, Reading)]
        if levels and (spread := max(levels) - min(levels)) > DO_DISAGREEMENT:
            advice = "The lower one rules. Hold them side by side; if they still differ, calibrate."
            yield Finding("note", pond.name, "DO probes", f"{spread:.1f} mg/L apart", advice)

    def _mains(self, port: str | None) -> Finding:
        reports = [event.present for event in self._seen.events if isinstance(event, MainsReport)]
        present = self._service.mains if self._service and not reports else reports[-1] if reports else None
        if present is None:
            advice = ADVICE["silent"] if port else f"Have it publish, retained, one of: {', '.join(WORDS)}."
            return Finding("FIX", "farm", "mains", "not heard", advice)
        if present:
            return Finding("ok", "farm", "mains", "present")
        return Finding("FIX", "farm", "mains", "power cut", "If the grid is there, check the wiring and `invert`.")


def unseen(place: str, device: str) -> Finding:
    return Finding("note", place, device, "not read", "The service holds its port: stop the service to read it.")
