"""The tables of the printed report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gateway.core.alarms import Alarm
from gateway.core.commands import Record
from gateway.core.formatting import clock, day_and_month, duration
from gateway.core.message import Message, say
from gateway.outputs.labels import SEVERITIES, who
from gateway.outputs.report import spans, wording
from gateway.outputs.report.diary import Incident
from gateway.outputs.report.energy import Amount, Use
from gateway.outputs.report.figures import Day, Figures, PondFigures, Work, is_check
from gateway.outputs.report.water import LIMITS, Range
from gateway.outputs.report.wording import UNKNOWN, UNSEEN_SECONDS, Text, amount, moment, plain

Cell = Text | list[Message]

NONE = "–"
MAX_GAPS = 12
DEAR_KWH = 100  # a currency in which a kWh costs this much has no cents
DO_LIMITS = {"do_aerate": say("Aerate"), "do_warn": say("Warning"), "do_critical": say("Critical")}
UNITS = {"do": " mg/L", "temp": " °C", "ph": "", "nh3": " mg/L"}
OXYGEN, HOURS_BELOW, AERATION = say("Oxygen, mg/L"), say("Hours at or below the limit"), say("Aeration")


class Column(NamedTuple):
    label: Message
    group: Message | None = None
    look: str = "number"  # or "name", which stays on one line, or "text"


class Table(NamedTuple):
    caption: Message | None
    columns: list[Column]
    rows: list[list[Cell]]
    total: list[Cell] | None = None
    remark: Message | None = None  # it stands below the rows, or in place of them
    marked: frozenset[int] = frozenset()  # the rows in which oxygen reached the warning limit

    @property
    def groups(self) -> list[tuple[Message | None, list[Column]]]:
        return [(group, list(columns)) for group, columns in groupby(self.columns, lambda column: column.group)]


def farm_tables(figures: Figures) -> Iterator[Table]:
    yield _overview(figures)
    if figures.has_ledger:
        if any(pond.unseen for pond in figures.ponds):
            yield _rates(figures, [use for pond in figures.ponds for use in pond.uses])
        yield _alarms(figures, say("Alarms of the whole farm"), figures.incidents, of_one_pond=False)
        rows = [_span_cells(figures, outage) for outage in figures.outages]
        remark = None if rows else say("No outage is recorded.")
        yield Table(say("Outages of the gateway"), _span_columns(), rows, remark=remark)


def pond_tables(figures: Figures, pond: PondFigures) -> Iterator[Table]:
    yield _days(figures, pond)
    if (limits := _limits(figures, pond)).rows:
        yield limits
    yield _gaps(figures, pond)
    if figures.has_ledger:
        if pond.unseen:
            yield _aerators(figures, pond)
        if pond.uses and figures.is_priced:
            yield _rates(figures, pond.uses)
        yield _alarms(figures, say("Alarms"), pond.incidents, of_one_pond=True)
        yield _checks(figures, pond)
        yield _diary(figures, pond)


def _overview(figures: Figures) -> Table:
    def cells(days: Sequence[Day], alarms: int) -> list[Cell]:
        works = [day.work for day in days]
        counts = (alarms, sum(work.checks for work in works), sum(work.cleanings for work in works))
        more = (
            [*(amount(Amount(count, not figures.uncovered), 0) for count in counts), *_work_cells(figures, works)]
            if figures.has_ledger
            else []
        )
        return [_extreme(days, "do", min, 2), *_hour_cells(days), *more]

    columns = [Column(say("Pond"), look="text"), Column(say("Lowest oxygen, mg/L")), *_hour_columns()]
    if figures.has_ledger:
        columns += [*map(Column, (say("Alarms"), say("Checks by hand"), say("Cleanings"))), *_work_columns(figures)]
    rows: list[list[Cell]] = [[pond.name, *cells(pond.days, len(pond.incidents))] for pond in figures.ponds]
    alarms = {incident.alarm.id for pond in figures.ponds for incident in pond.incidents}
    total: list[Cell] = [say("Total"), *cells([day for pond in figures.ponds for day in pond.days], len(alarms))]
    marked = frozenset(index for index, pond in enumerate(figures.ponds) if any(map(_was_low, pond.days)))
    return Table(say("The ponds"), columns, rows, total if len(rows) > 1 else None, marked=marked)


def _days(figures: Figures, pond: PondFigures) -> Table:
    others = [
        (name, label, decimals)
        for name, label, decimals in (
            ("temp", say("°C"), 1),
            ("ph", say("pH"), 1),
            ("ammonia", say("Ammonia"), 2),
        )
        if any(name in day.water.ranges for day in pond.days)
    ]

    def cells(days: Sequence[Day], at: Cell) -> list[Cell]:
        ranges = [_low_to_high(days, name, decimals) for name, _, decimals in others]
        work = _work_cells(figures, [day.work for day in days]) if figures.has_ledger else []
        return [_extreme(days, "do", min, 2), at, _extreme(days, "do", max, 2), *_hour_cells(days), *ranges, *work]

    rows: list[list[Cell]] = []
    for day in pond.days:
        low = day.water.ranges.get("do")
        is_idle = day.idle and not (low or day.gaps)
        at = clock(figures.zone, low.low_at) if low and low.low_at else say("empty") if is_idle else NONE
        rows.append([day_and_month(day.date), *cells([day], at)])
    columns = [
        Column(say("Date"), look="name"),
        *(Column(label, OXYGEN) for label in (say("Lowest"), say("Time"), say("Highest"))),
        *_hour_columns(),
        *(Column(label, say("Lowest to highest")) for _, label, _ in others),
        *(_work_columns(figures) if figures.has_ledger else ()),
    ]
    marked = frozenset(index for index, day in enumerate(pond.days) if _was_low(day))
    return Table(None, columns, rows, [say("Total"), *cells(pond.days, "")], marked=marked)


def _limits(figures: Figures, pond: PondFigures) -> Table:
    rows: list[list[Cell]] = []
    for key, (quantity, _) in LIMITS.items():
        values = [(getattr(each.setup.limits, key), each.span[0]) for each in pond.stretches if each.setup]
        if values and any(key in day.water.beyond for day in pond.days):
            (first, _), *later = (next(same) for _, same in groupby(values, lambda pair: pair[0]))
            cell = [say("{parts}", parts=plain(first) + UNITS[quantity])]
            for value, time in later:
                limit = plain(value) + UNITS[quantity]
                cell.append(say("(From {time} it was {limit}.)", time=moment(time, figures.zone), limit=limit))
            rows.append([wording.LIMIT_LABELS[key], cell, _hours_beyond(pond.days, key)])
    columns = [Column(say("Condition"), look="text"), Column(say("Limit"), look="text"), Column(say("Hours"))]
    return Table(say("Hours beyond each limit"), columns, rows)


def _gaps(figures: Figures, pond: PondFigures) -> Table:
    gaps, remark = pond.gaps, None
    if not gaps:
        all_read = all(day.gaps is not None for day in pond.days)
        remark = say("There was no gap.") if all_read else say("No gap is known.")
    elif len(gaps) > MAX_GAPS:
        remark = say("Only the longest are listed. The number of gaps was {count}.", count=str(len(gaps)))
    rows: list[list[Cell]] = []
    for gap in sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[:MAX_GAPS]):
        off = spans.seconds(spans.within(figures.outages, gap))
        cause = say("The gateway was off for {time} of it.", time=duration(off)) if off else ""
        rows.append([*_span_cells(figures, gap), *([cause] if figures.outages else [])])
    columns = _span_columns() + ([Column(say("Remark"), look="text")] if figures.outages else [])
    return Table(say("Gaps in the oxygen readings"), columns, rows, remark=remark)


def _aerators(figures: Figures, pond: PondFigures) -> Table:
    rows: list[list[Cell]] = []
    for name, unseen in pond.unseen.items():
        uses = [use for use in pond.uses if use.aerator == name]
        powers = " / ".join(plain(kw) for kw in dict.fromkeys(use.kw for use in uses) if kw)
        energy = _energy_cells(figures, uses, unseen >= UNSEEN_SECONDS)
        rows.append([name, powers or (UNKNOWN if uses else NONE), _hours(Amount(unseen)), *energy])
    columns = [Column(say("Aerator"), look="text"), Column(say("Power, kW")), Column(say("Hours in an unknown state"))]
    return Table(say("Aerators"), [*columns, *_energy_columns(figures)], rows)


def _rates(figures: Figures, uses: Sequence[Use]) -> Table:
    rows: list[list[Cell]] = []
    for rate in figures.rates:
        if own := [use for use in uses if use.rate is rate]:
            price = UNKNOWN if rate.per_kwh is None else f"{rate.per_kwh:.6f}".rstrip("0").rstrip(".")
            rows.append([rate.label, price, *_energy_cells(figures, own)])
    columns = [Column(say("Tariff band"), look="text"), Column(say("Price of a kWh")), *_energy_columns(figures)]
    total: list[Cell] | None = [say("Total"), "", *_energy_cells(figures, uses)] if len(rows) > 1 else None
    return Table(
        say("Energy by tariff band"), columns, rows, total, None if rows else say("No aerator is known to have run.")
    )


def _alarms(figures: Figures, caption: Message, incidents: Iterable[Incident], of_one_pond: bool) -> Table:
    def lowest(alarm: Alarm) -> Cell:
        may_be_another_s = of_one_pond and alarm.pond is None
        return NONE if alarm.lowest_do is None or may_be_another_s else f"{alarm.lowest_do:.2f}"

    rows: list[list[Cell]] = [
        [
            moment(each.alarm.since, figures.zone),
            each.alarm.label,
            SEVERITIES[each.alarm.worst or each.alarm.severity],
            lowest(each.alarm),
            [wording.length(each), wording.answer(each)],
        ]
        for each in incidents
    ]
    columns = [
        Column(say("Start"), look="name"),
        *(Column(label, look="text") for label in (say("Alarm"), say("Severity"))),
        Column(say("Lowest oxygen, mg/L"), look="number narrow"),
        Column(say("Length and answer"), look="text"),
    ]
    return Table(caption, columns, rows, remark=None if rows else say("No alarm is recorded."))


def _checks(figures: Figures, pond: PondFigures) -> Table:
    rows: list[list[Cell]] = []
    for time, record, probe_do, *_ in (entry for work in pond.works for entry in work.entries):
        if isinstance(record, Record) and is_check(record):
            probe = NONE if probe_do is None else f"{probe_do:.2f}"
            values = (record.do, record.ph, record.ammonia, record.salinity)
            do, *others = (NONE if value is None else plain(value) for value in values)
            rows.append([moment(time, figures.zone), do, probe, *others, who(record.sender)])
    columns = [
        Column(say("Time"), look="name"),
        *(Column(label, OXYGEN) for label in (say("By hand"), say("Probe"))),
        *map(Column, (say("pH"), say("Total ammonia, mg/L"), say("Salinity, g/kg"))),
        Column(say("Entered by"), look="text"),
    ]
    return Table(say("Checks by hand"), columns, rows, remark=None if rows else say("No check is recorded."))


def _diary(figures: Figures, pond: PondFigures) -> Table:
    rows: list[list[Cell]] = [
        [moment(entry.time, figures.zone), sentences, who(entry.sender)]
        for work in pond.works
        for entry in work.entries
        if (sentences := list(wording.done(entry)))
    ]
    columns = [
        Column(say("Time"), look="name"),
        *(Column(each, look="text") for each in (say("Entry"), say("Entered by"))),
    ]
    return Table(
        say("Cleanings, notes and changes"), columns, rows, remark=None if rows else say("Nothing is recorded.")
    )


def _was_low(day: Day) -> bool:
    return bool(day.water.beyond.get("do_warn"))


def _ranges(days: Iterable[Day], name: str) -> list[Range]:
    return [day.water.ranges[name] for day in days if name in day.water.ranges]


def _extreme(days: Iterable[Day], name: str, pick: Callable[[list[float]], float], decimals: int) -> str:
    values = [value for each in _ranges(days, name) for value in (each.low, each.high) if value is not None]
    return f"{pick(values):.{decimals}f}" if values else NONE


def _low_to_high(days: Sequence[Day], name: str, decimals: int) -> str:
    return "–".join(dict.fromkeys(_extreme(days, name, pick, decimals) for pick in (min, max)))


def _hours(seconds: Amount) -> Text:
    """A few minutes must not look like none."""
    if seconds.is_whole and seconds.known < 180:
        return "<0.1" if seconds.known else "0"
    return amount(Amount(seconds.known / 3600, seconds.is_whole), 1)


def _hours_beyond(days: Sequence[Day], key: str) -> Text:
    known = [day.water.beyond[key] for day in days if key in day.water.beyond]
    is_whole = all(key in day.water.beyond for day in days if LIMITS[key][0] in day.water.ranges)
    return _hours(Amount(sum(known), is_whole)) if known or not is_whole else NONE


def _hour_columns() -> list[Column]:
    return [*(Column(label, HOURS_BELOW) for label in DO_LIMITS.values()), Column(say("Gaps, hours"))]


def _hour_cells(days: Sequence[Day]) -> list[Cell]:
    gaps = Amount(sum(spans.seconds(day.gaps or ()) for day in days), all(day.gaps is not None for day in days))
    return [*(_hours_beyond(days, key) for key in DO_LIMITS), _hours(gaps)]


def _work_columns(figures: Figures) -> list[Column]:
    return [Column(say("Feed, kg")), *(column._replace(group=AERATION) for column in _energy_columns(figures))]


def _work_cells(figures: Figures, works: Sequence[Work]) -> list[Cell]:
    feed = [kg for work in works if (kg := work.feed_kg) is not None]
    is_whole = all(work.is_whole for work in works)
    cells: list[Cell] = [
        amount(Amount(sum(feed), is_whole), 1 if round(sum(feed), 1) % 1 else 0) if feed or not is_whole else NONE
    ]
    if not any(work.has_aerators for work in works):
        return [*cells, NONE, NONE, NONE]
    uses = [use for work in works for use in work.uses]
    return [*cells, *_energy_cells(figures, uses, any(work.unseen >= UNSEEN_SECONDS for work in works))]


def _energy_columns(figures: Figures) -> list[Column]:
    return [Column(say("Hours")), Column(say("kWh")), Column(wording.cost_label(figures))]


def _energy_cells(figures: Figures, uses: Iterable[Use], partly_unseen: bool = False) -> list[Cell]:
    hours, kwh, cost = figures.energy(uses)
    cents = all((rate.per_kwh or 0) < DEAR_KWH for rate in figures.rates)
    parts = (Amount(hours), 1), (kwh, 1), (cost, 2 if cents else 0)
    return [amount(Amount(part.known, part.is_whole and not partly_unseen), decimals) for part, decimals in parts]


def _span_columns() -> list[Column]:
    return [Column(say("Start"), look="name"), Column(say("End"), look="name"), Column(say("Length"), look="text")]


def _span_cells(figures: Figures, span: tuple[float, float]) -> list[Cell]:
    return [moment(span[0], figures.zone), moment(span[1], figures.zone), duration(span[1] - span[0])]
