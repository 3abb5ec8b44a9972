"""Made-up water for a configured pond: an ordinary night needs its aerators, and they can hold it."""

import random
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from gateway.config.schema import Config, Pond
from gateway.core import chemistry
from simulator import pond as physics
from simulator.waters import LivingWater
from simulator.weather import Climate, clear_sky, daily_wave

USUAL_TRANSFER = 0.3  # an hour, for aerators whose power or pond's size is not given
WARMTH_OVER_AIR = 3.0  # °C
NIGHT_HOURS = 6.4  # the fall from saturation to the dawn low, in hours of respiration
CRASH_FALL = 3.0  # mg/L an hour, beyond what all aerators give
WEATHER = {"pressure": 1010.0, "humidity": 75.0, "rain": 0.0, "turbidity": 40.0}


class OwnWater(LivingWater):
    def __init__(self, config: Config, pond: Pond, start: float) -> None:
        limits, site = pond.limits, config.site(pond)
        self.is_crashing, self._zone, self._salinity = False, config.farm.zone, pond.salinity
        self._pressure_atm = chemistry.pressure_at(config.farm.altitude_m)
        self._temp = min(physics.REFERENCE_TEMP, (limits.temp_low + 2 * limits.temp_high) / 3)
        full = chemistry.saturation(self._temp, pond.salinity, self._pressure_atm)
        transfer = (site.transfer_rate or USUAL_TRANSFER) if pond.aerators else 0.0
        # Without aeration, dawn would bring it near its warning limit. A pond with no aerator is stocked lightly.
        dawn = limits.do_warn + random.Random(pond.name).uniform(0.1, 0.6) if pond.aerators else limits.do_aerate + 1
        respiration = max(0.3, full - dawn) / NIGHT_HOURS
        self._crash_demand = (CRASH_FALL + 1.5 * transfer * full) / respiration
        warmth = self._temp - physics.REFERENCE_TEMP
        made_up = physics.Pond(
            salinity=pond.salinity,
            pressure_atm=self._pressure_atm,
            photosynthesis=2.3 * respiration / 1.04**warmth,
            respiration=respiration / 2 ** (warmth / 10),
            aerator_transfer=transfer,
            alkalinity=6.0,
            usual_ph=min(7.9, (limits.ph_low + limits.ph_high) / 2),
            ammonia_load=0.03 * limits.nh3_warn,
        )
        super().__init__(made_up, self.conditions_at, start, limits.do_aerate)

    def conditions_at(self, wall: float) -> physics.Conditions:
        light, warmth = _sky(wall, self._zone)
        bloom, demand = (0.1, self._crash_demand) if self.is_crashing else (1.0, 1.0)
        return physics.Conditions(light, air_temp=self._temp - WARMTH_OVER_AIR + warmth, bloom=bloom, demand=demand)

    def all_quantities(self, wall: float, aeration: float) -> dict[str, float]:
        """Whatever a probe or a weather sensor may measure."""
        values, sky = self.advance(wall, aeration), self.conditions_at(wall)
        toxic = chemistry.unionised_fraction(values["temp"], values["ph"], self._salinity)
        water = {"ammonium": values["ammonia"] * (1 - toxic), "salinity": self._salinity}
        air = {"light": sky.light / physics.LIGHT_PER_WATT, "wind": sky.wind, "air_temp": sky.air_temp}
        return WEATHER | values | water | air | {"pressure_atm": self._pressure_atm}


def as_sensed(water: dict[str, float], is_corrected: bool = False) -> dict[str, float]:
    """A probe works out its mg/L for fresh water at sea level, unless it has been told better."""
    share = water["do"] / chemistry.saturation(water["temp"], water["salinity"], water["pressure_atm"])
    return water | {"saturation": share} | ({} if is_corrected else {"do": share * chemistry.saturation(water["temp"])})


@lru_cache(maxsize=4096)  # every pond lies under the same sky
def _sky(wall: float, zone: ZoneInfo) -> tuple[float, float]:
    offset = datetime.fromtimestamp(wall, zone).utcoffset()
    clock = np.array([wall + (offset.total_seconds() if offset else 0)])
    return 0.9 * float(clear_sky(clock, Climate(latitude=0))[0]), 4 * float(daily_wave(clock, 14.5)[0])
