"""Everything that a report states. `document.py` and `spreadsheet.py` only put it into words."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from gateway.core.commands import Record
from gateway.core.errors import InputError
from gateway.outputs.report import spans, water
from gateway.outputs.report.diary import Diary, Entry, Incident, cleanings
from gateway.outputs.report.energy import Energy, Meter, Rate, Use, energy_of
from gateway.outputs.report.period import Period, date_at, day_span
from gateway.outputs.report.source import FarmFacts, Source, Stretch, chosen_ponds
from gateway.outputs.report.water import Water
from gateway.store.ledger import Span

SLACK_SECONDS = 60  # a ledger that lacks less than this is whole


class NothingToReportError(InputError):
    pass


class Work(NamedTuple):
    """What the ledger holds for one pond and day."""

    is_whole: bool  # the ledger covers all of the day
    entries: list[Entry]
    incidents: list[Incident]  # that began on it
    has_aerators: bool
    uses: list[Use]
    unseen: float  # aerator seconds of which nothing is known
    cleanings: int

    @property
    def records(self) -> list[Record]:
        return [entry.command for entry in self.entries if isinstance(entry.command, Record)]

    @property
    def feed_kg(self) -> float | None:
        """None where nobody entered any, which does not say that none was given."""
        amounts = [record.feed_kg for record in self.records if record.feed_kg is not None]
        return sum(amounts) if amounts else None

    @property
    def checks(self) -> int:
        return sum(map(is_check, self.records))


class Day(NamedTuple):
    date: date
    water: Water
    gaps: list[Span] | None  # without DO, though the pond was in use
    idle: float  # seconds without DO in which it was not
    work: Work


class PondFigures(Struct):
    name: str
    stretches: list[Stretch]
    days: list[Day]
    incidents: list[Incident]
    unseen: dict[str, float]  # seconds, by aerator

    @property
    def works(self) -> list[Work]:
        return [day.work for day in self.days]

    @property
    def uses(self) -> list[Use]:
        return [use for work in self.works for use in work.uses]

    @property
    def gaps(self) -> list[Span]:
        return spans.joined(gap for day in self.days for gap in day.gaps or ())


class Figures(Struct):
    farm: FarmFacts
    period: Period
    frame: Span  # the period, up to the end of what is known
    ponds: list[PondFigures]
    incidents: list[Incident]  # of the whole farm
    outages: list[Span]
    uncovered: list[Span]  # what the ledger lacks
    has_ledger: bool  # for any part of the period
    lacks_outages: bool
    clock_in_doubt: bool
    rates: list[Rate]
    is_priced: bool

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.farm.timezone)

    def energy(self, uses: Iterable[Use]) -> Energy:
        return energy_of(uses, self.is_priced)


def is_check(record: Record) -> bool:
    return any(value is not None for value in (record.do, record.ph, record.ammonia, record.salinity))


def gather(source: Source, period: Period, chosen: Sequence[str] = ()) -> Figures:
    start, end = period.span(source.zone)
    frame = start, min(end, source.until)
    ponds = _ponds(source, period, frame, chosen)
    days = {day: part for day in period.dates() for part in spans.within([day_span(day, source.zone)], frame)}
    measured = list(water.measure_days(source, ponds, {day: [span] for day, span in days.items()}, water.REPORTED))
    waters = [{day: each[index][0] for day, each in zip(days, measured, strict=True)} for index in range(len(ponds))]
    diary, doubt = Diary(source, frame), source.ledger.doubt()
    meter = Meter(source, list(days.values()), diary.power_cuts)
    return Figures(
        farm=source.farm,
        period=period,
        frame=frame,
        ponds=[_pond(source, pond, frame, own, diary, meter) for pond, own in zip(ponds, waters, strict=True)],
        incidents=[incident for incident in diary.incidents if incident.alarm.pond is None],
        outages=spans.within(meter.outages, frame),
        uncovered=[(start, end) for start, end in spans.rest(source.covered, frame) if end - start >= SLACK_SECONDS],
        has_ledger=bool(spans.within(source.covered, frame) or diary.incidents or any(map(diary.entries, ponds))),
        lacks_outages=bool(spans.common(spans.within(source.covered, frame), source.ledger.without_uptimes())),
        clock_in_doubt=bool(doubt and min(doubt.known_until, doubt.since + doubt.offset) < frame[1]),
        rates=meter.rates,
        is_priced=meter.is_priced,
    )


def _ponds(source: Source, period: Period, frame: Span, chosen: Sequence[str]) -> list[str]:
    """In the order of the configuration, and then those that have left it."""
    found = source.readings.ponds_in(frame) | source.ledger.ponds_in(frame) if frame[1] > frame[0] else set()
    if frame[1] > frame[0] and (covered := spans.within(source.covered, frame)):
        names = {*source.farm.ponds, *(name for _, setup in source.setups for name in setup.ponds)}
        span = covered[0][0], covered[-1][1]
        found |= {name for name in names if any(each.setup for each in _likeliest(source.stretches(name, span)))}
    if not found:
        if source.until < source.first:
            raise NothingToReportError("There are no readings yet, so there is nothing to report.")
        first, last = (date_at(time, source.zone) for time in (source.first, source.until))
        raise NothingToReportError(
            f"There is nothing from {period.first} to {period.last}: choose a period between {first} and {last}."
        )
    ponds = [*(name for name in source.farm.ponds if name in found), *sorted(found - source.farm.ponds.keys())]
    return chosen_ponds(chosen, ponds)


def _likeliest(stretches: list[Stretch]) -> list[Stretch]:
    return [stretch for stretch in stretches if stretch.recorded] or stretches


def _pond(source: Source, name: str, frame: Span, waters: dict[date, Water], diary: Diary, meter: Meter) -> PondFigures:
    stretches, entries = source.stretches(name, frame), diary.entries(name)
    absent = (stretch.span for stretch in stretches if stretch.recorded and not stretch.setup)
    idle = spans.joined([*diary.empty(name), *absent])
    incidents = [incident for incident in diary.incidents if incident.concerns(name)]
    uses, unseen = meter.read(name)
    cleaned, days = cleanings(entries), []
    for index, (day, figures) in enumerate(waters.items()):
        start, end = span = figures.span
        work = Work(
            spans.seconds(spans.rest(source.covered, span)) < SLACK_SECONDS,
            [entry for entry in entries if start <= entry.time < end],
            [incident for incident in incidents if start <= incident.alarm.since < end],
            bool(unseen),
            [use for use in uses if use.day == index],
            sum(spans.seconds(spans.within(each, span)) for each in unseen.values()),
            sum(start <= time < end for time in cleaned),
        )
        unmeasured = [] if figures.measured is None else spans.rest(figures.measured, span)
        gaps = None if figures.measured is None else spans.without(unmeasured, idle)
        days.append(Day(day, figures, gaps, spans.seconds(spans.common(idle, unmeasured)), work))
    unseen_seconds = {aerator: spans.seconds(each) for aerator, each in unseen.items()}
    return PondFigures(name, stretches, days, incidents, unseen_seconds)
