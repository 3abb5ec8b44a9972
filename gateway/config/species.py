"""Grow-out limits by species. They are proposals from general knowledge, which a farm should confirm."""

import re
import unicodedata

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
    # These borrow oxygen and ammonia from shrimp, bass or mitten crab, with the pH and warmth of their own water.
    "tiger-shrimp": Limits(4.5, 3.5, 2.5, 0.12, 0.5, 7.3, 8.8, 22, 33),
    "scampi": Limits(4.5, 3.5, 2.5, 0.12, 0.5, 7.0, 9.0, 22, 33),
    "barramundi": Limits(5.0, 4.0, 2.5, 0.05, 0.3, 7.0, 9.0, 22, 34),
    "mud-crab": Limits(5.0, 3.5, 2.5, 0.05, 0.3, 7.3, 9.0, 22, 34),
}
OTHER_NAMES = {
    "tilapia": "nile-tilapia 罗非鱼",
    "catfish": "channel-catfish",
    "pangasius": "basa",
    "indian-carp": "indian-major-carp rohu catla mrigal",
    "chinese-carp": "grass-carp silver-carp bighead-carp 草鱼",
    "shrimp": "whiteleg-shrimp vannamei camarón camaron camarón-blanco camaron-blanco 南美白对虾",
    "bass": "largemouth-bass 加州鲈",
    "mitten-crab": "大闸蟹",
    "swamp-eel": "黄鳝",
    "trout": "rainbow-trout 虹鳟",
    "tiger-shrimp": "monodon black-tiger black-tiger-shrimp tiger-prawn 斑节对虾",
    "scampi": "giant-river-prawn freshwater-prawn rosenbergii 罗氏沼虾",
    "barramundi": "seabass sea-bass asian-seabass asian-sea-bass",
    "mud-crab": "mudcrab 青蟹",
}
# Often or always kept in brackish or sea water.
SALT_WATER = {"shrimp", "tiger-shrimp", "barramundi", "mud-crab", "obscure-pufferfish", "tiger-pufferfish"}
GENUS = re.compile(r"\A([lpm]\.|penaeus|litopenaeus|macrobrachium)-?")


def limits_of(species: str) -> Limits:
    try:
        return SPECIES[usual_name(species)]
    except KeyError:
        raise ValueError(f"the species {species!r} is unknown; choose from {', '.join(SPECIES)}") from None


def is_salt_water(species: str) -> bool:
    return usual_name(species) in SALT_WATER


def usual_name(species: str) -> str:
    """Its key in `SPECIES`, if it is known."""
    key = GENUS.sub("", "-".join(unicodedata.normalize("NFKC", species).lower().replace("_", " ").split()))
    return next((usual for usual, others in OTHER_NAMES.items() if key in others.split()), key)
