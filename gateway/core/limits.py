"""The limits that a pond is kept within."""

from typing import Annotated

from msgspec import Meta, Struct

Oxygen = Annotated[float, Meta(ge=0, le=15)]
Ammonia = Annotated[float, Meta(gt=0, le=20)]
Ph = Annotated[float, Meta(ge=0, le=14)]
Celsius = Annotated[float, Meta(ge=-2, le=45)]


class Limits(Struct, frozen=True):
    do_aerate: Oxygen
    do_warn: Oxygen
    do_critical: Oxygen
    nh3_warn: Ammonia
    nh3_critical: Ammonia
    ph_low: Ph
    ph_high: Ph
    temp_low: Celsius
    temp_high: Celsius

    def __post_init__(self) -> None:
        if not self.do_aerate > self.do_warn > self.do_critical:
            raise ValueError(
                f"the limits must fall from do_aerate ({self.do_aerate:g}) through do_warn ({self.do_warn:g}) "
                f"to do_critical ({self.do_critical:g}); set all three"
            )
        for low, high in (("nh3_warn", "nh3_critical"), ("ph_low", "ph_high"), ("temp_low", "temp_high")):
            if getattr(self, low) >= getattr(self, high):
                raise ValueError(f"{low} must be below {high} ({getattr(self, high):g}); change one of them")
