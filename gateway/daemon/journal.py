"""What goes to the log: changes, and never a line per reading."""

import logging

from gateway.core.actions import Reply
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus

log = logging.getLogger(__name__)


def note(action: Alarm | AeratorStatus | Forecast | Reply) -> None:
    match action:
        case Alarm(active=False):
            log.info("Over: %s at %s", action.kind, action.pond or "the farm")
        case Alarm(ringing=True):
            level = logging.INFO if action.severity == "notice" else logging.WARNING
            log.log(level, "%s: %s", action.severity.capitalize(), action.message.render())
        case AeratorStatus(condition=condition) if condition and (action.fault or action.confirmed == action.wanted):
            log.info("%s/%s: %s. %s", action.pond, action.name, condition.label.render(), action.reason.render())
        case Reply():
            log.info("%r: %r", action.command, action.message.render())
