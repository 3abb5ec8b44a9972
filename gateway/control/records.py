"""What staff measured or did at a pond, and what the controller makes of it."""

from math import inf
from zlib import crc32

from gateway.control.probes import quality, water
from gateway.control.refusal import RefusalError
from gateway.control.state import Correction, Kit, Mean, Point, PondState, ProbeState
from gateway.core.actions import Reply
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Record, Strike
from gateway.core.formatting import mg
from gateway.core.message import Message, say, sentences
from gateway.core.time import Now

HANDHELD_TOLERANCE = 0.5  # mg/L, or the share below if that is more
HANDHELD_TOLERANCE_SHARE = 0.1
COMPARABLE_SECONDS = 15 * 60  # an older check says nothing about the probe's present reading
TEST_KIT_SECONDS = 24 * 3600
OLDEST_SECONDS = 62 * 86400
CLOCK_ERROR_SECONDS = 5 * 60
SALINITY_TOLERANCE = 3.0  # g/kg, which moves the DO by under 2 %


def record(pond: PondState, command: Record, now: Now) -> Reply:
    age = 0.0 if command.time is None else now.wall - command.time
    if not -CLOCK_ERROR_SECONDS <= age <= OLDEST_SECONDS:
        raise RefusalError(say("That time is in the future, or more than two months ago."))
    age, before = max(0.0, age), effects(pond)
    answers = _upkeep(pond, command, now, age)
    probe_do = None
    if command.do is not None:
        probe_do = next((water.corrected_do(pond, each, by_handheld=False) for each in _comparable(pond, age)), None)
        answers.append(_take_handheld(pond, Point(now.monotonic - age, command.do), age))
    if command.ph is not None:
        answers.append(_take_ph(pond, command.ph, age))
    if command.ammonia is not None:
        answers.append(
            _take_test_kit(pond, Kit(command.ammonia, command.ph, now.monotonic - age + TEST_KIT_SECONDS), now)
        )
    elif command.ph is not None and pond.kit and age < TEST_KIT_SECONDS and "ph" not in pond.water.values:
        answers.append(_judge_test_kit(pond, pond.kit))
    if command.salinity is not None:
        answers.append(_take_salinity(pond, command.salinity))
    if command.feed_kg is not None:
        answers.append(say("{kg} kg of feed is recorded.", kg=f"{command.feed_kg:g}"))
    if command.note.strip():
        answers.append(say("The note is recorded."))
    if not answers:
        raise RefusalError(say("There is nothing to record: give a reading, the feed, a note or a cleaning."))
    pond.last_entry = entry = f"{crc32(repr((pond.last_entry, command, now)).encode()):08x}"
    caused = (
        key for key, effect in effects(pond).items() if effect and (effect != before[key] or effect == command.ph)
    )
    pond.caused_by = pond.caused_by | dict.fromkeys(caused, entry)
    answer = say("{pond}: {answers}", pond=command.pond, answers=sentences(*answers))
    return Reply(command, True, answer, probe_do, entry)


def effects(pond: PondState) -> dict[str, object]:
    """What the controller acts on because of staff's readings."""
    return {
        "handheld": pond.handheld,
        "ammonia": pond.kit and (pond.kit.ammonia, pond.kit.valid_until),
        "ph": pond.kit and pond.kit.ph,
        **{f"probe {label}": probe.correction for label, probe in pond.probes.items()},
        **{f"vouching {label}": quality.vouchings(probe) for label, probe in pond.probes.items()},
    }


def strike(pond: PondState, command: Strike) -> Message:
    """Whoever reads the history leaves the entry out. Here it only has to stop acting."""
    ended = {key for key, effect in effects(pond).items() if effect and pond.caused_by.get(key) == command.entry}
    if "handheld" in ended:
        pond.handheld = None
    for probe in (probe for label, probe in pond.probes.items() if f"probe {label}" in ended):
        probe.correction, pond.trail, pond.rate = None, (), None  # the step is no rise of the water
    for probe in (probe for label, probe in pond.probes.items() if f"vouching {label}" in ended):
        quality.end_vouching(probe)
    if pond.kit and ended & {"ammonia", "ph"}:
        pond.kit = None if "ammonia" in ended else Kit(pond.kit.ammonia, None, pond.kit.valid_until)
    if (ended & {"ammonia", "ph"}) - pond.water.values.keys():  # no probe gave it, so the means rest on the entry
        pond.nh3_hour = pond.nh3_day = Mean()
        if slot := pond.alarms.get(AlarmKind.NH3):
            slot.eased_at = -inf  # there is no water that has to stay well for a while first
    answer = say("The entry is struck out.")
    return sentences(answer, say("The gateway no longer acts on it. Enter the right reading.")) if ended else answer


def probes_named(pond: PondState, label: str | None) -> list[ProbeState]:
    if label is not None and label not in pond.probes:
        raise RefusalError(
            say("There is no probe {name}; choose from {known}.", name=label, known=", ".join(pond.probes))
        )
    return [probe for name, probe in pond.probes.items() if label in (None, name)]


def note_cleaning(pond: PondState, probes: list[ProbeState], wall: float) -> None:
    for probe in probes:
        probe.cleaned_wall = max(probe.cleaned_wall, wall)
    pond.probes_apart = Mean()


def _upkeep(pond: PondState, command: Record, now: Now, age: float) -> list[Message]:
    answers = []
    if command.cleaned or command.calibrated:
        note_cleaning(pond, probes := probes_named(pond, command.probe), now.wall - age)
        for probe in probes:
            if probe.correction and probe.correction.checked_at <= now.monotonic - age:
                probe.correction = None
        answers.append(say("The calibration is recorded.") if command.calibrated else say("The cleaning is recorded."))
    if command.in_water and age <= COMPARABLE_SECONDS:
        for probe in pond.probes.values():
            quality.vouch(probe)
        answers.append(say("The probe is believed again."))
    return answers


def _comparable(pond: PondState, age: float) -> list[ProbeState]:
    """The meter hangs beside one probe. Only the lowest is acted on, so that is the one to be sure of: it is first."""
    if age > COMPARABLE_SECONDS or pond.mode == "cleaning":
        return []
    heard = [probe for probe in pond.probes.values() if probe.is_heard and "do" in probe.values]
    return sorted(heard, key=lambda probe: (not probe.is_believed, water.corrected_do(pond, probe)))


def _take_handheld(pond: PondState, check: Point, age: float) -> Message:
    if pond.handheld is None or check.read_at >= pond.handheld.read_at:
        pond.handheld = check
    if age > COMPARABLE_SECONDS:
        return say("Oxygen of {do} mg/L is recorded.", do=mg(check.do))
    if not (heard := _comparable(pond, age)):
        return say("Oxygen of {do} mg/L is recorded, but the probe has no reading to compare it with.", do=mg(check.do))
    probe = heard[0]
    reading, tolerance = (
        water.corrected_do(pond, probe, by_handheld=False),
        max(HANDHELD_TOLERANCE, HANDHELD_TOLERANCE_SHARE * check.do),
    )
    for each in heard:
        if abs(water.corrected_do(pond, each, by_handheld=False) - check.do) <= tolerance:
            each.correction = None
            if each.condition != "good":
                quality.take_agreeing_check(each)
    if abs(reading - check.do) <= tolerance:
        return say("The oxygen probe agrees ({do} mg/L).", do=mg(reading))
    if not probe.is_believed:
        return say("The oxygen probe shows {do} mg/L, and is rightly not believed.", do=mg(reading))
    probe.correction = Correction(check.do, reading - check.do, check.read_at)
    if reading < check.do:
        return say("The oxygen probe reads low ({do} mg/L): clean and calibrate it.", do=mg(reading))
    pond.trail, pond.rate = (), None  # the step is no fall of the water
    return say(
        "The oxygen probe reads high ({do} mg/L) and is corrected downwards: clean and calibrate it.", do=mg(reading)
    )


def _take_ph(pond: PondState, ph: float, age: float) -> Message:
    limits, probe = pond.config.limits, pond.water.values.get("ph")
    if pond.kit and age < TEST_KIT_SECONDS:
        pond.kit = Kit(pond.kit.ammonia, ph, pond.kit.valid_until)
    if probe is not None and age <= COMPARABLE_SECONDS and abs(probe - ph) > 0.5:
        return say("pH {ph} is recorded, and the probe disagrees ({value}): calibrate it.", ph=mg(ph), value=mg(probe))
    if limits.ph_low <= ph <= limits.ph_high:
        return say("pH {ph} is recorded.", ph=mg(ph))
    return say("The pH is {ph}, outside {low} to {high}.", ph=mg(ph), low=mg(limits.ph_low), high=mg(limits.ph_high))


def _take_test_kit(pond: PondState, kit: Kit, now: Now) -> Message:
    probe, last = pond.water.values.get("ammonia"), pond.kit
    if kit.valid_until <= max(now.monotonic, last.valid_until - 1 if last else 0):
        return say("{ammonia} mg/L of ammonia is recorded.", ammonia=f"{kit.ammonia:g}")
    pond.kit = kit = Kit(kit.ammonia, last.ph if last and kit.ph is None else kit.ph, kit.valid_until)
    if probe is None:
        # The means then follow only the pH and the temperature: the test before this one no longer counts.
        pond.nh3_hour, pond.nh3_day = (
            Mean(mean.value * kit.ammonia / last.ammonia, mean.seconds) if last and last.ammonia else Mean()
            for mean in (pond.nh3_hour, pond.nh3_day)
        )
    return _judge_test_kit(pond, kit)


def _judge_test_kit(pond: PondState, kit: Kit) -> Message:
    probe = pond.water.values.get("ammonia")
    if (fraction := water.unionised_fraction(pond, pond.water.values)) is None:
        return say("The ammonia is recorded, but its toxic share is unknown without the pH and the temperature.")
    toxic, limit = kit.ammonia * fraction, pond.config.limits.nh3_warn
    if probe is None:
        pond.nh3_hour = Mean(toxic, water.NH3_HOUR_MIN_SECONDS)  # a test is no spike that has to be waited out
    nh3 = f"{toxic:.{3 if toxic < 1 else 2}f}"  # many would read 1.250 as over a thousand
    answer = say(
        "The ammonia holds {nh3} mg/L of toxic NH3-N just now, and the limit is {limit}.", nh3=nh3, limit=f"{limit:g}"
    )
    if probe is not None and abs(probe - kit.ammonia) > max(0.25, 0.3 * kit.ammonia):
        return sentences(answer, say("The ammonia probe disagrees ({value} mg/L): calibrate it.", value=f"{probe:.2f}"))
    return answer


def _take_salinity(pond: PondState, salinity: float) -> Message:
    if abs(salinity - pond.config.salinity) <= SALINITY_TOLERANCE:
        return say("A salinity of {salinity} g/kg is recorded.", salinity=f"{salinity:g}")
    return say(
        "A salinity of {salinity} g/kg is recorded, but oxygen is corrected for {setting}: change the pond's salinity.",
        salinity=f"{salinity:g}",
        setting=f"{pond.config.salinity:g}",
    )
