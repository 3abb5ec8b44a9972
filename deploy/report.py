"""One gateway's state in plain values: what `status --json` prints, and what travels over SSH."""

import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, convert, structs

from gateway.commands.options import find_state_dir
from gateway.core.forecast import Band, Skill
from gateway.core.status import Alarm, PondStatus
from gateway.daemon import bundles, requests
from gateway.locale.languages import translator


class AeratorReport(Struct, frozen=True):
    name: str
    wanted: bool
    confirmed: bool | None
    reason: str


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


def local_report(config_path: Path | None) -> Report:
    status = requests.status(find_state_dir(config_path))
    farm, translate, environment = status.farm, translator(status.language), Path(sys.prefix)
    return Report(
        farm=farm.name,
        version=status.version,
        release=environment.name if environment.name.startswith(f"{status.version}-") else None,
        bundle=status.bundle,
        forecasting=status.bundle_path != bundles.NONE,
        time=farm.time,
        timezone=farm.timezone,
        mains=farm.mains,
        ponds=[_pond(pond, translate) for pond in farm.ponds],
        alarms=[_alarm(alarm, translate) for alarm in farm.alarms],
    )


def _pond(pond: PondStatus, translate: Callable[[str], str]) -> PondReport:
    outlook = pond.forecast.unaided if pond.forecast else None
    return PondReport(
        name=pond.name,
        mode=pond.mode,
        values=pond.values,
        age=pond.age,
        probes={probe.label: probe.condition for probe in pond.probes},
        aerators=[
            AeratorReport(each.name, each.wanted, each.confirmed, each.reason.render(translate))
            for each in pond.aerators
        ],
        lowest=outlook.low if outlook else None,
        lowest_at=outlook.low_at if outlook else None,
        forecast_error=pond.forecast.skill if pond.forecast else None,
    )


def _alarm(alarm: Alarm, translate: Callable[[str], str]) -> AlarmReport:
    return convert(structs.asdict(alarm) | {"message": alarm.message.render(translate)}, AlarmReport)
