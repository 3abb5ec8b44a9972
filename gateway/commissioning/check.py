"""What an installer has to put right, once every device has been read."""

import re
from collections.abc import Iterator

from gateway.commissioning.check_probes import check_probe
from gateway.commissioning.check_relays import check_aerator, check_feedback, check_mains, check_siren
from gateway.commissioning.finding import Finding, Result
from gateway.commissioning.read_once import Readout
from gateway.config.devices import bridge_of
from gateway.config.schema import Config, Pond
from gateway.core.events import Reading

DO_DISAGREEMENT = 1.5  # mg/L


def findings(seen: Readout) -> Iterator[Finding]:
    config, sources = seen.config, seen.devices.sources
    for device, result in (*_ports(seen), *_brokers(seen)):
        yield Finding("farm", device, result)
    for pond in config.ponds:
        for device, result in (*_oxygen(seen, pond), *_aerators(seen, pond)):
            yield Finding(pond.name, device, result)
    for probe in config.weather:
        yield Finding("weather", probe.label, check_probe(seen, None, sources[None, probe.label]))
    if seen.devices.mains:
        yield Finding("farm", "mains", check_mains(seen, seen.devices.mains))
    if config.farm.generator_kw:
        yield Finding("farm", "generator", _generator(config, config.farm.generator_kw))
    if config.siren:
        yield Finding("farm", "siren", check_siren(seen, config.siren))
    yield from (Finding("farm", device, result) for device, result in _wiring(seen))


def _ports(seen: Readout) -> Iterator[tuple[str, Result]]:
    for port in (bus.port.path for bus in seen.devices.connections.buses.values()):
        if seen.held(port):
            yield port, Result("ok", "held by the daemon, whose readings are shown")
        elif problem := seen.port_problem(port):
            yield port, Result("FIX", "cannot be reached" if bridge_of(port) else "cannot be opened", problem)
        elif bridge_of(port):
            yield port, Result("ok", "connected")
        elif re.fullmatch(r"/dev/tty(USB|ACM)\d+", port):
            advice = "This name can change when it is plugged in again: use its name in /dev/serial/by-id/."
            yield port, Result("note", "open", advice)


def _brokers(seen: Readout) -> Iterator[tuple[str, Result]]:
    for name, link in seen.links.items():
        advice = (
            f"Check that the broker runs, and the host, port and login in {'its [[broker]]' if name else '[mqtt]'}."
        )
        result = Result("FIX", link.problem.render(), advice) if link.problem else Result("ok", "connected")
        yield f"broker {name}" if name else "broker", result
        for topic in sorted(link.refused_topics):
            yield topic, Result("FIX", "may not be read", "Give the login the right to read it, or correct the topic.")
    for topic in sorted(seen.retained_commands):
        advice = "It would switch the relay at every reconnect: clear it by publishing an empty retained message."
        yield topic, Result("FIX", "holds a retained command", advice)


def _oxygen(seen: Readout, pond: Pond) -> Iterator[tuple[str, Result]]:
    sources = [seen.devices.sources[pond.name, probe.label] for probe in pond.probes]
    yield from ((source.probe.label, check_probe(seen, pond, source)) for source in sources)
    readings = [seen.readings.get(source.key) for source in sources if "do" in source.traits.quantities]
    if not readings:
        yield "DO probe", Result("FIX", "none", "Nothing measures its oxygen: add a [[pond.probe]].")
    levels = [reading.values["do"] for reading in readings if isinstance(reading, Reading)]
    if levels and (spread := max(levels) - min(levels)) > DO_DISAGREEMENT:
        advice = "The lower one rules. Hold them side by side; if they still differ, calibrate."
        yield "DO probes", Result("note", f"{spread:.1f} mg/L apart", advice)


def _aerators(seen: Readout, pond: Pond) -> Iterator[tuple[str, Result]]:
    for aerator in pond.aerators:
        yield aerator.name, check_aerator(seen, (pond.name, aerator.name), aerator)
        if aerator.feedback:
            yield f"{aerator.name} feedback", check_feedback(seen, (pond.name, aerator.name), aerator)
    if not pond.aerators:
        yield "aerator", Result("note", "none", "Low oxygen here can only raise an alarm.")


def _generator(config: Config, generator_kw: float) -> Result:
    """Without the daemon every lease ends, and only the wiring can keep an aerator off the generator."""
    aerators = [aerator for pond in config.ponds for aerator in pond.aerators]
    load = sum(aerator.kw or 0 for aerator in aerators if aerator.on_generator)
    found = f"{load:g} kW of aerators on {generator_kw:g} kW"
    if load > generator_kw + 1e-9:
        advice = (
            "If the gateway dies during a power cut, they all start and stall it. Wire some to run on the grid alone "
            "(docs/installer.md, The generator), and give those on_generator = false."
        )
        return Result("FIX", found, advice)
    if bare := [pond.name for pond in config.ponds if pond.aerators and not any(a.on_generator for a in pond.aerators)]:
        return Result("note", found, f"These ponds have no aerator during a power cut: {', '.join(bare)}.")
    return Result("ok", found)


def _wiring(seen: Readout) -> Iterator[tuple[str, Result]]:
    """What no software can see."""
    if any(aerator.port and aerator.normally_closed for pond in seen.config.ponds for aerator in pond.aerators):
        advice = (
            "Cut its power while an aerator rests: the aerator must start. A latching board, model (C), fails this."
        )
        yield "relay board", Result("note", "must release without power", advice)
