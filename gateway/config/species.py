"""Grow-out limits by species. They are proposals from general knowledge, which a farm should confirm."""

from typing import Annotated

from msgspec import Meta

from gateway.config.fields import Section

Oxygen = Annotated[float, Meta(ge=0, le=15)]
Ammonia = Annotated[float, Meta(gt=0, le=20)]
Ph = Annotated[float, Meta(ge=0, le=14)]
Celsius = Annotated[float, Meta(ge=-2, le=45)]


class Limits(Section, frozen=True):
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


SPECIES = {
    "tilapia": Limits(3.5, 2.5, 1.5, 0.10, 0.6, 6.0, 9.5, 16, 35),
    "catfish": Limits(3.5, 2.5, 1.5, 0.10, 0.6, 6.5, 9.5, 4, 33),
    "pangasius": Limits(2.5, 1.5, 0.5, 0.10, 0.6, 6.0, 9.0, 22, 34),
    "indian-carp": Limits(4.0, 3.0, 2.0, 0.05, 0.4, 6.5, 9.0, 18, 35),
    "chinese-carp": Limits(4.0, 3.0, 2.0, 0.05, 0.4, 6.5, 9.0, 2, 33),
    "shrimp": Limits(4.5, 3.5, 2.5, 0.12, 0.5, 7.3, 8.8, 22, 33),
    "bass": Limits(5.0, 4.0, 2.5, 0.05, 0.3, 6.5, 9.0, 4, 32),
    "mitten-crab": Limits(5.0, 3.5, 2.5, 0.05, 0.3, 7.0, 9.2, 4, 32),
    "obscure-pufferfish": Limits(5.5, 4.5, 3.0, 0.05, 0.2, 7.0, 8.8, 11, 32),
    "tiger-pufferfish": Limits(5.5, 4.5, 3.0, 0.05, 0.2, 7.0, 8.8, 8, 28),
    "swamp-eel": Limits(3.0, 2.0, 1.0, 0.20, 1.0, 6.0, 8.5, 10, 30),
    "trout": Limits(7.0, 6.0, 5.0, 0.0125, 0.05, 6.5, 8.5, 2, 21),
}
OTHER_NAMES = {
    "nile-tilapia": "tilapia",
    "channel-catfish": "catfish",
    "whiteleg-shrimp": "shrimp",
    "vannamei": "shrimp",
    "largemouth-bass": "bass",
    "rainbow-trout": "trout",
    "罗非鱼": "tilapia",
    "南美白对虾": "shrimp",
    "加州鲈": "bass",
    "大闸蟹": "mitten-crab",
    "黄鳝": "swamp-eel",
    "虹鳟": "trout",
}


def limits_of(species: str) -> Limits:
    key = "-".join(species.lower().replace("_", " ").split())
    try:
        return SPECIES[OTHER_NAMES.get(key, key)]
    except KeyError:
        raise ValueError(f"the species {species!r} is unknown; choose from {', '.join(SPECIES)}") from None
