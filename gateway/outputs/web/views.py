"""What each page is given to show."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from gateway.config.schema import Config
from gateway.core.commands import Record
from gateway.core.entries import READINGS, SETTINGS
from gateway.core.formatting import duration
from gateway.core.message import Message, say
from gateway.core.status import PROBE_LABELS, FarmStatus, PondStatus
from gateway.outputs.web import demand, forms, plots
from gateway.outputs.web.diary import Diary
from gateway.outputs.web.plots import DAY, ReadableHistory
from gateway.outputs.web.rendering import View, unanswered

MAX_CARDS = 3
POND_DIARY_DAYS, FARM_DIARY_DAYS = 7, 2
LATEST_ENTRIES = 8
LATEST_ROWS = 3000  # alarms, and commands, that a page which refreshes looks through


class Tile(NamedTuple):
    label: Message
    value: str | None
    unit: str
    notes: tuple[Message, ...]
    outside: bool = False


def farm(config: Config, status: FarmStatus) -> View:
    """The worst ponds have cards, and so has each of a small farm's. Those without trouble never change places."""
    by_name = {pond.name: pond for pond in status.ponds}
    troubled = [pond for pond in status.ponds if pond.troubled]
    calm = [by_name[pond.name] for pond in config.ponds if not by_name[pond.name].troubled]
    cards, calm = (troubled + calm, []) if len(status.ponds) <= MAX_CARDS else (troubled[:MAX_CARDS], calm)
    farm_alarms = [alarm for alarm in status.alarms if alarm.pond is None]
    waiting = unanswered(status.alarms)
    first_place = None if farm_alarms or not cards else cards[0].name
    one_button_does = [alarm.pond for alarm in waiting] == [first_place]  # and it is on the first screen
    worst_card_is_next = len(status.ponds) == 1 or (troubled and not farm_alarms)
    state_dir, zone = Path(config.farm.state_dir), config.farm.zone
    return {
        "worst": None if worst_card_is_next else by_name.get(status.worst_pond or ""),
        "waiting": [] if one_button_does else waiting,
        "farm_alarms": farm_alarms,
        "cards": cards,
        "troubled": troubled[MAX_CARDS:],
        "calm": calm,
        "sketches": {
            pond.name: plots.sketch(state_dir, zone, pond, status.time) for pond in cards if pond.level != "empty"
        },
    }


def pond(config: Config, status: FarmStatus, pond: PondStatus, days: int) -> View:
    now, zone = status.time, config.farm.zone
    with ReadableHistory(Path(config.farm.state_dir)) as history:
        latest = Diary(history, status, zone, pond.name, now - POND_DIARY_DAYS * DAY, now, LATEST_ROWS)
        records = latest.records()
        checks = [(when, record.do) for when, record in records if record.do is not None]
        return {
            "chart": plots.chart(history, zone, pond, now, days, checks),
            "days": days,
            "hours": plots.hours_ahead(pond, now),
            "aerated_hours": plots.hours_ahead(pond, now, aerated=True),
            "demand_plot": pond.demand and demand.plot(pond.demand, zone),
            "tiles": [*_water(pond, records, now), _feed(records, plots.midnight_before(now, zone))],
            "conditions": PROBE_LABELS,
            "entries": latest.entries()[:LATEST_ENTRIES],
            "unreadable": history.has_failed,
        }


def record(config: Config, status: FarmStatus, pond: PondStatus) -> View:
    """The next pond is that of the configuration, so that a round of feeding goes the same way each day."""
    stocked = {each.name for each in status.ponds if each.mode != "empty"}
    names = [each.name for each in config.ponds]
    now, zone = status.time, config.farm.zone
    with ReadableHistory(Path(config.farm.state_dir)) as history:
        latest = Diary(history, status, zone, pond.name, now - POND_DIARY_DAYS * DAY, now, LATEST_ROWS)
        return {
            "readings": READINGS,
            "next_pond": next((name for name in names[names.index(pond.name) + 1 :] if name in stocked), None),
            "today": datetime.fromtimestamp(now, zone).date(),
            "entries": latest.entries(only_records=True)[:LATEST_ENTRIES],
            "unreadable": history.has_failed,
        }


def settings(config: Config, pond: PondStatus) -> View:
    return {
        "fields": SETTINGS,
        "values": forms.settings_of(pond),
        "bounds": forms.bounds_of(pond),
        "has_manager": bool(config.web.manager_password),
    }


def diary(config: Config, status: FarmStatus, name: str | None, last_day: date | None) -> View:
    zone, span = config.farm.zone, timedelta(POND_DIARY_DAYS if name else FARM_DIARY_DAYS)
    today = datetime.fromtimestamp(status.time, zone).date()
    last_day = min(max(last_day or today, date(2000, 1, 1)), today)
    end = datetime.combine(last_day + timedelta(1), time(), zone)
    since, until = (end - span).timestamp(), end.timestamp() - 0.001
    with ReadableHistory(Path(config.farm.state_dir)) as history:
        return {
            "entries": Diary(history, status, zone, name, since, until).entries(),
            "unreadable": history.has_failed,
            "name": name,
            "since": since,
            "until": until,
            "today": today,
            "last_day": last_day,
            "earlier": last_day - span,
            "later": last_day + span if last_day < today else None,
        }


def _water(pond: PondStatus, records: Sequence[tuple[float, Record]], now: float) -> Iterator[Tile]:
    """A probe's value, or else the last one by hand."""
    limits, ahead = pond.limits, pond.forecast and pond.forecast.ammonia
    rising = say("up to {high} within 12 h", high=f"{max(ahead.q50):.2f}") if ahead else say("as nitrogen")
    setting = say("oxygen is corrected for {salinity}", salinity=f"{pond.salinity:g}")
    rows: tuple[tuple[str, Message, str, int, Message | tuple[float, float]], ...] = (
        ("temp", say("Temperature"), "°C", 1, (limits.temp_low, limits.temp_high)),
        ("ph", say("pH"), "", 1, (limits.ph_low, limits.ph_high)),
        ("nh3", say("Toxic NH₃"), "mg/L", 3, (0, limits.nh3_warn)),
        ("ammonia", say("Total ammonia"), "mg/L", 2, rising),
        ("salinity", say("Salinity"), "g/kg", 1, setting),
    )
    for key, label, unit, decimals, note in rows:
        value, notes, outside = pond.values.get(key), [], False
        by_hand = [(when, found) for when, record in records if (found := getattr(record, key, None)) is not None]
        if value is None and by_hand:
            when, value = by_hand[-1]
            notes.append(say("by hand, {time} ago", time=duration(now - when)))
        if value is None:
            yield from [Tile(label, None, unit, (say("no reading"),))] if isinstance(note, tuple) else []
            continue
        if isinstance(note, tuple):
            low, high = note
            outside = not low <= value <= high
            note = say("limits {low}–{high}", low=f"{low:g}", high=f"{high:g}")
        yield Tile(label, f"{value:.{decimals}f}", unit, (note, *notes), outside)


def _feed(records: Sequence[tuple[float, Record]], midnight: float) -> Tile:
    given = [record.feed_kg for when, record in records if record.feed_kg is not None and when >= midnight]
    return Tile(say("Feed today"), f"{sum(given):g}" if given else None, "kg", () if given else (say("none entered"),))
