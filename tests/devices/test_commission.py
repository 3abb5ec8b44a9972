"""`pondcast commission`, at its prompts, beside a daemon on a fast clock."""

import re

import pytest

from gateway.core.commands import Override, Repair
from simulator.hardware import SimulatedBoard, SimulatedTasmota
from tests.rig.farm import Farm
from tests.rig.installer import Installer
from tests.rig.ntfy import Ntfy
from tests.rig.programs import eventually, pondcast

AIR = 7.8
SPEED = 40


@pytest.fixture
def farm(tmp_path, broker):
    with Farm(tmp_path, broker, ponds=("north", "south"), fast=True) as farm:
        yield farm


def walking(farm, *arguments):
    farm.start()
    farm.advance(60)
    farm.clock.speed, farm.clock.stop_at = SPEED, float("inf")
    return Installer("commission", *arguments, "-c", farm.path)


def lifts(installer, farm, water):
    installer.answers("leave it in the water")
    installer.sees("Lift it out now")
    farm.do[water] = AIR
    installer.answers("Put it back", "y", first=lambda: farm.do.update({water: 6.0}))


def watches(installer, turns):
    """Answers with what the eye sees."""
    installer.answers("ANY aerator.*Is everybody out of the water", "y")
    installer.sees(r"Is it turning[^\n]*: $")
    installer.types("y" if turns() else "n")
    installer.sees(r"Has it stopped[^\n]*: $")
    installer.types("n" if turns() else "y")


def proofs(farm):
    return dict(
        re.findall(r"^(?:ok|note|FIX) +\S+ +(.*?proof) +(.*)", pondcast("check", farm.path).stdout, re.MULTILINE)
    )


def aerator(farm, name="north"):
    return next(pond for pond in farm.daemon.status().ponds if pond.name == name).aerators[0]


def test_a_sound_farm_is_proved_in_two_goes_and_a_backup_carries_the_record(tmp_path, broker):
    with Farm(tmp_path, broker, fast=True) as farm:
        siren, phone = farm.enter_context(SimulatedTasmota("siren", broker.port)), Ntfy()
        board = farm.bus.add(SimulatedBoard(9))
        board.inputs[0] = True
        phone.start()
        farm.callback(phone.stop)
        more = f'[siren]\nrelay = "tasmota"\ntopic = "siren"\n[mains]\nport = "{farm.bus.port}"\naddress = 9\n'
        farm.path.write_text(f'{farm.path.read_text()}{more}[[contact]]\nname = "Ravi"\nurl = "{phone.url("ravi")}"\n')
        with walking(farm) as installer:
            lifts(installer, farm, "north")
            installer.answers("Proved.*Is everybody out of the water")  # a stray Enter is no yes
            installer.sees("Is everybody out of the water")
            assert installer.presses_ctrl_c() == 1
        assert not farm.relays["north"].relays[0].history
        assert proofs(farm) == {
            "aerator proof": "never proved: north/paddle",
            "siren proof": "never proved: siren",
            "phone proof": "never proved: Ravi",
            "mains proof": "never proved: mains input",
        }
        with Installer("commission", "-c", farm.path) as installer:
            installer.sees("1 of 4: the aerator paddle of north")
            watches(installer, lambda: farm.relays["north"].running)
            installer.answers("The siren will sound")
            installer.answers("Did it begin to sound", "y", first=lambda: eventually(lambda: siren.relays[0].history))
            installer.answers("quiet again", "y", first=lambda: eventually(lambda: not siren.running))
            installer.answers("This rings the phone")
            installer.answers("Did it ring", "y", first=lambda: eventually(lambda: phone.on("ravi")))
            installer.answers("Has everybody been told", "y")
            installer.sees("Switch off the breaker")
            board.inputs[0] = False
            installer.answers("Switch it on again", "y", first=lambda: board.inputs.insert(0, True))
            assert installer.ends() == 0, installer.screen
        (on, _), (off, _) = list(siren.relays[0].history)[:2]
        assert aerator(farm).override is None and off > on
        assert proofs(farm) == {"proof": "all 5 devices were proved on the farm"}
        assert pondcast("backup", "--config", farm.path, "--out", tmp_path / "b").returncode == 0
    (fresh := tmp_path / "fresh").mkdir()
    assert pondcast("restore", tmp_path / "b", "--config", fresh / "farm.toml").returncode == 0
    assert pondcast("commission", "--list", "-c", fresh / "farm.toml").stdout.count(" ok: ") == 5


def test_swapped_probes_and_swapped_aerators_are_caught(farm):
    """On the ground, what the configuration calls south is in the north pond."""
    with walking(farm, "NORTH") as installer:
        lifts(installer, farm, "south")
        installer.answers("controlled by the wrong water.*Start their aerators", "y")
        installer.sees("FAILED: it is the probe that the configuration calls renke-rs-ldo@2 of south")
        eventually(lambda: farm.relays["south"].running)
        watches(installer, lambda: farm.relays["south"].running)
        installer.answers("Did another one start or stop", "South/Paddle")
        installer.sees("FAILED: its relay switches south/paddle")
        assert installer.ends() == 1
    assert aerator(farm).override_until - farm.clock.now().wall > 11 * 3600, "the run for safety was ended"
    checked = pondcast("check", farm.path).stdout
    assert (checked.count("FIX   north"), checked.count("FIX   south")) == (2, 2)
    assert pondcast("status", "-c", farm.path).stdout.count("paddle has failed the installer's test") == 2


def test_inverted_wiring_is_caught_and_a_change_of_the_file_needs_a_new_proof(farm):
    farm.relays["north"].relays[0].normally_closed = True
    with walking(farm, "north") as installer:
        installer.answers("leave it in the water", "s")
        watches(installer, lambda: farm.relays["north"].running)
        installer.sees("FAILED: its wiring is inverted: set normally_closed = true")
        assert installer.ends() == 1
    assert "inverted" in proofs(farm)["paddle proof"]
    farm.path.write_text(farm.path.read_text().replace("normally_closed = false", "normally_closed = true", 1))
    assert proofs(farm)["aerator proof"] == "never proved: north/paddle, south/paddle"
    result = pondcast("commission", "-c", farm.path, input="")
    assert (result.returncode, "reload" in result.stderr) == (2, True)


def test_an_installer_who_leaves_halfway_leaves_no_aerator_held_off(farm):
    with walking(farm, "north") as installer:
        installer.answers("leave it in the water", "s")
        installer.answers("Is everybody out of the water", "y")
        installer.answers("Is it turning", "y")
        installer.sees("Has it stopped")
        farm.do["north"], farm.clock.speed = 3.0, float("inf")
        farm.advance(8 * 60)
        assert farm.relays["north"].running
        installer.types("y")
        installer.sees("Not proved. Before your answer came")
        assert installer.ends() == 1
    farm.do["south"], farm.clock.speed, farm.clock.stop_at = 6.0, SPEED, float("inf")
    with Installer("commission", "south", "-c", farm.path) as installer:
        installer.answers("leave it in the water", "s")
        installer.answers("Is everybody out of the water", "y")
        installer.answers("Is it turning", "y")
        installer.sees("Has it stopped")
        installer.presses_ctrl_c()
    assert aerator(farm, "south").override is None


@pytest.mark.parametrize(
    ("command", "do", "said"),
    [
        (Override(pond="north", state="off"), 6.0, "may be working on it"),
        (Repair(pond="north", aerator="paddle"), 6.0, "may be working on it"),
        (Override(pond="north", state="auto"), 2.2, "oxygen is low or unknown"),
    ],
)
def test_an_aerator_is_not_switched_when_that_could_harm(farm, command, do, said):
    farm.do["north"] = do
    with walking(farm, "north") as installer:
        assert farm.daemon.ask(command).accepted
        installer.answers("leave it in the water", "s")
        installer.sees(said)
        assert installer.ends() == 1
    assert farm.relays["north"].running == (do < 3)


def test_it_needs_the_daemon(farm):
    result = pondcast("commission", "-c", farm.path, input="")
    assert (result.returncode, "pondcast is not running" in result.stderr) == (1, True)
