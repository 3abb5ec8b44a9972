"""The contract between the daemon and the parts that tell people things: MQTT, phones, the page."""

from typing import Protocol

from gateway.config.schema import Config
from gateway.core.actions import Action, Reply
from gateway.core.commands import Command
from gateway.core.events import Event, FarmTraits
from gateway.core.status import FarmStatus
from gateway.store.writer import Store
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock


class DaemonAccess(Protocol):
    """What an output may use, from any thread."""

    config: Config
    traits: FarmTraits
    clock: Clock
    store: Store
    link: MqttLink | None

    def status(self) -> FarmStatus: ...

    def emit(self, event: Event) -> None:
        """Queue an event for the control loop, without waiting."""

    def ask(self, command: Command) -> Reply:
        """Queue a command and wait for its answer. Never call this from the control loop."""


class Output(Protocol):
    """Built as `Output(daemon)`. Both `handle` and `tick` run on the control loop, so they must never wait."""

    def handle(self, action: Action) -> None: ...

    def tick(self) -> None:
        """Called about once a second."""

    def close(self) -> None: ...
