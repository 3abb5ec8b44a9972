"""Random farms for the trials."""

import random
from typing import NamedTuple

from gateway.config.devices import Aerator, Input, Mains, Probe
from gateway.config.schema import Config, Farm, Mqtt, Pond

PONDS = 4
LORAWAN_SECONDS = 600


class TrialFarm(NamedTuple):
    config: Config
    interval: float  # between a probe's readings
    wired: bool  # a relay board on the gateway's battery: it answers in a power cut, and measures no power


def random_farm(rng: random.Random) -> TrialFarm:
    """One in four has no serial port: LoRaWAN probes, and a relay board behind a bridge."""
    lorawan = rng.random() < 0.25
    wired = lorawan or rng.random() < 0.3
    feedback = wired and rng.random() < 0.5

    def probe(address: int) -> Probe:
        if lorawan:
            return Probe(
                name=f"node-{address}",
                topic=f"{address}/up",
                values={"do": "do", "temp": "temp"},
                every_seconds=LORAWAN_SECONDS,
            )
        return Probe(model="renke-rs-ldo", port="bus", address=address)

    def aerator(number: int, index: int) -> Aerator:
        name = f"paddle-{index + 1}"
        if not wired:
            return Aerator(name=name, relay="tasmota", topic=f"{number}-{name}", kw=1.5)
        sensor = Input(input=index + 1) if feedback else None
        return Aerator(
            name=name,
            relay="modbus",
            port="tcp://bridge:502",
            address=number,
            channel=index + 1,
            kw=1.5,
            feedback=sensor,
        )

    def pond(number: int) -> Pond:
        return Pond(
            name=f"pond-{number}",
            species=rng.choice(["tilapia", "shrimp", "indian-carp"]),
            probes=tuple(probe(2 * number + index) for index in range(rng.choice([1, 1, 2]))),
            aerators=tuple(aerator(number, index) for index in range(rng.randint(1, 3))),
        )

    poll, stagger = rng.choice([10, 30, 30, 30, 60, 120]), rng.choice([0, 10, 15, 15, 30])
    generator = rng.choice([None, None, 4.5, 9.0])
    farm = Farm(name="trial", timezone="UTC", poll_seconds=poll, stagger_seconds=stagger, generator_kw=generator)
    ponds = tuple(pond(number + 1) for number in range(PONDS))
    config = Config(farm=farm, ponds=ponds, mqtt=Mqtt(allow_stop=True), mains=Mains(topic="mains"))
    return TrialFarm(config, LORAWAN_SECONDS if lorawan else poll, wired)
