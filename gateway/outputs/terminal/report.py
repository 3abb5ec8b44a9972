"""A gateway's status in plain values: what `status --json` prints, and what travels over SSH.

A field that an earlier release does not send has a default.
"""

from msgspec import Struct, convert, structs

from gateway.core.alarms import Alarm
from gateway.core.forecast import Band, Skill
from gateway.core.message import Translate
from gateway.core.status import FarmStatus, Low, PondStatus


class AeratorReport(Struct, frozen=True):
    name: str
    wanted: bool
    confirmed: bool | None
    reason: str
    condition: str = ""
    words: str = ""  # the condition, in the farm's language
    fault: str | None = None


class FeedReport(Struct, frozen=True):
    hold: bool
    reason: str | None
    until: float | None
    message: str


class PondReport(Struct, frozen=True):
    name: str
    mode: str
    values: dict[str, float]
    age: float | None
    probes: dict[str, str]
    aerators: list[AeratorReport]
    lowest: Band | None  # DO in the next 12 hours, if no aerator runs
    lowest_at: float | None
    forecast_error: Skill | None
    level: str = ""
    headline: str = ""
    plan: str | None = None
    caveat: str | None = None
    night_low: Band | None = None  # to the end of the night, if the forecast answers for that
    night_low_at: float | None = None
    held: bool | None = None
    more_kw: float | None = None
    advice: str | None = None
    demand: str | None = None
    feed: FeedReport | None = None


class AlarmReport(Struct, frozen=True):
    id: str
    pond: str | None
    kind: str
    severity: str
    since: float
    message: str
    active: bool
    acknowledged: bool
    shelved_until: float | None
    calls: int = 1
    worst: str | None = None
    lowest_do: float | None = None
    acknowledged_by: str | None = None


class Report(Struct, frozen=True):
    farm: str
    version: str
    release: str | None  # the version with a digest of the code, where `install` put it there
    bundle: str | None
    forecasting: bool
    time: float
    timezone: str
    mains: bool | None
    ponds: list[PondReport]
    alarms: list[AlarmReport]
    level: str = ""
    headline: str = ""
    detail: str | None = None


def report(
    farm: FarmStatus, translate: Translate, version: str, release: str | None, bundle: str | None, forecasting: bool
) -> Report:
    return Report(
        *(farm.name, version, release, bundle, forecasting, farm.time, farm.timezone, farm.mains),
        ponds=[_pond(pond, translate) for pond in farm.ponds],
        alarms=[_alarm(alarm, translate) for alarm in farm.alarms],
        level=farm.level,
        headline=farm.headline.render(translate),
        detail=farm.detail.render(translate) if farm.detail else None,
    )


def _pond(pond: PondStatus, translate: Translate) -> PondReport:
    low, night_low, feed = pond.twelve_hour_low, pond.low if pond.sees_the_night else None, pond.feed
    return PondReport(
        name=pond.name,
        mode=pond.mode,
        values=pond.values,
        age=pond.age,
        probes={probe.label: probe.condition for probe in pond.probes},
        aerators=[
            AeratorReport(
                each.name,
                each.wanted,
                each.confirmed,
                each.reason.render(translate),
                condition.value,
                condition.label.render(translate),
                each.fault and each.fault.value,
            )
            for each in pond.aerators
            if (condition := each.condition)
        ],
        lowest=_band(low),
        lowest_at=low.time if low else None,
        forecast_error=pond.forecast.skill if pond.forecast else None,
        level=pond.level,
        headline=pond.headline.render(translate),
        plan=pond.plan.render(translate) if pond.plan else None,
        caveat=pond.caveat.render(translate) if pond.caveat else None,
        night_low=_band(night_low),
        night_low_at=night_low.time if night_low else None,
        held=pond.is_held,
        more_kw=pond.shortfall.kw if pond.shortfall else None,
        advice=pond.shortfall.advice.render(translate) if pond.shortfall else None,
        demand=pond.demand.summary.render(translate) if pond.demand else None,
        feed=FeedReport(feed.hold, feed.reason, feed.until, feed.message.render(translate)),
    )


def _band(low: Low | None) -> Band | None:
    return Band(low.q10, low.do, low.q90) if low else None


def _alarm(alarm: Alarm, translate: Translate) -> AlarmReport:
    return convert(
        structs.asdict(alarm) | {"kind": alarm.kind.value, "message": alarm.message.render(translate)}, AlarmReport
    )
