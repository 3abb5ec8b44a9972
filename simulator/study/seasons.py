"""The seasons that every way of aerating has to get through, with the same weather, upsets and probe errors."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from msgspec import structs

from gateway.config.devices import Aerator, Probe
from gateway.config.schema import SQUARE_METRES_PER_HA, Config, Farm, Pond
from gateway.core import chemistry
from simulator import pond as physics
from simulator.population import STUDY, log_uniform, random_climate, random_conditions, random_pond, random_start
from simulator.probe import OxygenProbe, random_probe
from simulator.weather import DAY, HOUR, Climate, random_weather

STEP_SECONDS = 300
STEP_HOURS = STEP_SECONDS / HOUR
SETTLING_DAYS = 3  # run but not scored
FIRST_ROW = SETTLING_DAYS * DAY // STEP_SECONDS
DELIVERY_ROWS = DAY // STEP_SECONDS  # from deciding on an aerator to having it in the pond
PONDS_PER_FARM = 3
SPECIES = ("tilapia", "catfish", "indian-carp", "shrimp")
PROBE = Probe(model="renke-rs-ldo", port="simulated", address=1, name="oxygen", clean_every_days=0)
AERATOR_SIZES = (0.6, 2.0)


@dataclass(frozen=True)
class Plan:
    """What to simulate: random farms, or as many random seasons of the farm in `config`."""

    farms: int
    days: int
    seed: int
    config: Config | None = None
    respiration: float | None = None
    forecast_seconds: float = HOUR  # a gateway forecasts more often, which takes longer and changes little

    @property
    def ponds(self) -> list[tuple[int, int]]:
        count = len(self.config.ponds) if self.config else PONDS_PER_FARM
        return [(farm, pond) for farm in range(self.farms) for pond in range(count)]


@dataclass(frozen=True)
class Season:
    config: Config  # of this pond alone
    pond: physics.Pond
    time: list[float]  # Unix time
    hour: list[float]  # on the farm's clock
    conditions: list[physics.Conditions]
    probe: OxygenProbe
    aerator_size: float
    transfer_per_kw: float

    @property
    def settings(self) -> Pond:
        return self.config.ponds[0]

    @property
    def first_water(self) -> physics.Water:
        return physics.fresh_water(self.pond, 7.0, self.conditions[0].air_temp + 3)

    def with_aerator(self, kw: float) -> "Season":
        name = f"added-{len(self.settings.aerators)}"
        aerators = (*self.settings.aerators, Aerator(name=name, relay="tasmota", topic=name, kw=kw))
        return replace(
            self,
            config=structs.replace(self.config, ponds=(structs.replace(self.settings, aerators=aerators),)),
            pond=replace(self.pond, aerator_transfer=self.pond.aerator_transfer + kw * self.transfer_per_kw),
        )


def draw_season(plan: Plan, farm_number: int, pond_number: int) -> Season:
    """The ponds of one farm share their weather."""
    rng = STUDY.rng(plan.seed, farm_number, 0)
    climate = random_climate(rng, STUDY)
    start = random_start(rng, climate)
    clock = start + np.arange(0.0, (plan.days + SETTLING_DAYS) * DAY, STEP_SECONDS)
    if plan.config:
        farm, settings = plan.config.farm, plan.config.ponds[pond_number]
        climate = _suited(climate, settings)
    else:
        farm, settings = Farm(name="random", timezone="UTC"), None
    weather = random_weather(rng, clock, climate)

    rng = STUDY.rng(plan.seed, farm_number, pond_number + 1)
    pond = random_pond(rng, STUDY)
    if plan.respiration:
        scale = plan.respiration / pond.respiration
        pond = replace(pond, respiration=plan.respiration, photosynthesis=scale * pond.photosynthesis)
    settings = settings or _random_settings(rng, pond)
    # A farm buys aerators for its stock: at a size of 1 they hold the warning limit against respiration at 28 °C.
    size = log_uniform(rng, *AERATOR_SIZES)
    headroom = chemistry.saturation(physics.REFERENCE_TEMP, settings.salinity) - settings.limits.do_warn
    pond = replace(pond, aerator_transfer=size * pond.respiration / max(headroom, 1.0))
    efficiency = rng.uniform(0.75, 1.1)
    pond, settings = _fitted(pond, settings, farm.altitude_m, efficiency)
    per_kw = efficiency * chemistry.transfer_rate(1, settings.volume_m3 or 1)

    # One pond at a time and one decision a step, so the farm's stagger and its generator play no part.
    farm = structs.replace(farm, poll_seconds=STEP_SECONDS, stagger_seconds=0, generator_kw=None)
    offset = datetime.fromtimestamp(start, farm.zone).utcoffset()
    time = clock - (offset.total_seconds() if offset else 0)
    conditions, probe = random_conditions(rng, weather, STUDY), random_probe(rng, weather)
    config = Config(farm=farm, ponds=(settings,))
    return Season(config, pond, time.tolist(), (clock / HOUR % 24).tolist(), conditions, probe, size, per_kw)


def _suited(climate: Climate, settings: Pond) -> Climate:
    """A configuration names no place, so its season is as warm as its species likes."""
    limits = settings.limits
    return replace(climate, latitude=climate.latitude / 2, air_temp=limits.temp_high - 8)


def _random_settings(rng: np.random.Generator, pond: physics.Pond) -> Pond:
    names = [f"paddle-{number + 1}" for number in range(rng.integers(1, 4))]
    return Pond(
        name="pond",
        species=SPECIES[rng.integers(len(SPECIES))],
        salinity=pond.salinity,
        depth_m=pond.depth_m,
        aerators=tuple(Aerator(name=name, relay="tasmota", topic=name) for name in names),
    )


def _fitted(pond: physics.Pond, settings: Pond, altitude_m: float, efficiency: float) -> tuple[physics.Pond, Pond]:
    """Make the physics and the settings agree. Where the settings leave out an area or a power, chance decides."""
    area_ha = settings.area_ha or 1.0
    per_kw = chemistry.transfer_rate(1, area_ha * SQUARE_METRES_PER_HA * settings.depth_m)
    by_chance = pond.aerator_transfer / per_kw / max(1, len(settings.aerators))
    # A schedule would cost only pondcast, since the timer and the threshold know of none.
    aerators = tuple(
        structs.replace(each, kw=(settings.area_ha and each.kw) or by_chance, schedule=()) for each in settings.aerators
    )
    pond = replace(
        pond,
        depth_m=settings.depth_m,
        salinity=settings.salinity,
        pressure_atm=chemistry.pressure_at(altitude_m),
        aerator_transfer=efficiency * per_kw * sum(each.kw or 0 for each in aerators),
    )
    return pond, structs.replace(settings, area_ha=area_ha, probes=(PROBE,), aerators=aerators)
