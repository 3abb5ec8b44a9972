"""The modem in the daemon: one job at a time, the replies that it receives, and a daily proof that it works."""

import logging
import math
import re
import threading
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct

from gateway.config.contacts import Modem, international, time_of_day
from gateway.config.schema import Config
from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.outputs.phones.gammu import Gammu, ModemError, Received
from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved

log = logging.getLogger(__name__)

# How often the network and the inbox are looked at.
URGENT_VISIT_SECONDS, WATCHFUL_VISIT_SECONDS, IDLE_VISIT_SECONDS = 10, 60, 5 * 60
READ_PER_VISIT = 15
FAULT_SECONDS = 10 * 60  # a network comes and goes
TEST_HOURS_BEFORE_DUSK = 3  # while credit can still be bought
TEST_SECONDS = 5 * 60
# Once the fault is reported. A refused SMS is free, and a lost one is not.
REFUSED_TEST_SECONDS, LOST_TEST_SECONDS = 30 * 60, 6 * 3600
CLOSE_SECONDS = 2
MIN_NATIONAL_DIGITS, MAX_COUNTRY_DIGITS = 6, 3

TEST_LOST = say("the modem's test SMS to itself did not arrive, so check its SIM's credit, and `number` in [modem]")

Done = Callable[[Message | None, float], None]  # with the problem, if any, and the time


class Record(Struct):
    tested_on: str = ""
    fault: Message | None = None


RECORD = Saved("modem", Record)


def test_day(config: Config, wall: float) -> str:
    dusk = time_of_day(config.alerts.dusk)
    begins = timedelta(hours=dusk.hour - TEST_HOURS_BEFORE_DUSK, minutes=dusk.minute)
    return (datetime.fromtimestamp(wall, config.farm.zone) - begins).date().isoformat()


def test_text(day: str) -> str:
    return f"pondcast test {day}"


def buses_of(config: Config) -> set[str]:
    aerators = [aerator for pond in config.ponds for aerator in pond.aerators]
    probes = [*config.weather, *(probe for pond in config.ponds for probe in pond.probes)]
    devices = *probes, *aerators, *(aerator.feedback for aerator in aerators), config.siren, config.mains
    return {device.port for device in devices if device and device.port}


def is_same_phone(sender: str, number: str) -> bool:
    """Some networks give the sender without the country's code."""
    if sender.startswith("+"):
        return sender == number
    digits = sender.lstrip("0")
    return len(digits) >= max(MIN_NATIONAL_DIGITS, len(number) - 1 - MAX_COUNTRY_DIGITS) and number[1:].endswith(digits)


class ModemLink:
    """`post` brings a result back to the control loop. `replied` gets a contact's name, the numbers in their SMS, and
    the time."""

    def __init__(
        self,
        daemon: DaemonAccess,
        modem: Modem,
        post: Callable[[Callable[[float], None]], None],
        replied: Callable[[str, set[int], float], None],
    ) -> None:
        self._daemon, self._modem, self._post, self._replied = daemon, modem, post, replied
        self._gammu = Gammu(modem.port, buses_of(daemon.config))
        self._job: threading.Thread | None = None
        self._hang_up = threading.Event()
        self._visited_at = self._test_at = -math.inf
        self._dealt_with: list[str] = []  # deleted only at the next visit, so that a reload loses no reply
        self._visit_problem: Message | None = None
        self._test_problem: Message | None = None
        self._faulty_since = self._test_due_back = math.inf
        self._record = Record()
        if record := daemon.store.load(RECORD, self._take_record):
            self._take_record(record)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def problem(self) -> Message | None:
        return self._visit_problem or self._test_problem

    def send(self, phone: str, text: str, done: Done) -> None:
        self._start(lambda: self._gammu.send(international(phone), text), done)

    def ring(self, phone: str, done: Done, cut_short: Done) -> None:
        """A call that `hang_up` has ended may not have rung at all."""
        self._hang_up.clear()
        self._start(
            lambda: self._gammu.ring(international(phone), self._modem.ring_seconds, self._hang_up),
            lambda problem, now: (cut_short if self._hang_up.is_set() else done)(problem, now),
        )

    def hang_up(self) -> None:
        self._hang_up.set()

    def look_for_replies(self, now: Now, urgent: bool) -> None:
        """Comes before a notification, which a reply may make needless."""
        pause = URGENT_VISIT_SECONDS if urgent else WATCHFUL_VISIT_SECONDS
        if not self.busy and now.monotonic - self._visited_at >= pause:
            self._visit()

    def do_chores(self, now: Now) -> None:
        self._report(now.monotonic)
        if self.busy:
            return
        is_watchful = self.problem or self._test_due_back < math.inf
        pause = WATCHFUL_VISIT_SECONDS if is_watchful else IDLE_VISIT_SECONDS
        pause = URGENT_VISIT_SECONDS if self._dealt_with else pause
        day = test_day(self._daemon.config, now.wall)
        if now.monotonic - self._visited_at >= pause:
            self._visit()
        elif not self._visit_problem and self._record.tested_on != day and now.monotonic >= self._test_at:
            self.send(self._modem.number, test_text(day), self._test_has_left)

    def close(self) -> None:
        self.hang_up()
        if self._job:
            self._job.join(CLOSE_SECONDS)

    def _take_record(self, record: Record) -> None:
        """A fault stands through a restart, until a new test has come back."""
        self._record = record
        if record.fault:
            record.tested_on, self._test_problem, self._faulty_since = "", record.fault, -math.inf
            self._daemon.emit(Health(AlarmKind.MODEM, record.fault))

    def _start(self, work: Callable[[], None], done: Done) -> None:
        def finish(problem: Message | None, now: float) -> None:
            self._job = None
            done(problem, now)

        def run() -> None:
            problem: Message | None = say("sending did not finish")
            try:
                work()
                problem = None
            except ModemError as error:
                problem = error.problem
            finally:
                self._post(lambda now: finish(problem, now))

        job = threading.Thread(target=run, name="modem", daemon=True)
        job.start()
        self._job = job

    def _visit(self) -> None:
        dealt_with, self._dealt_with = self._dealt_with, []
        found: list[Received] = []

        def work() -> None:
            inbox = self._gammu.look(dealt_with)
            found.extend(inbox.messages[:READ_PER_VISIT])
            if inbox.problem:
                raise ModemError(inbox.problem)

        def done(problem: Message | None, now: float) -> None:
            self._visited_at, self._visit_problem = now, problem
            self._dealt_with = [received.place for received in found]
            for received in found:
                self._take(received, now)

        self._start(work, done)

    def _take(self, received: Received, now: float) -> None:
        config = self._daemon.config
        day = test_day(config, self._daemon.clock.now().wall)
        if is_same_phone(received.sender, international(self._modem.number)):
            if received.text.startswith(test_text(day)):
                self._record.tested_on, self._test_problem = day, None
                self._test_at, self._test_due_back = -math.inf, math.inf
                self._daemon.store.save(RECORD, self._record)
            return
        # It is about to be deleted, and may be the network's word that the credit is low.
        log.info("An SMS from %r says %r", received.sender, received.text)
        codes = {int(digits) for digits in re.findall(r"(?<!\d)\d{4}(?!\d)", received.text)}
        for contact in config.contacts:
            if contact.phone and is_same_phone(received.sender, international(contact.phone)):
                self._replied(contact.name, codes, now)

    def _test_has_left(self, problem: Message | None, now: float) -> None:
        pause = REFUSED_TEST_SECONDS if problem else LOST_TEST_SECONDS
        self._test_at = now + (pause if self._record.fault else TEST_SECONDS)
        if problem:
            self._test_problem = problem
        else:
            self._test_due_back = min(self._test_due_back, now + TEST_SECONDS)

    def _report(self, now: float) -> None:
        if now >= self._test_due_back:
            self._test_problem, self._test_due_back = TEST_LOST, math.inf
        self._faulty_since = min(self._faulty_since, now) if self.problem else math.inf
        fault = self.problem if now - self._faulty_since >= FAULT_SECONDS else None
        if fault != self._record.fault:
            self._record.fault = fault
            self._daemon.store.save(RECORD, self._record)
            self._daemon.emit(Health(AlarmKind.MODEM, fault))
