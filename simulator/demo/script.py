"""The demo's farm: three ponds, a clear day and a cloudy one."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from gateway.config.schema import Pond
from gateway.core import chemistry
from simulator import pond as physics
from simulator.farm import PondWater, paddlewheels
from simulator.waters import LivingWater
from simulator.weather import DAY, HOUR, Climate, clear_sky, daily_wave

TIMEZONE = "Asia/Kolkata"
DAWN = datetime(2026, 3, 16, 6, tzinfo=ZoneInfo(TIMEZONE))
SUNSHINE = (1.0, 0.2, 0.9, 1.0, 0.85, 1.0, 0.95, 0.75, 1.0, 0.9, 0.85, 1.0)  # day by day from DAWN, and round again
CLIMATE = Climate(latitude=17, noon=12.2)
DEPTH_M = 1.2

# Name, species, hectares, paddlewheels, kW of each, photosynthesis and respiration in mg/L an hour.
PONDS = (
    ("north", "tilapia", 0.4, 2, 1.5, 1.35, 0.6),
    ("south", "shrimp", 0.2, 1, 2.2, 1.05, 0.42),
    ("east", "catfish", 0.5, 1, 1.5, 1.15, 0.5),
)


@dataclass(frozen=True)
class Script:
    title: str
    timezone: str
    ponds: tuple[Pond, ...]
    waters: dict[str, PondWater]
    start: float  # Unix time
    seconds: float
    captions: dict[float, str]  # by Unix time
    endless: bool


def conditions_at(wall: float) -> physics.Conditions:
    clock = np.array([wall + 5.5 * HOUR])
    sunshine = SUNSHINE[int((wall - DAWN.timestamp()) // DAY) % len(SUNSHINE)]
    air_temp = 26 + 4 * sunshine * float(daily_wave(clock, 14.5)[0])
    return physics.Conditions(sunshine * float(clear_sky(clock, CLIMATE)[0]), air_temp=air_temp)


def two_days() -> Script:
    dawn = DAWN.timestamp()
    start = dawn + 4 * HOUR
    ponds, waters = [], {}
    for name, species, hectares, count, kw, photosynthesis, respiration in PONDS:
        aerators = paddlewheels(name, count, kw)
        ponds.append(Pond(name=name, species=species, area_ha=hectares, depth_m=DEPTH_M, aerators=aerators))
        pond = physics.Pond(
            photosynthesis=photosynthesis,
            respiration=respiration,
            aerator_transfer=chemistry.transfer_rate(count * kw, hectares * 10_000 * DEPTH_M),
            alkalinity=4.0,
            usual_ph=7.9,
            ammonia_load=0.006,
        )
        waters[name] = LivingWater(pond, conditions_at, start, ponds[-1].limits.do_aerate)
    captions = {
        start: "A clear day. The algae fill the ponds with oxygen.",
        dawn + DAY + 2 * HOUR: "A cloudy day. The algae make little, and tonight the ponds will run short.",
        dawn + 2 * DAY + 2 * HOUR: "The sun is back.",
    }
    return Script("A simulated farm", TIMEZONE, tuple(ponds), dict(waters), start, 2 * DAY, captions, endless=True)
