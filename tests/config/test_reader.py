import pytest

from gateway.config.reader import read_config
from gateway.core.errors import InputError
from tests.rig.programs import pondcast

EXAMPLE = """\
[farm]
name = "eluru"
timezone = "Asia/Kolkata"
state_dir = "state"
poll_seconds = 30

[mqtt]
host = "localhost"
port = 1883

[[pond]]
name = "north"
species = "tilapia"

[[pond.probe]]
model = "renke-rs-ldo"
port = "/dev/ttyUSB0"
address = 1

[[pond.aerator]]
name = "paddle-1"
relay = "tasmota"
topic = "north-paddle"
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "farm.toml").write_bytes(text.encode(encoding))
        return tmp_path / "farm.toml"

    return save


def test_the_example_has_safe_defaults(saved, tmp_path):
    config = read_config(saved(EXAMPLE))
    assert config.farm.state_dir == str(tmp_path / "state")
    assert config.ponds[0].limits.do_critical == 1.5
    assert not config.mqtt.allow_stop
    assert not config.ponds[0].aerators[0].allow_off_without_timer


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + EXAMPLE,
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("tasmota", "Tasmota").replace("renke-rs-ldo", "Renke-RS-LDO"),
        EXAMPLE.replace("address = 1", 'address = "1"').replace('"north"', '"north "'),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved, text):
    clean = read_config(saved(EXAMPLE))
    assert read_config(saved(text)) == clean


def test_names_and_species_as_people_write_them(saved):
    pond = read_config(saved(EXAMPLE.replace("north", "北塘 1").replace("tilapia", "Whiteleg Shrimp"))).ponds[0]
    assert (pond.name, pond.limits.do_aerate) == ("北塘 1", 4.5)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("poll_seconds", "pol_seconds", "[farm] has an unknown key 'pol_seconds'; did you mean 'poll_seconds'"),
        ("address", "adress", "pond 'north', probe 1 has an unknown key 'adress'; did you mean 'address'"),
        ('species = "tilapia"', "", "pond 'north' lacks 'species'"),
        ("tilapia", "tilapya", "choose from tilapia, catfish"),
        ("Asia/Kolkata", "India", "time zone 'India' is unknown"),
        ("= 30", "= 0", "poll_seconds must be a number, at least 1"),
        ("= 30", "= nan", "poll_seconds must be a number"),
        ("= 30", "= 0,5", "line 5"),
        ('"tasmota"', '"sonoff"', "relay must be one of"),
        ('"north"', '"north/1"', "must not contain / + #"),
        ('"north"', "“north”", "straight"),
        ("[[pond]]", "[pond]", "[[double brackets]]"),
        ('"tilapia"', '"tilapia"\ndo_warn = 4', "do_aerate (3.5)"),
        ('"north-paddle"', '"north-paddle"\nschedule = "1pm"', "13:00-14:30"),
        ("[[pond]]", '[[pond]]\nname = "north"\nspecies = "bass"\n[[pond]]', "two ponds are named 'north'"),
        ("= 30", "= " + "[" * 5000, "not valid TOML"),
        ("= 30", "= 30\n#" + "x" * 2_000_000, "over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(saved, old, new, words):
    with pytest.raises(InputError) as error:
        read_config(saved(EXAMPLE.replace(old, new, 1)))
    assert words in str(error.value)


def test_another_encoding_is_named(saved):
    with pytest.raises(InputError, match="UTF-8"):
        read_config(saved(EXAMPLE.replace("north", "北塘"), "gbk"))


def test_a_secret_is_never_quoted(saved):
    with pytest.raises(InputError) as error:
        read_config(saved(EXAMPLE.replace("port = 1883", "password = hunter2")))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("old", "new"), [("renke-rs-ldo", "renke-ldo"), ("renke-rs-ldo", "renke-rs-ph"), ("host", "hots")]
)
def test_run_refuses_in_one_line(saved, old, new):
    result = pondcast("run", saved(EXAMPLE.replace(old, new, 1)), timeout=120)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
