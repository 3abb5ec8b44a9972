"""Defaults, named buses and the farm's own units mean just what the long way of writing them means."""

import re
from pathlib import Path

import pytest
from msgspec.structs import astuple

from gateway.config.reader import parse_config
from gateway.config.species import SPECIES
from gateway.core.errors import InputError
from tests.rig.programs import ROOT

FARM = '[farm]\nname = "eluru"\ntimezone = "UTC"\nnormally_closed = true\n[mqtt]\n'
SHORT = """
[[bus]]
name = "East"
port = "/dev/ttyUSB0"
gap_seconds = 0.04

[defaults.pond]
species = "vannamei"
salinity = 15
depth_ft = 5
do_aerate = 4.8
aerators = 2

[defaults.probe]
model = "renke-rs-ldo"
bus = "east"

[defaults.aerator]
name = "paddle-{number}"
relay = "tasmota"
topic = "{pond}-{name}"
hp = 2

[[pond]]
name = "Pond A1"
area_acres = 2.5
probe = [{ address = 11 }]
"""
LONG = """
[[pond]]
name = "Pond A1"
species = "vannamei"
salinity = 15
depth_m = 1.524
area_ha = 1.011715
do_aerate = 4.8
probe = [{ model = "renke-rs-ldo", port = "/dev/ttyUSB0", gap_seconds = 0.04, address = 11 }]
aerator = [
    { name = "paddle-1", relay = "tasmota", topic = "pond-a1-paddle-1", kw = 1.4914 },
    { name = "paddle-2", relay = "tasmota", topic = "pond-a1-paddle-2", kw = 1.4914 },
]
"""


def read(text):
    return parse_config((FARM + text).encode(), Path("farm.toml"))


def test_the_short_way_means_the_same_as_the_long():
    assert read(SHORT) == read(LONG)


def test_a_ponds_own_words_win_also_in_another_unit():
    own = 'depth_m = 2\nsalinity = 0\naerator = [{ kw = 3, name = "Big One" }, { topic = "{pond}" }]'
    [pond] = read(SHORT.replace("address = 11", 'address = 11, port = "/dev/ttyS0"') + own).ponds
    assert (pond.depth_m, pond.salinity, pond.probes[0].port, pond.probes[0].gap_seconds) == (2, 0, "/dev/ttyS0", 0)
    assert [(each.name, each.topic, each.kw) for each in pond.aerators] == [
        ("Big One", "pond-a1-big-one", 3),
        ("paddle-2", "{pond}", 1.4914),
    ]


def test_a_default_for_one_kind_does_not_reach_another():
    other = """
        [[pond]]
        name = "cold"
        species = "trout"
        probe = [{ topic = "cold", values.do = "", every_seconds = 60 }]
        aerator = [{ relay = "modbus", bus = "east", address = 9, feedback = { bus = "east", address = 8 } }]
    """
    pond = read(SHORT.replace("hp = 2", "hp = 2\nallow_off_without_timer = true") + other).ponds[1]
    [aerator] = pond.aerators
    assert (pond.limits.do_aerate, pond.salinity, pond.probes[0].model) == (7, 15, None)
    assert (aerator.topic, aerator.allow_off_without_timer, aerator.kw) == (None, False, 1.4914)
    assert aerator.port == aerator.feedback.port == "/dev/ttyUSB0"


def test_a_contact_names_ponds_in_any_letter_case():
    [contact] = read(SHORT + '[[contact]]\nname = "Ravi"\nurl = "ntfy://x"\nponds = ["POND a1"]').contacts
    assert contact.ponds == ("Pond A1",)


def test_every_wired_device_may_name_a_bus():
    more = '[siren]\nrelay = "modbus"\nbus = "east"\n[mains]\nbus = "east"\n'
    config = read(SHORT + more + '[[weather]]\nmodel = "renke-rs-tbq"\nbus = "east"\naddress = 3')
    assert {device.port for device in (config.siren, config.mains, *config.weather)} == {"/dev/ttyUSB0"}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('bus = "east"', 'bus = "west"', "pond 'Pond A1', probe 1 names the bus 'west'; add a [[bus]]"),
        ("hp = 2", "hp = 2\nkw = 1.5", "has both hp and kw"),
        ("hp = 2", 'hp = "2 HP"', "[defaults.aerator], hp must be a number"),
        ("hp = 2", "hps = 2", "[defaults.aerator] has an unknown key 'hps'; did you mean 'hp'"),
        ("defaults.probe", "defaults.probes", "did you mean 'probe'"),
        ("area_acres", "area_acre", "pond 'Pond A1' has an unknown key 'area_acre'; did you mean 'area_acres'"),
        ("aerators = 2", "aerators = 1000000000", "aerators must be a whole number, at most 64"),
        ("[[bus]]", "[bus]", "[[double brackets]]"),
        ("[[bus]]", '[[bus]]\nname = "east"\nport = "/dev/ttyS0"\n[[bus]]', "two buses are named 'east'"),
        ('port = "/dev/ttyUSB0"', "", "bus 'East' lacks 'port'"),
        ("{ address = 11 }", "{}", "pond 'Pond A1', probe 1, a probe on Modbus needs `address`"),
        ("paddle-{number}", "paddle", "two aerators are named 'paddle'"),
        ("salinity = 15", "", "salinity of pond 'Pond A1' is not stated"),
        ("[[pond]]", "[defaults.probe.values]\noxygen = 1\n[[pond]]", "'oxygen' is unknown"),
        ("[[pond]]", "[siren]\nrelay = 'tasmota'\nfeedback = 3\nhp = 'x'\n[[pond]]", "[siren] has an unknown key"),
    ],
)
def test_a_mistake_is_named_where_it_was_typed(old, new, words):
    with pytest.raises(InputError) as error:
        read(SHORT.replace(old, new, 1))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("species", "do_aerate", "is_salty"),
    [
        *(("Rohu", 4, False), ("catla", 4, False), ("Scampi", 4.5, False), ("P. monodon", 4.5, True)),
        *(("Sea bass", 5, True), ("seabass", 5, True), ("barramundi", 5, True), ("Mud Crab", 5, True)),
        *(("CAMARÓN", 4.5, True), ("camaro\u0301n", 4.5, True), ("L.vannamei", 4.5, True), ("pangasius", 2.5, False)),
    ],
)
def test_species_as_farmers_name_them(species, do_aerate, is_salty):
    pond = f'[[pond]]\nname = "a"\nspecies = "{species}"\n'
    assert read(pond + "salinity = 5").ponds[0].limits.do_aerate == do_aerate
    if is_salty:
        with pytest.raises(InputError, match="salinity"):
            read(pond)
    else:
        assert read(pond).ponds[0].salinity == 0


def test_the_manuals_example_and_its_table_of_species_are_true():
    page = (ROOT / "docs/configuration.md").read_text()
    ponds = read(re.search(r"```toml\n(\[\[bus.*?)```", page, re.DOTALL)[1]).ponds
    assert [each.topic for pond in ponds for each in pond.aerators][::2] == ["a1-aerator-1", "a1-aerator-3", None]
    for name, limits in SPECIES.items():
        row = re.search(rf"^\| `{name}` \|(.*)", page, re.MULTILINE)[1]
        assert tuple(map(float, re.findall(r"[\d.]+", row))) == astuple(limits)
