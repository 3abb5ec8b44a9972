"""Which probe hangs in this pond? The one whose reading leaves when it is lifted, and returns when it is put back."""

from gateway.commissioning.access import Gateway
from gateway.commissioning.dialogue import lifted, ready, tell, warn, yes
from gateway.commissioning.walk.steps import NotTriedError, Proof, watch
from gateway.config.devices import Probe
from gateway.core.commands import Override
from gateway.core.status import FarmStatus
from gateway.store.installer_record import Subject

CLEAR_STEPS = {"do": 0.8, "temp": 1.0, "ph": 0.5, "ammonia": 0.5, "ammonium": 0.5, "salinity": 2.0, "turbidity": 20.0}
RESPONSE_SECONDS = 120  # an optical probe takes a minute or so
INTERVALS = 2.2

Key = tuple[str, str]
Readings = dict[Key, dict[str, float]]


def prove_probe(gateway: Gateway, subject: Subject) -> Proof:
    assert subject.pond and isinstance(subject.device, Probe)
    own, interval = (subject.pond, subject.name), subject.device.every_seconds or gateway.config.farm.poll_seconds
    patience = RESPONSE_SECONDS + INTERVALS * interval
    if pond_warning := gateway.pond(subject.pond).cleaning_starts_aerator:
        warn(f"An aerator of {subject.pond} will start when the probe is lifted, since the oxygen is near its limit.")
    if not ready(f"Go to this probe, and leave it in the water.{' Stand clear of the aerators.' * pond_warning}"):
        raise NotTriedError("Skipped.")
    if own not in (in_water := _readings(gateway.status())):
        raise NotTriedError("It gives no reading: see `pondcast check`.")
    with lifted(gateway, *own) as probe:
        tell(f"Lift it out now, into the air or a bucket of other water. Watching for up to {patience / 60:.0f} min.")
        watch(gateway, patience, lambda status: own in _moved(in_water, _readings(status)))
        moved = _moved(in_water, out := _readings(gateway.status()))
        while not yes("Put it back. Is it in the water?"):
            probe.hold()
        try:
            watch(gateway, patience, lambda status: _returned(moved, in_water, out, _readings(status)) == moved)
            returned = _returned(moved, in_water, out, _readings(gateway.status()))
        finally:
            probe.put_back()
    others = sorted(key for key in returned if key[0] != subject.pond)
    if own in returned and not others:
        return Proof(True, "its reading left when it was lifted, and came back")
    if own not in moved and len(returned) == 1:
        [(pond, label)] = returned
        if pond != subject.pond:
            _aerate(gateway, subject.pond, pond)
        return Proof(
            False, f"it is the probe that the configuration calls {label} of {pond}: swap the two there", (pond, label)
        )
    if returned:
        raise NotTriedError("Several probes changed. Try again when nobody works at the others.")
    raise NotTriedError("No reading left and came back. Try again with a bucket of much warmer or colder water.")


def _aerate(gateway: Gateway, *names: str) -> None:
    warn(f"{' and '.join(names)} are controlled by the wrong water until the configuration is corrected and reloaded.")
    if yes("Start their aerators for the next 12 hours? Say yes only if everybody is clear of them."):
        for name in names:
            tell(f"{name}: {gateway.tell(Override(pond=name, state='on', minutes=12 * 60)).message.render()}")


def _readings(status: FarmStatus) -> Readings:
    heard = ((pond.name, probe) for pond in status.ponds for probe in pond.probes if probe.last_reading)
    return {(pond, probe.label): probe.last_reading for pond, probe in heard if probe.condition != "lost"}


def _distance(one: dict[str, float], other: dict[str, float]) -> float:
    """In steps that water does not take by itself within minutes."""
    shared = CLEAR_STEPS.keys() & one.keys() & other.keys()
    # A pH electrode in air may give what no water could, which is then left out of its reading.
    return max((abs(one[name] - other[name]) / CLEAR_STEPS[name] for name in shared), default=0) + (
        "ph" in one.keys() ^ other.keys()
    )


def _moved(before: Readings, now: Readings) -> set[Key]:
    return {key for key in before.keys() & now.keys() if _distance(before[key], now[key]) >= 1}


def _returned(moved: set[Key], before: Readings, out: Readings, now: Readings) -> set[Key]:
    heard = moved & now.keys()
    return {key for key in heard if _distance(before[key], now[key]) <= _distance(before[key], out[key]) / 2}
