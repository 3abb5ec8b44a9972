"""The words and numbers that the printed report and the spreadsheet share."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from gateway.core.commands import Configure, Record, Repair, SetMode, Strike
from gateway.core.entries import SETTINGS
from gateway.core.formatting import duration
from gateway.core.message import Message, say
from gateway.outputs.labels import recorded, struck_by, who
from gateway.outputs.report import spans
from gateway.outputs.report.diary import Entry, Incident
from gateway.outputs.report.energy import Amount
from gateway.outputs.report.figures import Figures

Text = str | Message

UNKNOWN = say("unknown")
UNSEEN_SECONDS = 15 * 60  # every restart leaves the aerators unconfirmed for a moment
LIMIT_LABELS = {
    "do_aerate": say("Oxygen at or below the aeration limit"),
    "do_warn": say("Oxygen at or below the warning limit"),
    "do_critical": say("Oxygen at or below the critical limit"),
    "temp_low": say("Temperature below its lower limit"),
    "temp_high": say("Temperature above its upper limit"),
    "ph_low": say("pH below its lower limit"),
    "ph_high": say("pH above its upper limit"),
    "nh3_warn": say("Toxic ammonia at or above the warning limit"),
    "nh3_critical": say("Toxic ammonia at or above the critical limit"),
}
MODES = {
    "empty": say("The pond was marked empty."),
    "normal": say("The pond was set to normal."),
    "cleaning": say("Probe cleaning began."),
}
SUMMARISED = say("The readings have been removed to save space, and only their hourly summaries are left.")


def moment(wall: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(wall, zone).strftime("%Y-%m-%d %H:%M")


def plain(value: float) -> str:
    """A number as it was entered."""
    return f"{value:.4f}".rstrip("0").rstrip(".")


def amount(value: Amount, decimals: int) -> Text:
    if value.is_whole:
        return f"{value.known:.{decimals}f}"
    return f"≥\N{NO-BREAK SPACE}{value.known:.{decimals}f}" if value.known else UNKNOWN


def cost_label(figures: Figures) -> Message:
    currency = figures.farm.tariff.currency
    return say("Cost, {currency}", currency=currency) if currency else say("Cost")


def answer(incident: Incident) -> Message:
    if not (found := incident.answer):
        if incident.alarm.acknowledged:
            return say("It was acknowledged, but it is not recorded by whom or when.")
        return say("No answer is recorded.")
    after, by = duration(found.time - incident.alarm.since), who(found.by)
    if found.shelved:
        return say("It was shelved after {time} by: {who}.", who=by, time=after)
    if incident.alarm.calls > 1 and incident.alarm.answered:
        return say("It was first answered after {time}, and last by: {who}.", who=by, time=after)
    return say("It was answered after {time} by: {who}.", who=by, time=after)


def length(incident: Incident) -> Message:
    if incident.end is None:
        return say("No end is recorded.")
    lasted = duration(incident.end - incident.alarm.since)
    if incident.end_is_exact:
        return say("It lasted {time}.", time=lasted)
    return say("It lasted at most {time}.", time=lasted)


def measured(record: Record, probe: float | None) -> Iterator[Message]:
    if record.do is not None:
        yield say("Oxygen was {do} mg/L by hand.", do=plain(record.do))
        if probe is not None:
            yield say("The probe read {do} mg/L.", do=f"{probe:.2f}")
    if record.ph is not None:
        yield say("The pH was {ph}.", ph=plain(record.ph))
    if record.ammonia is not None:
        yield say("Total ammonia was {ammonia} mg/L.", ammonia=plain(record.ammonia))
    if record.salinity is not None:
        yield say("Salinity was {salinity} g/kg.", salinity=plain(record.salinity))


def done(entry: Entry) -> Iterator[Message]:
    """What a command tells besides its readings and its feed."""
    match command := entry.command:
        case Strike() if entry.struck:
            yield struck_by(command)
            yield say("{parts}", parts=tuple(recorded(entry.struck)))
        case SetMode():
            yield MODES[command.mode]
        case Configure():
            values = tuple(SETTINGS[key].shown(plain(value)) for key, value in command.values.items())
            yield say("These settings were entered: {values}.", values=values)
        case Repair(under_repair=True):
            yield say("{aerator} was taken out for repair.", aerator=command.aerator)
        case Repair():
            yield say("{aerator} came back from repair.", aerator=command.aerator)
        case Record():
            if command.calibrated:
                yield say("The probes were cleaned and calibrated.")
            elif command.cleaned:
                yield say("The probes were cleaned.")
            if command.note.strip():
                yield say("Note: {text}", text=command.note.strip())


def caveats(figures: Figures) -> Iterator[Message]:
    """What the figures lack, and why."""
    zone, end = figures.zone, figures.frame[1]
    if end < figures.period.span(zone)[1] - 3600:
        yield say("Nothing is known after {time}, so the report ends there.", time=moment(end, zone))
    if figures.clock_in_doubt:
        yield say("The gateway's clock is in doubt, so the times since it was last switched on may be wrong.")
    if not figures.has_ledger:
        yield say(
            "There are only readings for this period. Alarms, records by staff, aerator hours, energy and cost are "
            "unknown."
        )
    for first, last in figures.uncovered if figures.has_ledger else ():
        yield say(
            "From {start} to {end} the alarms, the records by staff and the aerator hours are missing. "
            "The totals leave that time out.",
            start=moment(first, zone),
            end=moment(last, zone),
        )
    if dates := sorted(day.date for pond in figures.ponds for day in pond.days if day.water.measured is None):
        yield say(
            "From {start} to {end} only hourly summaries of the readings are left. Gaps and hours beyond a limit are "
            "unknown for those days.",
            start=str(dates[0]),
            end=str(dates[-1]),
        )
    yield from _limit_caveats(figures)
    if figures.has_ledger:
        yield from _energy_caveats(figures)


def _limit_caveats(figures: Figures) -> Iterator[Message]:
    assumed_until, unlimited = figures.frame[0], []
    for pond in figures.ponds:
        read = spans.joined(span for day in pond.days for span in day.water.measured or ())
        for span, setup, is_recorded in pond.stretches:
            if not is_recorded and spans.seconds(spans.within(read, span)) > 600:
                assumed_until = max(assumed_until, span[1]) if setup else assumed_until
                unlimited += [] if setup else [pond.name]
    if unlimited:
        yield say("The limits of these ponds are unknown: {ponds}.", ponds=", ".join(unlimited))
    if assumed_until >= figures.frame[1]:
        yield say("The limits in force in this period were not recorded. The report states those that it uses.")
    elif assumed_until > figures.frame[0]:
        yield say(
            "The limits in force before {time} were not recorded. The report uses the earliest that it knows.",
            time=moment(assumed_until, figures.zone),
        )


def _energy_caveats(figures: Figures) -> Iterator[Message]:
    uses = [(pond.name, use) for pond in figures.ponds for use in pond.uses]
    if figures.lacks_outages:
        yield say(
            "An earlier release ran in this period, and did not record when the gateway was off. "
            "Aerator hours may be wrong for such times."
        )
    if any(work.unseen >= UNSEEN_SECONDS for pond in figures.ponds for work in pond.works):
        yield say(
            "For some hours it is not known whether an aerator ran. Those hours are not counted, "
            "so the true hours, energy and cost may be higher."
        )
    if unrated := dict.fromkeys(f"{pond}/{use.aerator}" for pond, use in uses if use.kw is None):
        yield say(
            "The power of these aerators is unknown: {names}. Give each its kw in the configuration.",
            names=", ".join(unrated),
        )
    if not figures.is_priced and any(pond.unseen for pond in figures.ponds):
        yield say("The cost is unknown, because the configuration has no tariff.")
    elif any(use.rate.per_kwh is None for _, use in uses):
        yield say("The tariff gives no price for some of the hours, so a part of the cost is unknown.")
