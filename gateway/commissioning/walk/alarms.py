"""Is an alarm heard, and is a power cut seen?"""

import click

from gateway.commissioning.access import Gateway
from gateway.commissioning.check_phones import ring_one
from gateway.commissioning.dialogue import ready, tell, warn, yes
from gateway.commissioning.walk.steps import NotTriedError, Proof, watch
from gateway.config.contacts import Contact
from gateway.config.devices import Mains
from gateway.control.step import SIREN_TEST_SECONDS
from gateway.store.installer_record import Subject

SWITCHING_SECONDS = 120  # for the walk to the switch
BREAKER_OFF = "Until that breaker is on again, the power cut alarm stands and aerators may be held back."


def prove_siren(gateway: Gateway, _: Subject) -> Proof:
    if not ready(f"The siren will sound for {SIREN_TEST_SECONDS} seconds. Tell the staff that it is a test."):
        raise NotTriedError("Skipped.")
    if any(alarm.wakes_someone for alarm in gateway.status().alarms):
        raise NotTriedError("An alarm holds the siren on. Acknowledge it first, with `pondcast ack`.")
    gateway.sound_siren()
    if not yes("Did it begin to sound, loud enough to wake the night watch?"):
        return Proof(False, "it was not heard: check its power, its relay, and `normally_closed` under [siren]")
    watch(gateway, SIREN_TEST_SECONDS, lambda _: False)
    if not yes("Is it quiet again?"):
        return Proof(False, "it does not stop: check its relay, and `normally_closed` under [siren]")
    return Proof(True, "it sounded, and stopped")


def prove_phone(gateway: Gateway, subject: Subject) -> Proof:
    assert isinstance(subject.device, Contact)
    if not ready("This rings the phone. Have it set as it is at night."):
        raise NotTriedError("Skipped.")
    if problem := ring_one(gateway.config, subject.device):
        return Proof(False, f"the call could not be sent: {problem}")
    if yes("Did it ring, so that it would wake them?"):
        return Proof(True, "it rang")
    return Proof(False, "it did not ring: see docs/alerts.md for the phone's settings")


def prove_mains(gateway: Gateway, subject: Subject) -> Proof:
    assert isinstance(subject.device, Mains)
    warn("The gateway will take this for a power cut: the siren sounds, phones ring, and aerators may stop and start.")
    if not yes("Has everybody been told, and is everybody clear of the aerators?"):
        raise NotTriedError("Skipped.")
    status = gateway.status()
    if any(pond.mode != "empty" and pond.values.get("do", 0) <= pond.limits.do_aerate for pond in status.ponds):
        raise NotTriedError("A pond needs its aerators now.")
    if status.mains is not True:
        raise NotTriedError("It does not show that the grid is there: see `pondcast check`.")
    seconds = SWITCHING_SECONDS + 2 * (subject.device.every_seconds or gateway.config.farm.poll_seconds)
    tell("Switch off the breaker of the grid sensor now.")
    try:
        saw_cut = watch(gateway, seconds, lambda status: status.mains is False)
        was_cut = saw_cut or yes("No power cut was seen. Was the breaker off?")
        while was_cut and not yes("Switch it on again. Is it on?"):
            warn(BREAKER_OFF)
    except (KeyboardInterrupt, click.Abort):
        warn(f"\n{BREAKER_OFF}")
        raise
    if not was_cut:
        raise NotTriedError("Skipped.")
    if not saw_cut:
        return Proof(False, "it did not show a power cut: check its wiring, and that its device runs on the battery")
    if not watch(gateway, seconds, lambda status: status.mains):
        return Proof(False, "it showed the power cut, but not its end: check its wiring")
    return Proof(True, "it showed a power cut, and its end")
