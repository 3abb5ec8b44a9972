"""The outputs of a normal gateway. Each is imported only if it is used, and only after polling has begun."""

from collections.abc import Callable

from gateway.outputs.protocol import DaemonAccess, Output
from gateway.outputs.report.recorder import SetupRecorder

OutputMaker = Callable[[DaemonAccess], Output | None]


def mqtt(daemon: DaemonAccess) -> Output | None:
    if not daemon.link:
        return None
    from gateway.outputs.mqtt.output import Mqtt

    return Mqtt(daemon, daemon.link)


def phones(daemon: DaemonAccess) -> Output | None:
    if not (daemon.config.contacts or daemon.config.alerts.heartbeat_url):
        return None
    from gateway.outputs.phones.output import Phones

    return Phones(daemon)


def home_assistant(daemon: DaemonAccess) -> Output | None:
    """Built even when it is switched off, since it then has devices to remove."""
    if not daemon.link:
        return None
    from gateway.outputs.home_assistant.output import HomeAssistant

    return HomeAssistant(daemon, daemon.link)


def fleet(daemon: DaemonAccess) -> Output | None:
    if not daemon.config.fleet:
        return None
    from gateway.outputs.fleet import FleetOutput

    return FleetOutput(daemon, daemon.config.fleet)


def page(daemon: DaemonAccess) -> Output | None:
    """Built even when it is switched off, since a changed password must still end its logins."""
    from gateway.outputs.web.output import Page

    return Page(daemon)


OUTPUTS: tuple[OutputMaker, ...] = (mqtt, phones, home_assistant, fleet, page, SetupRecorder)
