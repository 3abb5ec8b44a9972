"""The one driver of `step` without wires. Replays, reports, studies, trials and tests all use it."""

from collections.abc import Iterable, Iterator
from math import inf

from gateway.config.schema import Config
from gateway.control.step import start, step
from gateway.core.actions import Action, Switch
from gateway.core.events import Event, FarmTraits, RelayReport
from gateway.core.time import Now


class Rehearsal:
    """Its relays do as they are told, at once, unless a subclass gives `answer` another behaviour."""

    def __init__(self, config: Config, traits: FarmTraits, now: Now, review_seconds: float | None = None) -> None:
        """Without real relays no lease needs renewing, so the farm may be reviewed as seldom as it is read."""
        self.state = start(config, traits, now)
        self.state.review_seconds = max(self.state.review_seconds, review_seconds or 0)
        self.running = {(pond.name, aerator.name): False for pond in config.ponds for aerator in pond.aerators}
        self.waiting: list[Event] = [RelayReport(*aerator, False, True) for aerator in self.running]

    def send(self, events: Iterable[Event], now: Now) -> list[Action]:
        """Step, and step again for as long as relays answer."""
        done: list[Action] = []
        events, self.waiting = [*self.waiting, *events], []
        while True:
            self.state, actions = step(self.state, events, now)
            done += actions
            events = [report for each in actions if isinstance(each, Switch) and (report := self.answer(each))]
            if not events:
                return done

    def advance(self, events: Iterable[Event], now: Now) -> Iterator[tuple[Now, list[Action]]]:
        """Take each step that falls due before `now`, and then the events."""
        while -inf < (due := self.state.wake_at) < now.monotonic:
            then = Now(due, now.wall_at(due))
            yield then, self.send((), then)
        yield now, self.send(events, now)

    def answer(self, switch: Switch) -> RelayReport | None:
        """What the relay says at once. The answer to a renewal waits for the next step, which saves one."""
        aerator, on = (switch.pond, switch.aerator), switch.on
        report = RelayReport(switch.pond, switch.aerator, on, True)
        if self.running[aerator] == on:
            self.waiting.append(report)
            return None
        self.running[aerator] = on
        return report
