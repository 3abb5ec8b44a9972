"""Commands that arrive over MQTT. The controller decides which of them that route may give."""

import time

import msgspec

from gateway.core.commands import Command
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.protocol import DaemonAccess
from gateway.system.broker_link import MqttLink

MAX_PER_MINUTE = 120


class Commands:
    def __init__(self, daemon: DaemonAccess, link: MqttLink, payloads: Payloads) -> None:
        self._daemon, self._link, self._payloads = daemon, link, payloads
        self._minute = self._count = 0
        link.subscribe(f"{payloads.prefix}/command", self._receive)

    def _receive(self, _topic: str, payload: bytes, retained: bool) -> None:
        # The session is clean, so a retained message is the only old one that the broker can hand us.
        if retained or not payload or not self._within_rate():
            return
        try:
            command: Command = msgspec.json.decode(payload, type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._refuse(f"This is not a command: {error}.")
            return
        self._daemon.emit(msgspec.structs.replace(command, source="mqtt"))

    def _within_rate(self) -> bool:
        minute = int(time.monotonic() // 60)
        self._minute, self._count = minute, self._count + 1 if minute == self._minute else 1
        if self._count == MAX_PER_MINUTE + 1:
            self._refuse(f"More than {MAX_PER_MINUTE} commands in a minute: the rest are ignored.")
        return self._count <= MAX_PER_MINUTE

    def _refuse(self, reason: str) -> None:
        self._link.send(*self._payloads.answer(None, False, reason))
