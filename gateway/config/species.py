"""Grow-out limits by species. They are proposals from general knowledge, which a farm should confirm."""

from gateway.core.limits import Limits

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
SALT_WATER = {"shrimp", "obscure-pufferfish", "tiger-pufferfish"}  # often or always kept in brackish or sea water


def limits_of(species: str) -> Limits:
    try:
        return SPECIES[_key(species)]
    except KeyError:
        raise ValueError(f"the species {species!r} is unknown; choose from {', '.join(SPECIES)}") from None


def is_salt_water(species: str) -> bool:
    return _key(species) in SALT_WATER


def _key(species: str) -> str:
    key = "-".join(species.lower().replace("_", " ").split())
    return OTHER_NAMES.get(key, key)
