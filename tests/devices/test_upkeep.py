"""`pondcast address` and `pondcast calibrate`, at their prompts, with and without a daemon on the port."""

import json
import re
import signal

import click
import pytest

from gateway.commissioning import address, calibrate
from gateway.commissioning.access import Gateway
from gateway.config.reader import read_config
from gateway.core.chemistry import saturation
from gateway.core.commands import Record, SetMode
from gateway.core.errors import PondcastError
from gateway.daemon import requests
from gateway.devices.modbus.port import BusError, Station
from gateway.devices.probes import sources_of
from gateway.devices.probes.profiles import SHIPPED, load_profile, shipped_models
from gateway.devices.probes.profiles.upkeep import calibration_of
from simulator.hardware import SimulatedBoard, SimulatedBridge, SimulatedProbe
from tests.rig.farm import Farm
from tests.rig.installer import Installer
from tests.rig.programs import eventually, pondcast

AIR = saturation(28)
ADDRESSED = [model for model in shipped_models() if load_profile(model).addressing]
CALIBRATED = [model for model in shipped_models() if load_profile(model).calibration]
# From the makers' manuals and the drivers that quote them.
FRAMES = {
    "yosemitech-y504": "01 10 30 00 00 01 02 14 00 99 53",
    "dfrobot-sen0708": "01 10 01 20 00 02 04 00 01 01 91 6d db",
}


def write_farm(folder, port, *probes, more=""):
    ponds = "".join(
        f'[[pond]]\nname = "p{n}"\nspecies = "tilapia"\nsalinity = 0\n'
        f'probe = [{{ port = "{port}", timeout_seconds = 0.2, {keys} }}]\n'
        for n, keys in enumerate(probes, 1)
    )
    (path := folder / "farm.toml").write_text(f'[farm]\nname = "f"\ntimezone = "UTC"\n{ponds}{more}')
    return path


def quick_profile(folder, model):
    """The shipped one, for a probe that settles at once."""
    (folder / "quick.toml").write_text((SHIPPED / f"{model}.toml").read_text() + "settle_seconds = 0.2\n")
    return "quick.toml"


def gateway_of(path):
    return Gateway(read_config(path), path.with_name("state"))


@pytest.fixture
def agreeing(monkeypatch):
    """An installer who says yes to everything, after doing what `agreeing.does` makes of each instruction."""

    class Agreeing:
        def does(self, instruction):
            pass

    person = Agreeing()
    monkeypatch.setattr(click, "confirm", lambda question, default: person.does(question) or True)
    monkeypatch.setattr(click, "prompt", lambda instruction, **_: person.does(instruction) or "")
    monkeypatch.setattr(address, "SAVING_SECONDS", 0)
    return person


@pytest.fixture
def farm(tmp_path, broker):
    with Farm(tmp_path, broker, ponds=("north", "south"), fast=True) as farm:
        yield farm


def pond(farm, name="north"):
    return next(pond for pond in farm.daemon.status().ponds if pond.name == name)


@pytest.mark.parametrize("model", ADDRESSED)
def test_each_model_takes_its_address(model, tmp_path, bus, agreeing, capsys):
    probe = bus.add(SimulatedProbe(model, load_profile(model).address))
    gateway = gateway_of(write_farm(tmp_path, bus.port, f'model = "{model}", address = 20'))
    assert address.Addresser(gateway, None, None).run(list(address.wired_devices(gateway.config))) == []
    assert probe.address == 20
    assert re.search(r"Register 0x\w+ is .*Address 20 is written, and was read back", capsys.readouterr().out, re.S)
    assert model != "yosemitech-y504" or FRAMES[model] in [request.hex(" ") for request, _ in bus.frames]


@pytest.mark.parametrize("model", CALIBRATED)
def test_each_model_reads_true_after_its_calibration(model, tmp_path, bus, agreeing):
    probe = bus.add(SimulatedProbe(model, 3, do=5.0, ph=7.8))
    probe.settings.drift, probe.settings.ph_drift = 1.15, 0.4

    def moves(instruction):
        if buffer := re.search(r"fresh pH ([\d.]+)", instruction):
            probe.values["ph"] = float(buffer[1])
        elif "wet sponge" in instruction or "hang it back" in instruction:
            probe.values |= {"do": AIR if "sponge" in instruction else 5.0, "ph": 7.8}

    agreeing.does = moves
    gateway = gateway_of(write_farm(tmp_path, bus.port, f'model = "{quick_profile(tmp_path, model)}", address = 3'))
    [source] = sources_of(gateway.config)
    calibrate.Calibrator(gateway, source, calibration_of(source.profile), False).run()
    values = source.reading(calibrate.measure(gateway.port(bus.port), source.station, source.profile), 0).values
    assert (values.get("do", 5), values.get("ph", 7.8)) == pytest.approx((5, 7.8), abs=0.03)
    assert model != "dfrobot-sen0708" or FRAMES[model][3:-6] in [request.hex(" ")[3:-6] for request, _ in bus.frames]


def test_identical_probes_and_a_board_get_their_addresses_one_by_one(tmp_path, bus):
    board = f'[[pond.aerator]]\nname = "a"\nrelay = "modbus"\nport = "{bus.port}"\naddress = 9\nnormally_closed = true'
    keys = ("address = 11", "address = 12, baud = 9600")
    path = write_farm(tmp_path, bus.port, *(f'model = "renke-rs-ldo", {each}' for each in keys), more=board)
    first, second, spare = (SimulatedProbe("renke-rs-ldo", 1) for _ in range(3))
    first.moves_at_once = second.settings.needs_restart = True
    with Installer("address", "-c", path) as installer:
        installer.sees("probe renke-rs-ldo@11 of pond p1: address 11.*0x07D0 is unconfirmed")
        installer.answers("May it be written", "y")
        installer.answers("Connect it")
        installer.sees("No answer")
        installer.answers("Connect it", first=lambda: (bus.add(first), bus.add(spare)))
        installer.sees("no other device has its address")
        installer.answers("Connect it", first=lambda: bus.slaves.remove(spare))
        installer.sees("Address 11 is written, and was read back: 28 °C, DO 6 mg/L")
        installer.sees("Connect it")
        assert pondcast("scan", bus.port, "--addresses", 11, "--baud", 4800).returncode == 0, "it kept the port"
        assert installer.presses_ctrl_c() == 1
    with Installer("address", "-c", path) as installer:
        installer.sees("It has its address already")
        installer.answers("May it be written", "y")
        installer.answers("Connect it", first=lambda: bus.add(second))
        installer.answers("Switch its power off and on", first=second.settings.restart)
        installer.answers("relay board.*May it be written", "y")
        installer.answers("Connect it", first=lambda: bus.add(SimulatedBoard(1)))
        assert installer.ends() == 0
    assert [(slave.address, slave.baud) for slave in bus.slaves] == [(11, 4800), (12, 9600), (9, 9600)]


def test_what_is_not_known_is_said_and_not_guessed(tmp_path, bus):
    bus.add(SimulatedProbe("dfrobot-sen0711", 1))
    path = write_farm(tmp_path, bus.port, 'model = "dfrobot-sen0711", address = 5')
    result = pondcast("address", "-c", path, input="")
    assert (result.returncode, "register for its address is not known" in result.stdout) == (1, True)
    result = pondcast("calibrate", "P1", "-c", path)
    assert (result.returncode, "not known how to calibrate" in result.stderr) == (2, True)
    assert "choose from p1" in pondcast("calibrate", "p9", "-c", path).stderr
    assert {request[1] for request, _ in bus.frames} == {3}


def test_a_new_probe_on_a_running_farm_never_speaks_for_another_pond(farm):
    """North has the address that new probes ship with, and south's probe is being replaced."""
    farm.path.write_text(farm.path.read_text().replace("baud = 115200", "timeout_seconds = 0.2"))
    north, new = farm.probes["north"], SimulatedProbe("renke-rs-ldo", 1, do=AIR)
    north.baud, farm.bus.slaves = 4800, [north]
    farm.start()
    farm.advance(120)
    with Installer("address", "SOUTH", "-c", farm.path) as installer:
        installer.answers("May it be written", "y")
        installer.answers("belongs to the probe renke-rs-ldo@1 of pond north.*Unplug it")
        installer.answers("Unplug it", first=farm.bus.slaves.clear)
        installer.answers("Connect it", first=lambda: (farm.bus.add(new), farm.advance(60)))
        assert "do" not in pond(farm).values
        installer.answers("Does it hang in the water of south", "n")
        installer.sees("counts as out of the water")
        installer.answers("plugged in again", "y", first=lambda: (farm.bus.add(north), farm.advance(30)))
        assert installer.ends() == 0
    eventually(lambda: farm.advance(30) or "`pondcast set POND normal`" in pondcast("check", farm.path).stdout)
    farm.advance(35 * 60)
    assert (north.address, new.address) == (1, 2)
    assert pond(farm).values["do"] == pytest.approx(6, abs=0.1)
    assert (pond(farm, "south").level, farm.relays["south"].running) in {("critical", True), ("unknown", True)}


@pytest.fixture
def calibrating(farm, tmp_path):
    """The installer, with north's probe steady in air. The water is near saturation, so the lifting cannot be seen."""
    text = farm.path.read_text().replace('"renke-rs-ldo"', f'"{quick_profile(tmp_path, "renke-rs-ldo")}"')
    farm.path.write_text(text)
    farm.probes["north"].settings.drift, farm.do["north"] = 1.1, 0.92 * AIR
    farm.start()
    farm.advance(120)
    with Installer("calibrate", "North", "-c", farm.path) as installer:
        installer.answers("0x1010 is from a driver.*Begin", "y")
        installer.answers("wet sponge", first=lambda: farm.do.update(north=AIR))
        installer.sees("It reads 11[01]% of saturation, and should read 100%")
        yield installer


def test_a_calibration_beside_the_daemon_is_recorded_and_the_other_pond_is_guarded_meanwhile(farm, calibrating):
    farm.do["south"] = 3.0
    farm.advance(6 * 60)
    assert (farm.relays["south"].running, farm.relays["north"].running, farm.alarms()) == (True, False, {})
    calibrating.answers("shall it be calibrated there", "y")
    calibrating.answers("Is it in the water", "y", first=lambda: (farm.do.update(north=5.0), farm.advance(30)))
    assert calibrating.ends() == 0
    farm.advance(60)
    assert (pond(farm).mode, pond(farm).values["do"]) == ("normal", pytest.approx(5, abs=0.1))
    assert re.search(
        r"calibration north/quick@1  ok: it read 11", pondcast("commission", "--list", "-c", farm.path).stdout
    )
    assert all(sample.values["do"] < 8.2 for sample in farm.stored())


@pytest.mark.parametrize("leaves_by", [None, signal.SIGINT, signal.SIGKILL])
def test_a_probe_left_on_the_bank_is_never_believed(farm, calibrating, leaves_by):
    calibrating.sees("shall it be calibrated there")
    if leaves_by:
        calibrating.presses_ctrl_c(leaves_by)
        assert ("pondcast set north normal" in calibrating.screen) == (leaves_by == signal.SIGINT)
    if leaves_by == signal.SIGKILL:
        farm.stop()
        farm.start()
    farm.advance(34 * 60)
    assert farm.relays["north"].running
    assert farm.alarms()["probe_suspect"].severity == "critical"
    assert farm.probes["north"].settings.gain == 1
    farm.do["north"] = 5.0
    if not leaves_by:  # a worker has hung it back, and the installer returns to the prompt
        calibrating.types("y")
        calibrating.answers("Meanwhile it has moved.*wet sponge", "s")
        calibrating.answers("Is it in the water", "y")
        assert (calibrating.ends(), farm.probes["north"].settings.gain) == (1, 1)
    else:
        assert pondcast("set", "north", "normal", "-c", farm.path).returncode == 0
    farm.advance(60)
    assert pond(farm).values["do"] == pytest.approx(5.5, abs=0.1)


def test_a_probe_that_is_still_in_the_pond_or_ignores_the_write_is_not_called_calibrated(tmp_path, bus):
    probe = bus.add(SimulatedProbe("yosemitech-y504", 1, do=4.0))
    probe.settings.drift, probe.settings.locked = 0.9, True
    path = write_farm(tmp_path, bus.port, f'model = "{quick_profile(tmp_path, "yosemitech-y504")}", address = 1')
    with Installer("calibrate", "p1", "-c", path) as installer:
        installer.answers("pondcast is not running.*Begin", "y")
        installer.answers("wet sponge")
        installer.answers("too far off.*wet sponge", first=lambda: probe.values.update(do=AIR))
        assert {request[1] for request, _ in bus.frames} == {3}
        installer.answers("shall it be calibrated there", "y")
        installer.answers("did not take: it reads 90%.*Is it in the water", "y")
        assert installer.ends() == 1
    assert re.search(r"FIX +p1 +quick@1 calibration +the calibration did not take", pondcast("check", path).stdout)
    assert json.loads((tmp_path / "state/commissioning.jsonl").read_text().splitlines()[-1])["passed"] is False


def test_calibrating_one_probe_leaves_the_correction_of_another(farm):
    more = f'[[pond.probe]]\nname = "ph"\nmodel = "renke-rs-ph"\nport = "{farm.bus.port}"\naddress = 7\n'
    farm.path.write_text(farm.path.read_text() + more)
    farm.bus.add(SimulatedProbe("renke-rs-ph", 7))
    farm.start()
    farm.advance(60)
    farm.daemon.ask(Record(pond="south", do=4.5))
    assert farm.daemon.ask(Record(pond="south", probe="ph", calibrated=True)).accepted
    assert pond(farm, "south").probes[0].correction
    farm.daemon.ask(SetMode(pond="south", mode="empty", confirm="south"))
    gateway_of(farm.path).put_back("south", "ph")
    assert pond(farm, "south").mode == "empty"


def test_the_daemon_scans_for_the_installer_but_switches_no_coil(tmp_path, broker):
    with SimulatedBridge() as bridge, Farm(tmp_path, broker, fast=True) as farm:
        farm.path.write_text(farm.path.read_text().replace(farm.bus.port, bridge.port))
        bridge.add(farm.probes["north"])
        board = bridge.add(SimulatedBoard(9))
        farm.start()
        eventually(lambda: pond(farm).values)
        connections = bridge.connections
        assert "relay board" in pondcast("scan", bridge.port, "--addresses", 9, "-c", farm.path).stdout
        assert bridge.connections == connections, "it threw the daemon off the bridge"
        with pytest.raises(BusError, match="refused"):
            gateway_of(farm.path).port(bridge.port).write(Station(9), 5, 0, 0xFF00)
        assert not board.relays[0].on

        farm.path.write_text(farm.path.read_text().replace("address = 1", "address = 4"))
        with pytest.raises(PondcastError, match="reload"):
            gateway_of(farm.path).refuse_other_wiring()
        assert requests.status(farm.state_dir).farm.ponds[0].values
