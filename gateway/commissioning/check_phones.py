"""Whether a critical alarm would wake somebody: the contacts, their duty hours, the modem and the heartbeat."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from gateway.commissioning.finding import Finding, Result
from gateway.config import duty
from gateway.config.contacts import Contact, Modem, international
from gateway.config.schema import Config
from gateway.core.formatting import listing
from gateway.outputs.phones import modem
from gateway.outputs.phones.compose import Composer
from gateway.outputs.phones.gammu import Gammu, ModemError
from gateway.outputs.phones.sender import Notification, Receipt, send

PORT_PATIENCE_SECONDS = 60  # the daemon may be in the middle of a call
TEST_SMS_SECONDS = 60

PHONE_SETTINGS = {
    "ntfy": (
        'On Android, turn on "Keep alerting for highest priority" and "Instant delivery" in the ntfy app, turn up the '
        "alarm volume, and let the app through Do Not Disturb and the battery saver.\n"
        'On an iPhone, turn on "Critical alerts" in the ntfy app. Without that, a silent iPhone stays silent.'
    ),
    "Pushover": "In the Pushover app, let emergency messages through silent mode: as alarms, or as critical alerts.",
    "Bark": "Allow critical alerts for Bark in the iPhone's settings.",
    "Twilio": "Save the Twilio number as a favourite, and let favourites through Do Not Disturb and silent mode.",
}
OTHER_SETTINGS = (
    "Give this app's messages a long, loud sound, and let it through Do Not Disturb. A silent phone may not ring."
)


def ways_to_call(config: Config, ring: bool) -> Iterator[Finding]:
    """Without `ring`, nothing is sent."""
    yield from _by_url(config, config.contacts, ring)
    if config.modem:
        yield from _by_modem(config, config.modem, ring)
    if config.contacts:
        yield from _duty_gaps(config)
    else:
        yield _finding("contact", Result("note", "none", "No phone will ring for an alarm: add a [[contact]]."))
    if not config.alerts.heartbeat_url:
        advice = "Nobody will be told if the gateway itself dies: set heartbeat_url in [alerts]."
        yield _finding("heartbeat", Result("note", "none", advice))


def ring_one(config: Config, contact: Contact) -> str | None:
    """Ring a contact in every way that they have. Returns the first problem."""
    results = [finding.result for finding in _by_url(config, [contact], ring=True)]
    if contact.phone and config.modem:
        results.append(_call(config, config.modem, _gammu(config, config.modem), contact))
    return next((result.found for result in results if result.mark == "FIX"), None)


def _gammu(config: Config, settings: Modem) -> Gammu:
    return Gammu(settings.port, modem.buses_of(config), PORT_PATIENCE_SECONDS)


def _finding(device: str, result: Result) -> Finding:
    return Finding("phones", device, result)


def _by_url(config: Config, contacts: Sequence[Contact], ring: bool) -> Iterator[Finding]:
    composer = Composer(config)
    notifications = [
        composer.notification(contact, composer.test_call()) if ring else Notification(contact.name, contact.url)
        for contact in contacts
        if contact.url
    ]
    receipts = {receipt.contact: receipt for receipt in send(notifications)}
    advised = set()
    for receipt in (receipts[notification.contact] for notification in notifications):
        result = _url_result(receipt, ring)
        if (
            result.mark == "ok"
            and ring
            and (settings := PHONE_SETTINGS.get(receipt.service, OTHER_SETTINGS)) not in advised
        ):
            advised.add(settings)
            result = result._replace(advice=settings)
        yield _finding(receipt.contact, result)


def _url_result(receipt: Receipt, ring: bool) -> Result:
    if receipt.over_quota and receipt.problem:
        advice = "The url is right. Pay for a plan of the service, run your own ntfy server, or add a [modem]."
        return Result("FIX", receipt.problem.render(), advice)
    if receipt.problem:
        return Result("FIX", receipt.problem.render(), "Check its url, and the gateway's internet connection.")
    if receipt.flaw:
        return Result("FIX", receipt.flaw.render(), "The manual's page alerts.md shows how to use a WhatsApp template.")
    if receipt.unrung:
        advice = "Check the robot's settings. For Twilio, use a number that can call, or add ?method=sms to the url."
        return Result("FIX", receipt.unrung.render(), advice)
    return Result("ok", "test sent: ask if it rang" if ring else "url valid; --notify rings it")


def _by_modem(config: Config, settings: Modem, ring: bool) -> Iterator[Finding]:
    gammu = _gammu(config, settings)
    try:
        if problem := gammu.look().problem:
            raise ModemError(problem)
        if ring:
            _send_to_itself(config, settings, gammu)
        found = "its SMS to itself arrived" if ring else "on the network; --notify tries its credit"
        yield _finding("modem", Result("ok", found))
    except ModemError as error:
        yield _finding("modem", Result("FIX", str(error), "The manual's page modem.md shows how to set it up."))
        if error.problem != modem.TEST_LOST:
            return
    if not (contacts := [contact for contact in config.contacts if contact.phone]):
        yield _finding("modem", Result("FIX", "nobody to call", "Add a `phone` to a [[contact]]."))
    for contact in contacts if ring else ():
        yield _finding(f"{contact.name}, by modem", _call(config, settings, gammu, contact))


def _send_to_itself(config: Config, settings: Modem, gammu: Gammu) -> None:
    """The SMS is left for the daemon, which takes it as the day's test."""
    text = f"{modem.test_text(modem.test_day(config, time.time()))} {secrets.token_hex(3)}"
    gammu.send(international(settings.number), text)
    end = time.monotonic() + TEST_SMS_SECONDS
    while not any(received.text == text for received in gammu.look().messages):
        if time.monotonic() >= end:
            raise ModemError(modem.TEST_LOST)
        time.sleep(1)


def _call(config: Config, settings: Modem, gammu: Gammu, contact: Contact) -> Result:
    composer, number = Composer(config), international(contact.phone or "")
    try:
        gammu.send(number, composer.sms(contact, composer.test_call()).text)
        if not settings.ring_seconds:
            return Result("ok", "SMS sent: ask if it came", f"Give SMS from {settings.number} a long, loud sound.")
        gammu.ring(number, settings.ring_seconds, threading.Event())
    except ModemError as error:
        return Result("FIX", str(error), "Check the `phone`. A modem that cannot call needs ring_seconds = 0.")
    advice = f"Save {settings.number} as a favourite, and let favourites through Do Not Disturb and silent mode."
    return Result("ok", "SMS sent and number dialled: ask if it rang", advice)


def _duty_gaps(config: Config) -> Iterator[Finding]:
    gaps: dict[int, list[str]] = defaultdict(list)
    unwarned = []
    for pond in config.ponds:
        covered = reduce(or_, (contact.week for contact in config.contacts if contact.takes("critical", pond.name)), 0)
        gaps[duty.ALWAYS & ~covered].append(pond.name)
        if not any(contact.week and contact.takes("warning", pond.name) for contact in config.contacts):
            unwarned.append(pond.name)
    for minutes, ponds in gaps.items():
        if minutes:
            when = "at any hour" if minutes == duty.ALWAYS else ", ".join(duty.in_words(minutes))
            advice = "A critical alarm then goes to the other contacts, on duty or not. Check each `duty` and `ponds`."
            yield _finding("duty", Result("note", f"nobody for {_named(ponds)}: {when}", advice))
    if unwarned:
        advice = "Warnings show only on the page. Check each contact's `severity` and `ponds`."
        yield _finding("warnings", Result("note", f"nobody gets those of {_named(unwarned)}", advice))


def _named(ponds: list[str]) -> str:
    return names.render() if (names := listing(ponds)) else ""
