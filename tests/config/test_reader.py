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
normally_closed = false
"""
MODBUS = 'model = "renke-rs-ldo"\nport = "/dev/ttyUSB0"\naddress = 1'
MQTT = 'topic = "a"\nevery_seconds = 600\nvalues = '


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
        EXAMPLE.replace("\n", "\r"),
        EXAMPLE.replace(" = ", "\u00a0=\u3000").replace("\n", "\u200b\u202f\n"),
        EXAMPLE.replace('"\n', '\u00a0"\n').replace('= "A', '= "\ufeffA').replace('"/dev', '"\u200e/dev'),
        EXAMPLE.replace("[mqtt]", "\ufeff[mqtt]  # it's \u00a0 \"here"),
        EXAMPLE.replace("tasmota", "Tasmota").replace("renke-rs-ldo", "Renke-RS-LDO"),
        EXAMPLE.replace("address = 1", 'address = "1"').replace('"north"', '"north "'),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved, text):
    clean = read_config(saved(EXAMPLE))
    assert read_config(saved(text)) == clean


def test_names_and_species_as_people_write_them(saved):
    pond = read_config(
        saved(EXAMPLE.replace("north", "北塘 1").replace("tilapia", 'Whiteleg Shrimp"\nsalinity = "15'))
    ).ponds[0]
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
        ("address = 1", "address \uff1d 1", "a fullwidth equals sign stands there"),
        ("normally_closed = false", "", "wiring of aerator 'paddle-1' of pond 'north' is not stated"),
        ("normally_closed = false", "normally_closed = False", "small letters"),
        ("tilapia", "Vannamei", "salinity of pond 'north' is not stated"),
        ("renke-rs-ldo", "dfrobot-sen0681", "salinity of pond 'north' is not stated"),
        ("[mqtt]", '[mains]\ntopic = "tele/plug/LWT"\n[mqtt]', "not whether the grid is there"),
        ("[mqtt]", '[mains]\ntopic = "shelly1/online"\n[mqtt]', "not whether the grid is there"),
        ("/dev/ttyUSB0", "rtu+tcp://bridge", 'written like "tcp://'),
        ("/dev/ttyUSB0", "tcp://bridge:http", 'written like "tcp://'),
        ("/dev/ttyUSB0", "modbus://bridge:502", 'written like "tcp://'),
        ("address = 1", "", "a probe on Modbus needs `address`"),
        (MODBUS, 'topic = "a"\nvalues = { do = "x" }', "a probe on MQTT needs `every_seconds`"),
        (MODBUS, MQTT + '{ oxygen = "x" }', "'oxygen' is unknown; the quantities are"),
        (MODBUS, MQTT + '{ do = { paht = "x" } }', "probe 1, [values], object contains unknown field `paht`"),
        (MODBUS, MQTT + "{ do = 3 }", "write each like"),
        (MODBUS, MQTT + '{ do = "x" }\nbroker = "ttn"', "add a [[broker]]"),
        ("= false", "= false\nfeedback = { input = 1 }", "`feedback` is either"),
        ("= 30", "= 30\n" + "a." * 5000 + "a = 1", "too deeply"),
        ("[farm]", "```toml\n[farm]", "remove the lines of ```"),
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


def test_odd_characters_in_a_name_or_a_password_are_kept(saved):
    text = EXAMPLE.replace('"north"', "'n\u200c\u00a01'").replace(
        "port = 1883", 'username = "u"\npassword = "\\"\u00a0"'
    )
    config = read_config(saved(text))
    assert (config.ponds[0].name, config.mqtt.password) == ("n\u200c\u00a01", '"\u00a0')


def test_the_farms_wiring_is_that_of_each_aerator_that_states_none(saved):
    second = '[[pond.aerator]]\nname = "paddle-2"\nrelay = "tasmota"\ntopic = "second"\n'
    siren = '[siren]\nrelay = "tasmota"\ntopic = "siren"\n'
    config = read_config(saved(EXAMPLE.replace("[mqtt]", "normally_closed = true\n[mqtt]") + second + siren))
    assert [relay.normally_closed for relay in (*config.ponds[0].aerators, config.siren)] == [False, True, False]


def test_a_file_of_the_first_release_names_all_that_it_lacks_and_still_leads_to_its_history(saved, tmp_path):
    path = saved(EXAMPLE.replace("normally_closed = false", "").replace("tilapia", "shrimp"))
    for command in ("run", "check"):
        result = pondcast(command, path, timeout=120)
        assert (result.returncode, "normally_closed" in result.stderr, "salinity" in result.stderr) == (2, True, True)
    assert read_config(path, to_run=False).farm.state_dir == str(tmp_path / "state")
