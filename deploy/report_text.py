"""A gateway's state for a person at a terminal."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from deploy.report import AeratorReport, AlarmReport, PondReport, Report

VALUES = {"temp": "{:.1f} °C", "ph": "pH {:.1f}", "ammonia": "ammonia {:.2f} mg/L"}


def lines(report: Report) -> Iterator[str]:
    zone = ZoneInfo(report.timezone)
    bundle = f"bundle {report.bundle}" if report.bundle else "the forecaster has not answered yet"
    yield (
        f"{report.farm}, {datetime.fromtimestamp(report.time, zone):%Y-%m-%d %H:%M}, "
        f"pondcast {report.release or report.version}, {bundle if report.forecasting else 'forecasts off'}"
    )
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
    facts += [template.format(pond.values[name]) for name, template in VALUES.items() if name in pond.values]
    yield f"{pond.name}{'' if pond.mode == 'normal' else f' ({pond.mode})'}: {', '.join(facts)}"
    for label, condition in pond.probes.items():
        if condition != "good":
            yield f"  probe {label}: {condition.replace('_', ' ')}"
    for aerator in pond.aerators:
        yield f"  {aerator.name}: {_state(aerator)}; {aerator.reason}"
    if pond.lowest and pond.lowest_at is not None:
        low = pond.lowest
        yield f"  lowest ahead: {low.q50:.1f} mg/L ({low.q10:.1f} to {low.q90:.1f}) at {_clock(pond.lowest_at, zone)}"
    elif forecasting:
        yield "  no forecast yet"
    if error := pond.forecast_error:
        yield (
            f"  forecast error: {error.mae:.2f} mg/L over {error.forecasts} recent forecasts "
            f'("same as yesterday": {error.yesterday_mae:.2f})'
        )
    elif pond.lowest:
        yield "  forecast error: not known yet"


def _state(aerator: AeratorReport) -> str:
    wanted = "on" if aerator.wanted else "off"
    if aerator.confirmed is None:
        return f"should be {wanted}, NOT CONFIRMED"
    return (
        wanted if aerator.confirmed == aerator.wanted else f"should be {wanted}, IS {'OFF' if aerator.wanted else 'ON'}"
    )


def _alarm_facts(alarm: AlarmReport, zone: ZoneInfo) -> Iterator[str]:
    yield alarm.kind
    if not alarm.active:
        yield "over"
    if alarm.shelved_until:
        yield f"shelved until {_clock(alarm.shelved_until, zone)}"
    yield "acknowledged" if alarm.acknowledged else "not acknowledged"
    yield f"id {alarm.id}"


def _clock(time: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(time, zone):%H:%M}"
