"""Records when the daemon ran, knows whether the clock can be believed, and corrects the rows once it is set.

After each boot the clock is in doubt until something vouches for it, or until it is set.
"""

import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from math import inf

from msgspec import Struct

from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.store import correction
from gateway.store.correction import Doubt
from gateway.store.database import FOREIGN_READINGS, SOUND_UPTIME, Job
from gateway.system.clock import Clock, TimeSource

SET_SECONDS = 0.5  # the two clocks are slewed together, so they part only when the wall clock is set
JUMP_SECONDS = 120
JUMP_NOTICE_SECONDS = 3600
NETWORK_SECONDS = 5 * 60  # after a power cut the router needs time too, so until then nothing is said
ASK_SECONDS = 15 * 60


class Uptime(Struct, frozen=True):
    """A span in which the daemon ran and the clock was not set."""

    boot: str
    began: float  # on the monotonic clock of that boot
    ended: float
    offset: float  # wall clock minus monotonic clock


class Timekeeper:
    """`keep_time` runs on the control loop. What touches the database is given to the store's thread, in order."""

    def __init__(self, clock: Clock, submit: Callable[[Job], None]) -> None:
        self.in_doubt = True
        self.corrected = False
        self._clock, self._submit = clock, submit
        self._now = self._began = self._started = now = clock.now()
        self._offset = now.wall - now.monotonic
        self._doubt: Doubt | None = None
        self._settled = False  # the doubt is over, though the disk may not know it yet
        self._source: TimeSource | None = None
        self._answer: TimeSource | None = None
        self._ask_at = -inf
        self._jump, self._jumped_at = 0.0, -inf
        submit(partial(self._begin, now))

    @property
    def alive(self) -> tuple[float, float]:
        return self._began.monotonic, self._now.monotonic

    @property
    def problem(self) -> Message | None:
        doubt, now = None if self._settled else self._doubt, self._now.monotonic
        # A restart does not quieten it, but a new doubt waits for the first answer.
        if doubt and (now if self._source else self._started.monotonic) - doubt.since >= NETWORK_SECONDS:
            if doubt.behind >= JUMP_SECONDS:
                return say(
                    "the clock was {minutes} min behind the history when the gateway started",
                    minutes=f"{doubt.behind / 60:.0f}",
                )
            return say("the clock has not been set since the gateway was switched on")
        if now - self._jumped_at < JUMP_NOTICE_SECONDS:
            return say("the clock jumped by {minutes} min", minutes=f"{self._jump / 60:+.0f}")
        return None

    def keep_time(self, now: Now) -> None:
        """Call it before anything is stamped with `now`."""
        self._now = now
        if self._was_set(now) and self._was_set(self._clock.now()):  # a delay between the two clocks looks the same
            step, self._offset = now.wall - now.monotonic - self._offset, now.wall - now.monotonic
            if abs(step) >= JUMP_SECONDS and (self._settled or not self._doubt):
                self._jump, self._jumped_at = step, now.monotonic
            self._submit(partial(self._step, self._began, now))
            self._began, self._settled = now, True
        elif self._answer and not self._was_set(self._clock.now()):
            self._source, self._answer = self._answer, None
            behind = self._doubt and self._doubt.behind >= JUMP_SECONDS
            if self._source == "network" or (self._source != "none" and not behind):
                self._settled = True
                self._submit(partial(correction.end_doubt, seconds=0.0))
        elif self._doubt and now.monotonic >= self._ask_at:
            self._ask_at = now.monotonic + ASK_SECONDS
            threading.Thread(target=self._ask, name="time source", daemon=True).start()

    def end(self) -> None:
        self._now = self._clock.now()

    def committed(self, connection: sqlite3.Connection) -> None:
        before, self._doubt = self._doubt, correction.standing_doubt(connection)
        self.in_doubt = bool(self._doubt)
        if before and not self._doubt and abs(self._offset - before.offset) >= JUMP_SECONDS:
            self.corrected = True

    def _was_set(self, now: Now) -> bool:
        return abs(now.wall - now.monotonic - self._offset) >= SET_SECONDS

    def _same_boot(self, last: Uptime) -> bool:
        return last.boot == self._clock.boot_id and last.began <= self._now.monotonic

    def _ask(self) -> None:
        self._answer = self._clock.source()

    def _begin(self, now: Now, connection: sqlite3.Connection) -> None:
        last, doubt = _last_uptime(connection), correction.standing_doubt(connection)
        same_boot = last and self._same_boot(last)
        if doubt and not (same_boot and abs(now.wall - now.monotonic - doubt.offset) < SET_SECONDS):
            # After another boot the truth is lost for good; but those rows came no earlier than the ones before them.
            correction.end_doubt(connection, now.wall - now.monotonic - doubt.offset if same_boot else doubt.behind)
        if not same_boot:
            last = _last_uptime(connection)
            correction.begin_doubt(connection, now, last.ended + last.offset if last else 0.0)
        self._add_uptime(connection, now)

    def _step(self, began: Now, now: Now, connection: sqlite3.Connection) -> None:
        connection.execute(
            "UPDATE uptimes SET ended = ? WHERE id = (SELECT max(id) FROM uptimes) AND began = ?",
            (now.monotonic, began.monotonic),
        )
        if doubt := correction.standing_doubt(connection):
            correction.end_doubt(connection, now.wall - now.monotonic - doubt.offset)
        self._add_uptime(connection, now)

    def _add_uptime(self, connection: sqlite3.Connection, now: Now) -> None:
        row = (self._clock.boot_id, now.monotonic, now.wall - now.monotonic)
        connection.execute("INSERT INTO uptimes (boot, began, ended, offset) VALUES (?1, ?2, ?2, ?3)", row)


def note_foreign_uptime(connection: sqlite3.Connection) -> None:
    """Release 0.1.0 records no uptime, so its readings stand for it. Nor does it notice that the clock is set."""
    if span := connection.execute(FOREIGN_READINGS).fetchone():
        correction.end_doubt(connection, 0.0)
        connection.execute("INSERT INTO uptimes (boot, began, ended, offset) VALUES ('', ?, ?, 0)", span)


def _last_uptime(connection: sqlite3.Connection) -> Uptime | None:
    last = f"SELECT boot, began, ended, offset FROM uptimes WHERE {SOUND_UPTIME} ORDER BY id DESC LIMIT 1"
    row = connection.execute(last).fetchone()
    return Uptime(*row) if row else None
