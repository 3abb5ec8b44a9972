"""What goes to the log: changes, and never a line per reading."""

import logging

from gateway.core.actions import Reply
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus, Alarm

log = logging.getLogger(__name__)


def note(news: Alarm | AeratorStatus | Forecast | Reply) -> None:
    match news:
        case Alarm(active=False):
            log.info("Over: %s at %s", news.kind, news.pond or "the farm")
        case Alarm(ringing=True):
            level = logging.INFO if news.severity == "notice" else logging.WARNING
            log.log(level, "%s: %s", news.severity.capitalize(), news.message.render())
        case AeratorStatus() if news.confirmed == news.wanted:
            log.info("%s/%s is %s: %s", news.pond, news.name, "on" if news.wanted else "off", news.reason.render())
        case Reply():
            log.info("%r: %r", news.command, news.message.render())
