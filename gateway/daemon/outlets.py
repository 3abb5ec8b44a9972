"""The outlets of a normal gateway. Each is imported only if it is used, and only after polling has begun."""

from collections.abc import Callable

from gateway.outlet import Guard, Outlet

OutletMaker = Callable[[Guard], Outlet | None]


def alerts(guard: Guard) -> Outlet | None:
    if not (guard.config.contacts or guard.config.alerts.heartbeat_url):
        return None
    from gateway.publish.alerts import Alerts

    return Alerts(guard)


def home_assistant(guard: Guard) -> Outlet | None:
    if not (guard.config.mqtt and guard.config.mqtt.home_assistant):
        return None
    from gateway.publish.home_assistant import HomeAssistant

    return HomeAssistant(guard)


def page(guard: Guard) -> Outlet | None:
    if not guard.config.web.enabled:
        return None
    from gateway.web.server import Page

    return Page(guard)


OUTLETS: tuple[OutletMaker, ...] = (alerts, home_assistant, page)
