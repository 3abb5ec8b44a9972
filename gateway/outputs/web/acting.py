"""Gives a form's commands to the controller, once however often the form arrives."""

import threading
from collections.abc import Hashable, Sequence

from gateway.core.commands import Acknowledge, Command
from gateway.core.errors import PondcastError
from gateway.core.formatting import listing
from gateway.core.message import Message, say, sentences
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.web.access import RefusedError

REMEMBERED = 50


class Acting:
    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self._done: dict[Hashable, Message] = {}
        self._lock = threading.Lock()

    def do(self, commands: Sequence[Command], attempt: Hashable | None) -> Message:
        """A reload sends the same `attempt` again, and so does a second try after an answer was lost."""
        with self._lock:
            if attempt in self._done:
                return sentences(say("This had already been done."), self._done[attempt])
            try:
                answer = self._acknowledge(commands) if isinstance(commands[0], Acknowledge) else self._one(commands[0])
            except PondcastError:
                raise RefusedError(503, say("The gateway is not answering. Go and check the ponds.")) from None
            if attempt:
                self._done = dict([*self._done.items(), (attempt, answer)][-REMEMBERED:])
            return answer

    def _one(self, command: Command) -> Message:
        reply = self._daemon.ask(command)
        answer = reply.message
        if "pond" not in answer.values:
            answer = say("{what}: {answer}", what=command.pond or self._daemon.config.farm.name, answer=answer)
        if not reply.accepted:
            raise RefusedError(409, answer)
        return answer

    def _acknowledge(self, commands: Sequence[Command]) -> Message:
        listed = {alarm.id: alarm for alarm in self._daemon.status().alarms}
        shown = [(each, listed[each.id]) for each in commands if isinstance(each, Acknowledge) and each.id in listed]
        if not shown:
            raise RefusedError(409, say("That alarm is already over."))
        for command, alarm in shown:
            # The controller would accept any count for one that is over, though it may have turned critical unseen.
            if not alarm.acknowledged and (alarm.active or alarm.calls == command.calls):
                self._daemon.ask(command)
        asked, left = {alarm.id for _, alarm in shown}, self._daemon.status().alarms
        worse = [alarm for alarm in left if alarm.id in asked and not alarm.acknowledged]
        farm = self._daemon.config.farm.name
        if names := listing([say("{title} ({ponds})", title=each.label, ponds=each.pond or farm) for each in worse]):
            raise RefusedError(409, say("Not acknowledged, because it is new or has become worse: {what}.", what=names))
        if any(alarm.wakes_someone for alarm in left):
            return say("Acknowledged. Another critical alarm is still calling.")
        return say("Acknowledged. The calls stop; the aerators carry on.")
