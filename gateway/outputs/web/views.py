"""What each page is given to show."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode
from zlib import crc32

import bottle

from gateway.config.schema import Config
from gateway.core import formatting
from gateway.core.actions import Reply
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Override, SetMode, Shelve
from gateway.core.formatting import duration
from gateway.core.message import Message, say
from gateway.core.status import PROBE_LABELS, FarmStatus, PondStatus
from gateway.locale.languages import translator
from gateway.outputs.web import chart, plots
from gateway.store.history import History

HERE = Path(__file__).parent
SCRIPT = (HERE / "static" / "page.js").read_text(encoding="utf-8")
MAX_SKETCHES = 24
DIARY_ENTRIES = 12
SEVERITIES = {"critical": say("Critical alarm"), "warning": say("Warning"), "notice": say("Notice")}
SOURCES = {"cli": say("command line"), "web": say("page"), "mqtt": say("MQTT"), "phone": say("phone")}

View = dict[str, Any]


class Tile(NamedTuple):
    label: Message
    value: str | None
    unit: str
    note: Message
    outside: bool = False


class Entry(NamedTuple):
    time: float
    text: Message


def render(name: str, config: Config, language: str, view: View) -> str:
    """Templates escape every value. `_` translates a literal, `t` a message."""
    translate = translator(language)
    months = translate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec").split()

    def date(time: float) -> str:
        moment = datetime.fromtimestamp(time, config.farm.zone)
        return translate("{day} {month}").format(day=moment.day, month=months[moment.month - 1])

    html: str = _template(name).render(
        _=lambda text, **values: Message(text, values).render(translate),
        t=lambda message: message.render(translate).replace(" mg/L", "\N{NO-BREAK SPACE}mg/L"),
        config=config,
        language=language,
        clock=partial(formatting.clock, config.farm.zone),
        rough_clock=partial(formatting.rough_clock, config.farm.zone),
        date=date,
        mg=formatting.mg,
        duration=duration,
        severities=SEVERITIES,
        unanswered=unanswered,
        asset=asset,
        script=SCRIPT,
        anchor=lambda kind, name: f"{kind}-{crc32(name.encode()):08x}",
        pond_link=lambda name, path="pond": f"{path}?{urlencode({'name': name})}",
        box=f"0 0 {chart.WIDTH} {chart.HEIGHT}",
        **view,
    )
    return html


def farm(config: Config, status: FarmStatus) -> View:
    with plots.ReadableHistory(Path(config.farm.state_dir)) as history:
        sketched = (pond for pond in status.ponds[:MAX_SKETCHES] if pond.level != "empty")
        return {"sketches": {pond.name: plots.sketch(config, history, pond, status.time) for pond in sketched}}


def pond(config: Config, status: FarmStatus, name: str, days: int) -> View:
    pond = next(pond for pond in status.ponds if pond.name == name)
    with plots.ReadableHistory(Path(config.farm.state_dir)) as history:
        return {
            "pond": pond,
            "elsewhere": any(a.wakes_someone and a not in pond.alarms for a in status.alarms),
            "days": days,
            "chart": plots.chart(config, history, pond, status.time, days),
            "hours": plots.hours_ahead(pond, status.time),
            "tiles": list(_tiles(pond)),
            "conditions": PROBE_LABELS,
            "diary": _diary(history, name),
        }


def unanswered(alarms: Iterable[Alarm]) -> list[str]:
    """A button names alarms by id, so that one raised after the page was drawn is not acknowledged unseen."""
    return [a.id for a in alarms if a.severity != "notice" and not a.acknowledged and a.shelved_until is None]


@cache
def asset(name: str) -> str:
    """The address changes with the content, so browsers may keep it for good."""
    return f"static/{name}?{crc32((HERE / 'static' / name).read_bytes()):08x}"


@cache
def _template(name: str) -> Any:
    return bottle.SimpleTemplate(name=name, lookup=[str(HERE / "templates")])


def _tiles(pond: PondStatus) -> Iterator[Tile]:
    limits, values = pond.limits, pond.values
    for key, label, unit, decimals, low, high in (
        ("temp", say("Temperature"), "°C", 1, limits.temp_low, limits.temp_high),
        ("ph", say("pH"), "", 1, limits.ph_low, limits.ph_high),
        ("nh3", say("Toxic NH₃"), "mg/L", 3, None, limits.nh3_warn),
    ):
        if key not in values:
            yield Tile(label, None, unit, say("no reading"))
            continue
        note = say("limit {high}", high=f"{high:g}")
        if low is not None:
            note = say("limits {low}–{high}", low=f"{low:g}", high=f"{high:g}")
        yield Tile(label, f"{values[key]:.{decimals}f}", unit, note, not (low or 0) <= values[key] <= high)
    if "ammonia" in values:
        ahead = pond.forecast and pond.forecast.ammonia
        note = say("up to {high} within 12 h", high=f"{max(ahead.q50):.2f}") if ahead else say("as nitrogen")
        yield Tile(say("Total ammonia"), f"{values['ammonia']:.2f}", "mg/L", note)


def _diary(history: History, pond: str) -> list[Entry]:
    alarms = history.alarms(pond, 4 * DIARY_ENTRIES)
    entries = [Entry(alarm.since, _alarm_entry(alarm)) for _, alarm in alarms if alarm.severity != "notice"]
    titles = {alarm.id: alarm.label for _, alarm in alarms}
    for time, reply in history.commands(20 * DIARY_ENTRIES):
        command = reply.command
        if isinstance(command, Acknowledge) and command.id:
            what = say("Acknowledged: {what}.", what=titles[command.id]) if command.id in titles else None
        else:
            what = _command_entry(reply) if command.pond in (pond, None) else None
        if what:
            who = SOURCES[command.source]
            who = say("{first}, {next}", first=command.by, next=who) if command.by else who
            entries.append(Entry(time, say("{what} ({who})", what=what, who=who)))
    return sorted(entries, key=lambda entry: -entry.time)[:DIARY_ENTRIES]


def _alarm_entry(alarm: Alarm) -> Message:
    what = say("{label}: {names}.", label=SEVERITIES[alarm.severity], names=alarm.label)
    return what if alarm.active else say("{what} It is over.", what=what)


def _command_entry(reply: Reply) -> Message:
    command, answer = reply.command, reply.message
    if not reply.accepted:
        return say("Refused: {answer}", answer=answer)
    if isinstance(command, Override):
        return say("{what}: {answer}", what=command.aerator or say("Aerators"), answer=answer)
    if isinstance(command, SetMode) and command.mode == "cleaning":
        return say("Probe cleaning began.")
    if isinstance(command, Shelve):
        return say("{what}: {answer}", what=AlarmKind[command.kind.upper()].rule.label, answer=answer)
    return answer
