"""What is known of each farm, and when the operator is called. No I/O and no clock.

Only the time in which farms could have been heard counts against one. So neither a restart nor a break in the
operator's own link makes a farm silent, and no gateway's clock matters.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple, get_args
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from fleet.config import Watching
from gateway.core.alarms import Alarm, AlarmKind, Severity
from gateway.core.commands import Acknowledge
from gateway.core.formatting import duration, listing
from gateway.core.message import Message, say, sentences
from gateway.core.status import Level
from gateway.core.time import Now
from gateway.outputs.fleet import EVERY_SECONDS, FarmVerdict, ShownAlarm

CURRENT_SECONDS = 2.5 * EVERY_SECONDS  # for this long a verdict stands for the present
TOGETHER_SECONDS = 1.5 * EVERY_SECONDS  # farms that were cut off at one moment were last heard within this
MANY_FARMS = 3  # when this many go quiet at once, and no other is heard, the fault is most likely at this end
LONGEST_STEP_SECONDS = 10  # in a longer one this program was not listening
IN_FULL = 3  # of one farm's alarms, in a call


class Heard(Struct):
    verdict: FarmVerdict
    wall: float
    unanswered: dict[str, float]  # as in the verdict, but counted on through a restart of the gateway
    quiet: float = 0.0


class Call(Struct):
    alarm: Alarm
    covers: frozenset[str] = frozenset()  # the farm's own alarms that were ringing when the operator was last called
    about: frozenset[str] = frozenset()  # all that it has ever covered


class Snapshot(Struct):
    farms: dict[str, Heard] = {}
    calls: dict[str, Call] = {}  # by kind and farm
    all_quiet: float = 0.0  # since any farm was heard
    deaf: float = 0.0  # since none could be


class Trouble(NamedTuple):
    kind: AlarmKind
    farm: str | None
    severity: Severity
    seconds: float
    message: Message
    overdue: frozenset[str] = frozenset()
    ringing: frozenset[str] = frozenset()
    is_answered: bool = False  # by the farm itself


class Card(NamedTuple):
    farm: str
    level: Level
    headline: str | Message
    verdict: FarmVerdict | None
    age: float | None  # None while the verdict is current
    unanswered: float | None
    alarms: tuple[Alarm, ...]  # the operator's own

    @property
    def troubled(self) -> bool:
        return self.level in ("critical", "unknown", "warning")

    @property
    def other_alarms(self) -> list[ShownAlarm]:
        """The farm's own, but for those that a call already quotes."""
        quoted = " ".join(alarm.message.render() for alarm in self.alarms)
        return [each for each in (self.verdict.alarms if self.verdict else ()) if each.message not in quoted]


class Watch:
    def __init__(self, config: Watching, now: Now) -> None:
        self.snapshot = Snapshot()
        self.broker_problem: Message | None = None
        self._config, self._began, self._stepped_at = config, now.monotonic, now.monotonic
        self._heard_at: dict[str, float] = {}  # in this run

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        return tuple(call.alarm for call in self.snapshot.calls.values())

    def restore(self, saved: Snapshot) -> None:
        saved.farms = {name: each for name, each in saved.farms.items() if name in self._config.farms}
        saved.farms |= self.snapshot.farms
        saved.calls |= self.snapshot.calls
        if self._heard_at:
            saved.all_quiet, saved.deaf = self.snapshot.all_quiet, self.snapshot.deaf
        self.snapshot = saved

    def hear(self, farm: str, verdict: FarmVerdict, now: Now) -> None:
        known = before.unanswered if (before := self.snapshot.farms.get(farm)) else {}
        unanswered = {key: max(seconds, known.get(key, 0.0)) for key, seconds in verdict.unanswered.items()}
        self.snapshot.farms[farm] = Heard(verdict, now.wall, unanswered)
        self.snapshot.all_quiet, self._heard_at[farm] = 0.0, now.monotonic

    def step(self, now: Now, broker_problem: Message | None) -> list[Alarm]:
        """Call it about once a second. Returns the alarms that have begun, changed or ended."""
        seconds, self._stepped_at = min(now.monotonic - self._stepped_at, LONGEST_STEP_SECONDS), now.monotonic
        state, self.broker_problem = self.snapshot, broker_problem
        state.all_quiet += seconds
        is_deaf = broker_problem or (state.all_quiet > CURRENT_SECONDS and len(self._expected()) >= MANY_FARMS)
        state.deaf = state.deaf + seconds if is_deaf else 0.0
        for heard in () if is_deaf else state.farms.values():
            heard.quiet += seconds
            heard.unanswered = {key: so_far + seconds for key, so_far in heard.unanswered.items()}
        troubles = {_key(trouble.kind, trouble.farm): trouble for trouble in self._troubles(now)}
        ended = [state.calls.pop(key).alarm for key in state.calls.keys() - troubles.keys()]
        return [
            *(replace(alarm, active=False, ended=now.wall) for alarm in ended),
            *(alarm for key, trouble in troubles.items() if (alarm := self._hold(key, trouble, now))),
        ]

    def acknowledge(self, command: Acknowledge, now: Now) -> list[Alarm]:
        """This ends the calls to the operator. Nothing goes to the farm."""
        for call in self.snapshot.calls.values():
            if (alarm := call.alarm).id == command.id and alarm.ringing and command.calls in (None, alarm.calls):
                call.alarm = replace(alarm, acknowledged=True, acknowledged_by=command.sender, answered=now.wall)
                return [call.alarm]
        return []

    def cards(self, now: Now) -> list[Card]:
        """Worst first. Equals stay in the order of the configuration."""
        cards = (self._card(farm, now) for farm in self._config.farms)
        return sorted(
            cards,
            key=lambda card: (
                get_args(Level).index(card.level),
                not any(alarm.ringing for alarm in card.alarms),
                card.unanswered is None,
            ),
        )

    def _card(self, farm: str, now: Now) -> Card:
        if not (heard := self.snapshot.farms.get(farm)):
            return Card(farm, "unknown", say("Never heard"), None, None, None, ())
        kinds = (AlarmKind.UNANSWERED, AlarmKind.FARM_SILENT)
        alarms = tuple(call.alarm for kind in kinds if (call := self.snapshot.calls.get(_key(kind, farm))))
        verdict, unanswered = heard.verdict, max(heard.unanswered.values(), default=None)
        if self._is_current(farm, now):
            return Card(farm, verdict.level, verdict.headline, verdict, None, unanswered, alarms)
        age = self._age(heard, now)
        level: Level = "critical" if verdict.level == "critical" else "unknown"
        headline = say("Not heard for {time}", time=duration(age))
        is_early = max(now.monotonic - self._began, heard.quiet, self.snapshot.deaf) < CURRENT_SECONDS
        if is_early and farm not in self._heard_at and level == "unknown":
            level, headline = "waiting", say("Waiting to hear from it")
        return Card(farm, level, headline, verdict, age, unanswered, alarms)

    def _is_current(self, farm: str, now: Now) -> bool:
        """The monotonic clock stands still while a computer sleeps, and the wall clock can be set back."""
        by_wall = now.wall - self.snapshot.farms[farm].wall
        return max(now.monotonic - self._heard_at.get(farm, -inf), by_wall) < CURRENT_SECONDS

    def _age(self, heard: Heard, now: Now) -> float:
        return max(now.wall - heard.wall, heard.quiet)

    def _expected(self) -> list[str]:
        return [farm for farm in self.snapshot.farms if _key(AlarmKind.FARM_SILENT, farm) not in self.snapshot.calls]

    def _troubles(self, now: Now) -> Iterator[Trouble]:
        state, limit = self.snapshot, 60 * self._config.silent_minutes
        if min(state.all_quiet, state.deaf + CURRENT_SECONDS) >= limit:
            yield Trouble(AlarmKind.FLEET_SILENT, None, "critical", state.all_quiet, self._deafness())
        expected = set(self._expected())
        one_is_due = any(state.farms[farm].quiet >= limit for farm in expected)
        for farm, heard in state.farms.items():
            if heard.quiet >= limit - (TOGETHER_SECONDS if one_is_due or farm not in expected else 0):
                yield self._silence(farm, heard, now)
            overdue = {key for key, rung in heard.unanswered.items() if rung >= 60 * self._config.unanswered_minutes}
            if overdue:
                yield self._no_answer(farm, heard, frozenset(overdue), now)
            elif call := state.calls.get(_key(AlarmKind.UNANSWERED, farm)):
                yield from self._after_the_call(farm, heard, call, now)

    def _after_the_call(self, farm: str, heard: Heard, call: Call, now: Now) -> Iterator[Trouble]:
        """An answer at the farm stops the calls, but the call is over only when its alarms are no longer critical."""
        standing = [each for each in heard.verdict.alarms if each.id in call.about and each.severity == "critical"]
        if answered := [each for each in standing if each.id not in heard.unanswered]:
            what = _words(answered, heard.verdict)
            message = say("{farm} has answered, but the alarm still stands. {alarm}", farm=farm, alarm=what)
            yield Trouble(AlarmKind.UNANSWERED, farm, "critical", 0, message, is_answered=True)
        elif standing and call.alarm.acknowledged:
            yield self._no_answer(farm, heard, frozenset(), now)

    def _deafness(self) -> Message:
        time, farms = duration(self.snapshot.all_quiet), self.snapshot.farms
        if self.broker_problem:
            what = say("No farm has been heard for {time}: {problem}.", time=time, problem=self.broker_problem)
        else:
            what = say("No farm has been heard for {time}. Check the internet of the fleet's computer.", time=time)
        if names := listing([farm for farm, heard in farms.items() if heard.unanswered]):
            return sentences(what, say("A critical alarm was ringing at {farms}.", farms=names))
        return what

    def _silence(self, farm: str, heard: Heard, now: Now) -> Trouble:
        age = self._age(heard, now)
        message = say(
            "{farm} has been silent for {time}: its power, its internet or its gateway is down. Phone the farm. "
            "Its last word was: {verdict}.",
            farm=farm,
            time=duration(age),
            verdict=heard.verdict.in_words,
        )
        # A farm with every pond empty is often switched off for the season.
        return Trouble(
            AlarmKind.FARM_SILENT, farm, "warning" if heard.verdict.level == "empty" else "critical", age, message
        )

    def _no_answer(self, farm: str, heard: Heard, overdue: frozenset[str], now: Now) -> Trouble:
        seconds, verdict = max(heard.unanswered.values()), heard.verdict
        # The one that fell due last is the reason for this call.
        order = sorted(heard.unanswered, key=lambda key: (key not in overdue, heard.unanswered[key]))
        ringing = [alarm for key in order for alarm in verdict.alarms if alarm.id == key]
        what = _words(ringing, verdict) if ringing else verdict.in_words
        if self._is_current(farm, now):
            message = say(
                "Nobody at {farm} has answered for {time}. {alarm}", farm=farm, time=duration(seconds), alarm=what
            )
        else:
            age = duration(self._age(heard, now))
            message = say(
                "Nobody at {farm} had answered when it was last heard, {time} ago. {alarm}",
                farm=farm,
                time=age,
                alarm=what,
            )
        return Trouble(AlarmKind.UNANSWERED, farm, "critical", seconds, message, overdue, frozenset(heard.unanswered))

    def _hold(self, key: str, trouble: Trouble, now: Now) -> Alarm | None:
        """The alarm, if it has to ring."""
        if not (call := self.snapshot.calls.get(key)):
            identity, since = f"{crc32(repr((key, now)).encode()):08x}", now.wall - trouble.seconds
            alarm = Alarm(identity, trouble.farm, trouble.kind, trouble.severity, since, trouble.message)
            self.snapshot.calls[key] = Call(alarm, trouble.ringing, trouble.ringing)
            return alarm
        call.alarm, call.covers = replace(call.alarm, message=trouble.message), call.covers & trouble.ringing
        if trouble.is_answered and call.alarm.ringing:
            call.alarm = replace(call.alarm, acknowledged=True, acknowledged_by=trouble.farm, answered=now.wall)
            return call.alarm
        if trouble.overdue <= call.covers:
            return None
        call.covers, call.about = trouble.ringing, call.about | trouble.ringing
        call.alarm = replace(call.alarm, acknowledged=False, calls=call.alarm.calls + 1)
        return call.alarm


def _words(alarms: Sequence[ShownAlarm], verdict: FarmVerdict) -> Message:
    named = [say("{parts}", parts=alarm.message) for alarm in alarms[:IN_FULL]]
    if alarms[IN_FULL:]:
        rest = len(verdict.alarms) + verdict.more_alarms - IN_FULL
        named.append(say("Alarms that are not shown here: {count}.", count=str(rest)))
    return sentences(*named)


def _key(kind: AlarmKind, farm: str | None) -> str:
    return f"{kind}/{farm or ''}"
