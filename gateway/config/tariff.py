"""What the farm pays for electricity."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from gateway.config.fields import Section
from gateway.config.schedule import is_scheduled, minutes_of

Price = Annotated[float, Meta(ge=0, le=1e6)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS = get_args(Weekday)


class TariffBand(Section, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=60)]
    per_kwh: Price
    schedule: Annotated[tuple[str, ...], Meta(min_length=1, max_length=48)] = ("00:00-24:00",)
    days: Annotated[tuple[Weekday, ...], Meta(min_length=1)] = WEEKDAYS
    months: Annotated[tuple[Annotated[int, Meta(ge=1, le=12)], ...], Meta(min_length=1)] = tuple(range(1, 13))

    def __post_init__(self) -> None:
        for span in self.schedule:
            minutes_of(span)

    def holds(self, moment: datetime) -> bool:
        in_season = moment.month in self.months and WEEKDAYS[moment.weekday()] in self.days
        return in_season and is_scheduled(self.schedule, 60 * moment.hour + moment.minute)


class Tariff(Section, frozen=True, kw_only=True):
    currency: Annotated[str, Meta(max_length=12)] = ""
    per_kwh: Price | None = None  # at any time that is in no band
    generator_per_kwh: Price | None = None  # during a power cut
    bands: Annotated[tuple[TariffBand, ...], Meta(max_length=48)] = field(default=(), name="band")

    def band_at(self, moment: datetime) -> TariffBand | None:
        """Where bands overlap, the first counts."""
        return next((band for band in self.bands if band.holds(moment)), None)
