"""What `check` says of a probe."""

from gateway.commissioning.finding import UNSEEN, Result, not_yet
from gateway.commissioning.read_once import Readout
from gateway.commissioning.readings import describe, impossible
from gateway.config.devices import bridge_of
from gateway.config.schema import Pond
from gateway.core.events import ProbeFailed, Reading
from gateway.core.status import PROBE_LABELS
from gateway.devices.modbus.port import ADVICE
from gateway.devices.probes.modbus import ModbusProbe
from gateway.devices.probes.mqtt import MqttProbe
from gateway.devices.probes.source import Source

WRONG_PROTOCOL = " If the bridge is set to the other protocol, swap tcp:// and rtu+tcp://."


def check_probe(seen: Readout, pond: Pond | None, source: Source) -> Result:
    probe, reading = source.probe, seen.readings.get(source.key)
    if seen.held(probe.port):
        return _by_daemon(seen, source) or UNSEEN
    if isinstance(reading, Reading):
        return _judged(pond, source, reading.values)
    if reason := seen.cut_off(probe.port, probe.broker):
        return Result("FIX", reason)
    if isinstance(source, MqttProbe):
        return _unheard(seen, source)
    assert isinstance(source, ModbusProbe)
    cause, bridged = reading.cause if isinstance(reading, ProbeFailed) else "silent", bridge_of(str(probe.port))
    found = f"{cause} at address {probe.address}" + ("" if bridged else f", {source.station.baud} baud")
    return Result("FIX", found, ADVICE[cause] + (WRONG_PROTOCOL if bridged and cause in ("silent", "garbled") else ""))


def _judged(pond: Pond | None, source: Source, values: dict[str, float]) -> Result:
    found, keys = describe(values), "`model`" if source.probe.model else "the paths and units in `values`"
    if wrong := impossible(values):
        return Result("FIX", found, f"Water cannot have {describe(wrong)}: check {keys}, and then its calibration.")
    if pond and values.get("do", pond.limits.do_warn) < pond.limits.do_warn:
        return Result("FIX", found, "Oxygen is low: aerate now, then check with a handheld meter.")
    if missing := sorted(source.traits.quantities - values.keys()):
        return Result("note", found, f"It gave no {' or '.join(missing)}: check {keys}.")
    if isinstance(source, ModbusProbe) and source.profile.evidence == "unconfirmed":
        return Result("note", found, "Its profile is unconfirmed: compare with a handheld meter.")
    return Result("ok", found)


def _unheard(seen: Readout, source: MqttProbe) -> Result:
    interval = source.traits.interval
    if seen.waited_for(interval) or source.key in seen.readings:
        advice = f"Check that it publishes to {source.probe.topic!r} on this broker, and its login."
        return Result("FIX", "no reading came", source.remark or advice)
    if by_daemon := _by_daemon(seen, source):
        return by_daemon
    kept = f"not heard yet; the broker kept {describe(source.retained)}, of unknown age"
    return not_yet(interval, kept) if source.retained else not_yet(interval)


def _by_daemon(seen: Readout, source: Source) -> Result | None:
    name, label = source.key
    for pond in (pond for pond in seen.daemon.ponds if pond.name == name) if seen.daemon else ():
        for condition in (known.condition for known in pond.probes if known.label == label):
            found = PROBE_LABELS[condition].render()
            if condition in ("good", "waiting"):
                values = {name: value for name, value in pond.values.items() if name in source.traits.quantities}
                found += f"; the pond has {describe(values)}" if values else ""
                return Result("ok" if condition == "good" else "note", found)
            silent = ADVICE["silent"] if source.probe.port else "Check its power, and add --wait to see what it sends."
            command = "set POND normal" if pond.mode == "cleaning" else "record POND --in-water"
            back = f"Put it back in the water, or clean it. Then say so with `pondcast {command}`."
            return Result("FIX", found, silent if condition == "lost" else back)
    return None
