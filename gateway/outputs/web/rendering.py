"""From a template and its values to HTML, in one language and on one clock."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from zlib import crc32

import bottle

from gateway.core import formatting
from gateway.core.alarms import Alarm
from gateway.core.message import Message, counted
from gateway.locale.languages import Language
from gateway.outputs.labels import MODEL_TRANSLATED, SEVERITIES, who
from gateway.outputs.web import chart
from gateway.outputs.web.access import has_role

HERE = Path(__file__).parent
SCRIPT = "".join((HERE / "static" / name).read_text(encoding="utf-8") for name in ("page.js", "chart.js"))

View = dict[str, Any]
# Without a `session` no template draws a button, and without `refresh_seconds` the page does not refresh.
DEFAULTS: View = {"session": None, "refresh_seconds": None, "frozen_for": None, "other_languages": (), "notice": None}


def render(name: str, zone: tzinfo, language: Language, view: View) -> str:
    """Templates escape every value. `_` translates a literal, `t` a message."""

    def date(time: float) -> str:
        return text(formatting.day_and_month(datetime.fromtimestamp(time, zone)))

    def text(message: Message) -> str:
        return message.render(language).replace(" mg/L", "\N{NO-BREAK SPACE}mg/L")

    helpers = {
        "_": lambda phrase, **values: text(Message(phrase, values)),
        "t": text,
        "counted": counted,
        "MODEL_TRANSLATED": MODEL_TRANSLATED,
        "language": language,
        "zone": zone,
        "clock": partial(formatting.clock, zone),
        "rough_clock": partial(formatting.rough_clock, zone),
        "date": date,
        "mg": formatting.mg,
        "duration": formatting.duration,
        "severities": SEVERITIES,
        "who": who,
        "unanswered": unanswered,
        "as_shown": lambda alarms: [("alarm", f"{each.id}:{each.calls}:{each.lowest_do}") for each in alarms],
        "may": partial(has_role, view.get("session")),
        "asset": asset,
        "script": SCRIPT,
        "anchor": lambda kind, *names: f"{kind}-{crc32(repr(names).encode()):08x}",
        "link": link,
        "box": f"0 0 {chart.WIDTH} {chart.HEIGHT}",
    }
    html: str = _template(name).render(DEFAULTS | helpers | view)
    return html


def link(path: str, **query: object) -> str:
    """Addresses are relative, so that the page also works behind a proxy."""
    given = urlencode({key: value for key, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


def unanswered(alarms: Iterable[Alarm]) -> list[Alarm]:
    return [a for a in alarms if a.severity != "notice" and not a.acknowledged and not (a.active and a.shelved_until)]


@cache
def asset(name: str) -> str:
    """The address changes with the content, so browsers may keep it for good."""
    return f"static/{name}?{crc32((HERE / 'static' / name).read_bytes() + SCRIPT.encode()):08x}"


@cache
def _template(name: str) -> Any:
    return bottle.SimpleTemplate(name=name, lookup=[str(HERE / "templates")])
