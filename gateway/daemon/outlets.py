"""The outlets of a normal gateway. Each is imported only if it is used, and only after polling has begun."""

from collections.abc import Callable

from gateway.outputs.protocol import Guard, Outlet

OutletMaker = Callable[[Guard], Outlet | None]


def alerts(guard: Guard) -> Outlet | None:
    if not (guard.config.contacts or guard.config.alerts.heartbeat_url):
        return None
    from gateway.outputs.phones.output import Alerts

    return Alerts(guard)


def home_assistant(guard: Guard) -> Outlet | None:
    if not (guard.config.mqtt and guard.config.mqtt.home_assistant):
        return None
    from gateway.outputs.home_assistant.output import HomeAssistant

    return HomeAssistant(guard)


def page(guard: Guard) -> Outlet | None:
    if not guard.config.web.enabled:
        return None
    from gateway.outputs.web.output import Page

    return Page(guard)


OUTLETS: tuple[OutletMaker, ...] = (alerts, home_assistant, page)
