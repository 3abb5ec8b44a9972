"""The fleet's page: the farm's page with other cards, and with the same logins, buttons and warnings."""

from collections.abc import Sequence
from typing import Any

from fleet.service import Fleet
from fleet.watch import Card
from gateway.core.formatting import duration, listing
from gateway.core.message import Message, say
from gateway.core.status import Level
from gateway.outputs.web.app import FROZEN_SECONDS, Pages
from gateway.outputs.web.logins import Session
from gateway.outputs.web.output import Page

REFRESH_SECONDS = 10
WORDS = {"lost_words": say("No connection to the fleet's computer"), "password_words": say("Password")}


class FleetPage(Page):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        super().__init__(fleet)

    def _app(self) -> Any:
        pages = FleetPages(self._fleet, self._logins, self._silence)
        pages.fleet = self._fleet
        return pages.app


class FleetPages(Pages):
    fleet: Fleet

    def _add_views(self) -> None:
        self.app.get("/")(self._farms)

    def _farms(self) -> bytes:
        session, status, cards, problems = (
            self._session(),
            self.fleet.status(),
            self.fleet.cards(),
            self.fleet.problems(),
        )
        if (stopped := self._silence()) > FROZEN_SECONDS:
            problems.insert(
                0, say("The fleet has done nothing for {time}, so nobody is called.", time=duration(stopped))
            )
        return self._page(
            "fleet",
            session,
            refresh_seconds=REFRESH_SECONDS,
            status=status,
            cards=cards,
            problems=problems,
            verdict=_verdict(cards),
        )

    def _page(self, template: str, session: Session | None = None, **view: Any) -> bytes:
        return super()._page(template, session, **WORDS, **view)


def _verdict(cards: Sequence[Card]) -> tuple[Level, Message, Message | None]:
    """The worst card sets the level."""
    levels = [card.level for card in cards]
    counts = [
        (levels.count("critical"), say("critical")),
        (levels.count("unknown"), say("not known")),
        (levels.count("warning"), say("need attention")),
        (levels.count("aerate"), say("need aerators")),
        (levels.count("waiting"), say("not sure yet")),
        (levels.count("safe"), say("look safe")),
        (levels.count("empty"), say("empty")),
    ]
    detail = listing([say("{what}: {answer}", what=words, answer=str(count)) for count, words in counts if count])
    headlines: dict[Level, Message] = {
        "critical": say("Act now"),
        "unknown": say("Not every farm is known"),
        "warning": say("Needs attention"),
    }
    if levels[0] in headlines:
        return levels[0], headlines[levels[0]], detail
    if any(card.age is not None for card in cards):
        return "waiting", say("Waiting to hear from the farms"), detail
    return levels[0], say("No farm reports trouble"), detail
