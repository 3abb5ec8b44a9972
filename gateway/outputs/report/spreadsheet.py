"""The report as one table with a row for each pond and day, which a spreadsheet can sum, filter and sort."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from gateway.core.commands import Record
from gateway.core.formatting import clock
from gateway.core.message import Message, Translate, say
from gateway.outputs.labels import SEVERITIES, who
from gateway.outputs.report import spans, wording
from gateway.outputs.report.diary import Incident
from gateway.outputs.report.energy import Amount
from gateway.outputs.report.export import hours_field, value_field
from gateway.outputs.report.figures import Day, Figures, PondFigures, Work
from gateway.outputs.report.period import date_at
from gateway.outputs.report.water import LIMITS
from gateway.outputs.report.wording import UNKNOWN, UNSEEN_SECONDS, Text
from gateway.system.log_format import text_field

QUANTITIES = {
    "do": (say("Lowest oxygen, mg/L"), say("Mean oxygen, mg/L"), say("Highest oxygen, mg/L")),
    "temp": (say("Lowest temperature, °C"), say("Mean temperature, °C"), say("Highest temperature, °C")),
    "ph": (say("Lowest pH"), say("Mean pH"), say("Highest pH")),
    "ammonia": (say("Lowest total ammonia, mg/L"), say("Mean total ammonia, mg/L"), say("Highest total ammonia, mg/L")),
}
# Where the separator is a semicolon, a spreadsheet begins a new cell at each, even between the quotes.
FORMULA_AFTER_SEMICOLON = re.compile(r"(?<=;)(?=[\s\"]*[-=+@＝＋－＠])")


class Spreadsheet:
    """Its cells are finished fields: numbers stand bare, and all text has gone through `_text`."""

    def __init__(self, figures: Figures, translate: Translate) -> None:
        self._figures, self._translate = figures, translate
        used = {use.rate for pond in figures.ponds for use in pond.uses}
        self._rates = [rate for rate in figures.rates if rate in used] if len(used) > 1 else []

    def content(self) -> str:
        """Without the mark at its start, Excel garbles all that is not English."""
        header = [self._text(label) for label in self._header()]
        rows = [header, *(self._day(pond, day) for pond in self._figures.ponds for day in pond.days)]
        for day, sentences in self._farm_days().items():
            rows.append([str(day), *[""] * (len(header) - 2), self._text(*sentences)])
        return "\N{BYTE ORDER MARK}" + "".join(",".join(row) + "\r\n" for row in rows)

    def _header(self) -> Iterator[Message]:
        cost = wording.cost_label(self._figures)
        yield from (say("Date"), say("Pond"), *(label for labels in QUANTITIES.values() for label in labels))
        yield from (say("Hours measured"), say("Gaps, hours"), say("Hours empty"))
        yield from (say("{condition}, hours", condition=wording.LIMIT_LABELS[key]) for key in LIMITS)
        yield from (say("Feed, kg"), say("Checks by hand"), say("Cleanings"), say("Alarms"))
        yield from (say("Aerator hours"), say("Hours in an unknown state"), say("kWh"), cost)
        for rate in self._rates:
            yield from (say("{figure} ({band})", figure=figure, band=rate.label) for figure in (say("kWh"), cost))
        yield say("What happened")

    def _day(self, pond: PondFigures, day: Day) -> list[str]:
        water, unknown = day.water, self._text(UNKNOWN)
        row = [str(day.date), self._text(pond.name)]
        for name in QUANTITIES:
            row += map(value_field, water.ranges.get(name, (None,) * 3)[:3])
        if water.measured is None:
            row += [unknown] * 3
        else:
            row += map(hours_field, (spans.seconds(water.measured), spans.seconds(day.gaps or ()), day.idle))
        row += (hours_field(water.beyond.get(key)) for key in LIMITS)
        row += self._work(day.work)
        remarks = [wording.SUMMARISED] if water.measured is None else []
        remarks += [] if day.work.is_whole else [say("Alarms, records and aerator hours are missing for some hours.")]
        return [*row, self._text(*remarks, *self._events(day.work))]

    def _work(self, work: Work) -> Iterator[str]:
        def count(value: float | None) -> str:
            """Where a part of the day is missing, none recorded does not mean none."""
            return value_field(value) if value or work.is_whole else self._text(UNKNOWN)

        yield from map(count, (work.feed_kg, work.checks, work.cleanings, len(work.incidents)))
        if not work.has_aerators:
            yield from [count(None)] * (4 + 2 * len(self._rates))
            return
        is_known = bool(work.uses) or work.unseen < UNSEEN_SECONDS
        yield self._amount(Amount(self._figures.energy(work.uses).hours, is_known))
        yield hours_field(work.unseen)
        for uses in (work.uses, *([use for use in work.uses if use.rate is rate] for rate in self._rates)):
            _, kwh, cost = self._figures.energy(uses)
            yield from (self._amount(Amount(part.known, part.is_whole and is_known)) for part in (kwh, cost))

    def _events(self, work: Work) -> list[Text]:
        events = [(each.alarm.since, self._alarm(each)) for each in work.incidents]
        for entry in work.entries:
            time, command, probe_do, _ = entry
            sentences = list(wording.measured(command, probe_do)) if isinstance(command, Record) else []
            if sentences := sentences + list(wording.done(entry)):
                events.append((time, [say("This was entered by: {who}.", who=who(entry.sender)), *sentences]))
        return self._in_order(events)

    def _farm_days(self) -> dict[date, list[Text]]:
        figures, days = self._figures, dict[date, list[tuple[float, list[Message]]]]()
        events = [(each.alarm.since, self._alarm(each)) for each in figures.incidents]
        for start, end in figures.outages:
            until = wording.moment(end, figures.zone)
            events.append((start, [say("The gateway was off until {time}.", time=until)]))
        for event in sorted(events, key=lambda event: event[0]):
            if event[0] >= figures.frame[0]:
                days.setdefault(date_at(event[0], figures.zone), []).append(event)
        return {day: self._in_order(own) for day, own in days.items()}

    def _in_order(self, events: Iterable[tuple[float, list[Message]]]) -> list[Text]:
        ordered = sorted(events, key=lambda event: event[0])
        parts: list[Text] = []
        for time, sentences in ordered:
            parts += [f"[{clock(self._figures.zone, time)}]", *sentences]
        return parts

    @staticmethod
    def _alarm(incident: Incident) -> list[Message]:
        alarm = incident.alarm
        title = say("{label}: {names}.", label=SEVERITIES[alarm.worst or alarm.severity], names=alarm.label)
        return [title, wording.length(incident), wording.answer(incident)]

    def _amount(self, value: Amount) -> str:
        return value_field(value.known) if value.is_whole else self._text(wording.amount(value, 3))

    def _text(self, *parts: Text) -> str:
        text = " ".join(part if isinstance(part, str) else part.render(self._translate) for part in parts)
        return text_field(FORMULA_AFTER_SEMICOLON.sub("'", " ".join(text.splitlines())))
