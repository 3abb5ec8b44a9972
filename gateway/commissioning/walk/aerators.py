"""Does this aerator turn when it is told to, and stop when it is told to? Every switch goes through the controller,
and ends by itself within minutes.
"""

from typing import Literal

from gateway.commissioning.access import Gateway
from gateway.commissioning.dialogue import pick, tell, warn, yes
from gateway.commissioning.walk.steps import NotTriedError, Proof, watch
from gateway.config.devices import Aerator
from gateway.control.aeration.aerators import ANSWER_SECONDS
from gateway.control.aeration.switching import EMERGENCY_REST_SECONDS
from gateway.core.commands import Override
from gateway.core.status import AeratorCondition, AeratorStatus, FarmStatus
from gateway.store.installer_record import Subject

MINUTES = {"on": 10, "off": 5}
SWITCH_SECONDS = EMERGENCY_REST_SECONDS + 90  # it may have to rest first, and wait for its turn
ROUNDING_SECONDS = 10  # of an override's end, in the status
NONE = "none"


def prove_aerator(gateway: Gateway, subject: Subject) -> Proof:
    trial = Trial(gateway, subject)
    trial.refuse_if_unsafe()
    warn(
        "This starts and stops the aerator. If it is wired wrongly, ANY aerator of the farm may start, at either step."
    )
    if not yes("Is everybody out of the water, and clear of all aerators?"):
        raise NotTriedError("Skipped.")
    before = trial.refuse_if_unsafe()
    try:
        turns_when_on = trial.turns("on")
        is_seen = not turns_when_on or trial.is_seen_turning()
        trial.refuse_if_unsafe()
        turns_when_off = trial.turns("off")
    finally:
        trial.leave_as(before)
    if turns_when_on and not turns_when_off:
        unseen = "it turns and stops, but its meter or feedback does not show it: check `metered` and `feedback`"
        return Proof(True, "it turned when switched on, and stopped") if is_seen else Proof(False, unseen)
    if turns_when_off and not turns_when_on:
        warn("It stands still whenever the pond needs it. Run it with its Hand switch until this is put right.")
        fix = f"set normally_closed = {str(not trial.config.normally_closed).lower()}, and reload"
        return Proof(False, f"its wiring is inverted: {fix}")
    return trial.swap() or Proof(False, _STUCK[turns_when_on])


_STUCK = {
    True: "it does not stop: see that its switch is on Auto, and that its contactor is not stuck",
    False: "it does not turn: check its breaker, its overload and its Hand-Off-Auto switch",
}


class Trial:
    def __init__(self, gateway: Gateway, subject: Subject) -> None:
        assert subject.pond and isinstance(subject.device, Aerator)
        self._gateway, self._pond, self.config = gateway, subject.pond, subject.device
        self._mine: tuple[str | None, float] = None, 0  # the override that this test gave, and its end

    def refuse_if_unsafe(self) -> AeratorStatus:
        pond, aerator = self._gateway.pond(self._pond), self._now(self._gateway.status())
        if pond.mode == "empty":
            raise NotTriedError("The pond is empty, and an aerator must not run dry.")
        if aerator.override == "off" or aerator.condition is AeratorCondition.UNDER_REPAIR:
            raise NotTriedError("Somebody has switched it off, and may be working on it. It is left alone.")
        if pond.values.get("do", 0) <= pond.limits.do_warn:
            raise NotTriedError("The pond's oxygen is low or unknown, so no aerator is stopped now.")
        return aerator

    def turns(self, state: Literal["on", "off"]) -> bool:
        on = state == "on"
        reply = self._gateway.tell(self._override(state, MINUTES[state]))
        asked = self._now(self._gateway.status())
        # A refused "on" still stands: the controller only doubts that the aerator turns, which is the question here.
        if not (reply.accepted or (on and asked.override == "on")):
            raise NotTriedError(reply.message.render())
        self._mine = state, asked.override_until or 0
        tell(f"Switching it {state}.")
        if not watch(self._gateway, SWITCH_SECONDS, lambda status: self._now(status).confirmed is on):
            raise NotTriedError(f"Its relay did not switch {state}: see `pondcast check`.")
        question = "Is it turning? If it has a start delay, wait for that." if on else "Has it stopped?"
        turns = yes(question) == on
        if not self._is_mine(after := self._now(self._gateway.status())) or after.confirmed is not on:
            raise NotTriedError("Before your answer came, the test ran out, or somebody or the pond took over.")
        return turns

    def is_seen_turning(self) -> bool:
        """False if the gateway would take it for failed."""
        sensor = self.config.feedback and self.config.feedback.every_seconds
        seconds = ANSWER_SECONDS + 2 * (sensor or self._gateway.config.farm.poll_seconds)
        return watch(self._gateway, seconds, lambda status: bool(self._now(status).runs))

    def leave_as(self, before: AeratorStatus) -> None:
        """A run that staff had asked for goes on. So does what somebody else has asked for meanwhile."""
        status = self._gateway.status()
        if not self._is_mine(self._now(status)):
            return
        left = ((before.override_until or 0) - status.time) / 60
        self._gateway.tell(self._override("on", min(left, 12 * 60)) if left > 0 else self._override("auto", 1))

    def swap(self) -> Proof | None:
        ponds = self._gateway.config.ponds
        others = {
            f"{pond.name}/{each.name}": (pond.name, each.name)
            for pond in ponds
            for each in pond.aerators
            if each is not self.config
        }
        if not others:
            return None
        other = pick(
            f"Did another one start or stop in its place? Name it like {next(iter(others))}, or type {NONE}",
            [*others, NONE],
        )
        found = f"its relay switches {other}: swap the two in the configuration, and reload"
        return None if other == NONE else Proof(False, found, others[other])

    def _is_mine(self, aerator: AeratorStatus) -> bool:
        state, until = self._mine
        return aerator.override == state and abs((aerator.override_until or 0) - until) <= ROUNDING_SECONDS

    def _override(self, state: Literal["on", "off", "auto"], minutes: float) -> Override:
        return Override(pond=self._pond, aerator=self.config.name, state=state, minutes=minutes)

    def _now(self, status: FarmStatus) -> AeratorStatus:
        place = self._pond, self.config.name
        for aerator in (each for pond in status.ponds for each in pond.aerators if (each.pond, each.name) == place):
            return aerator
        raise NotTriedError("The daemon no longer has this aerator.")
