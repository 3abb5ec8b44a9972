"""A gateway's state for a person at a terminal."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from gateway.core.formatting import clock
from gateway.outputs.terminal.report import AlarmReport, PondReport, Report

VALUES = {"temp": "{:.1f} °C", "ph": "pH {:.1f}", "ammonia": "ammonia {:.2f} mg/L"}


def lines(report: Report) -> Iterator[str]:
    zone = ZoneInfo(report.timezone)
    bundle = f"bundle {report.bundle}" if report.bundle else "the forecaster has not answered yet"
    yield (
        f"{report.farm}, {datetime.fromtimestamp(report.time, zone):%Y-%m-%d %H:%M}, "
        f"pondcast {report.release or report.version}, {bundle if report.forecasting else 'forecasts off'}"
    )
    if report.headline:
        yield ": ".join(filter(None, (report.headline, report.detail)))
    if report.mains is False:
        yield "Mains power is OFF."
    for pond in report.ponds:
        yield ""
        yield from _pond(pond, zone, report.forecasting)
    yield ""
    yield "Alarms" if report.alarms else "No alarms."
    for alarm in report.alarms:
        yield f"  {alarm.severity.upper():<8}  {alarm.message}"
        yield f"  {'':<8}  ({', '.join(_alarm_facts(alarm, zone))})"


def _pond(pond: PondReport, zone: ZoneInfo, forecasting: bool) -> Iterator[str]:
    facts = [f"DO {pond.values['do']:.1f} mg/L" if "do" in pond.values else "DO UNKNOWN"]
    if pond.caveat:
        facts[0] += f" ({pond.caveat})"
    facts += [template.format(pond.values[name]) for name, template in VALUES.items() if name in pond.values]
    yield f"{pond.name}{'' if pond.mode == 'normal' else f' ({pond.mode})'}: {', '.join(facts)}"
    if pond.headline:
        yield f"  {'; '.join(filter(None, (pond.headline, pond.plan)))}"
    for label, condition in pond.probes.items():
        if condition != "good":
            yield f"  probe {label}: {condition.replace('_', ' ')}"
    for aerator in pond.aerators:
        words = aerator.words or {True: "on", False: "off", None: "not confirmed"}[aerator.confirmed]
        yield f"  {aerator.name}: {words.upper() if aerator.fault else words}; {aerator.reason}"
    yield from (f"  {line}" for line in (pond.advice, pond.demand) if line)
    if pond.feed and pond.feed.reason in ("low", "unknown", "ammonia"):
        yield f"  {pond.feed.message}"
    span, low, at = "tonight", pond.night_low, pond.night_low_at
    if not low:
        span, low, at = "in the next 12 hours", pond.lowest, pond.lowest_at
    if low and at is not None:
        yield f"  lowest {span}: {low.q50:.1f} mg/L ({low.q10:.1f} to {low.q90:.1f}) at {clock(zone, at)}"
    elif forecasting:
        yield "  no forecast just now"
    if error := pond.forecast_error:
        yield (
            f"  forecast error: {error.mae:.2f} mg/L over {error.forecasts} recent forecasts "
            f'("same as yesterday": {error.yesterday_mae:.2f})'
        )
    elif pond.lowest:
        yield "  forecast error: not known yet"


def _alarm_facts(alarm: AlarmReport, zone: ZoneInfo) -> Iterator[str]:
    yield alarm.kind
    if not alarm.active:
        yield "over"
    if alarm.shelved_until:
        yield f"shelved until {clock(zone, alarm.shelved_until)}"
    if alarm.worst and alarm.active:
        yield f"was {alarm.worst}"
    if alarm.lowest_do is not None:
        yield f"lowest {alarm.lowest_do:.1f} mg/L"
    if not alarm.acknowledged:
        yield "not acknowledged"
    else:
        yield f"acknowledged by {alarm.acknowledged_by}" if alarm.acknowledged_by else "acknowledged"
    yield f"id {alarm.id}"
