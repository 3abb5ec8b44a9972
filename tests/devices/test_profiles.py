"""Each profile against its manual's frames, and against a probe simulated from the register map."""

import math
import re
import struct

import pytest

from gateway.core.chemistry import pressure_at, saturation
from gateway.core.errors import InputError
from gateway.devices.probes.oxygen import corrected
from gateway.devices.probes.profiles import SHIPPED, load_profile, shipped_models
from gateway.devices.probes.profiles.schema import Value
from simulator.hardware import SimulatedProbe
from simulator.hardware.bus import Slave
from simulator.hardware.probes import MODELS
from tests.rig.programs import ROOT

TEMP_FRAMES = {"01 03 24 00 00 02 CE FB": "01 03 04 CD CC 7C 41 E4 50"}
MANUALS = {
    "yosemitech-y504": (
        {"01 03 26 00 00 04 4F 41": "01 03 08 00 00 8D 41 00 00 8D 41 12 65"},
        {"temp": 17.625, "do": 17.625 * saturation(17.625)},  # the manual's dummy values
    ),
    "yosemitech-y532": (
        {"01 03 28 00 00 02 CD AB": "01 03 04 33 33 F3 40 40 78", **TEMP_FRAMES},
        {"ph": 7.6, "temp": 15.8},
    ),
    "yosemitech-y560": (
        {
            "01 03 28 00 00 06 CC 68": "01 03 0C 33 33 F3 40 00 00 80 3F 66 66 A6 40 6C 7D",
            "01 03 26 00 00 04 4F 41": "01 03 08 85 EB D1 C0 00 00 E0 40 5C E6",
            **TEMP_FRAMES,
        },
        {"ammonium": 7.6, "ph": 7.0, "temp": 15.8},
    ),
    "seeed-s-rjy-01": (
        {"01 03 00 00 00 04 44 09": "01 03 08 00 62 00 02 01 01 00 01 3E 2D"},
        {"do": 0.98, "temp": 25.7},
    ),
}
OXYGEN_MODELS = [model for model in shipped_models() if "do" in load_profile(model).quantities]


class Playback(Slave):
    def __init__(self, frames):
        super().__init__(1, 9600)
        self.frames = {bytes.fromhex(asked)[2:-2]: bytes.fromhex(reply)[2:-2] for asked, reply in frames.items()}

    def answer(self, function, data):
        return self.frames[data]


def probe(bus, model, **keys):
    return [{"model": model, "port": bus.port, "address": 1, "name": "it", "timeout_seconds": 3, **keys}]


@pytest.mark.parametrize("model", MANUALS)
def test_the_manuals_frames(model, bus, rig):
    frames, values = MANUALS[model]
    bus.add(Playback(frames))
    assert rig(probe(bus, model)).poll()["it"] == pytest.approx(values, abs=1e-3)
    assert {asked.hex(" ").upper(): reply.hex(" ").upper() for asked, reply in bus.frames} == frames


def test_only_profiles_tested_against_a_manual_claim_one():
    assert {model for model in shipped_models() if load_profile(model).evidence == "manual"} == set(MANUALS)
    assert all(load_profile(model).source for model in shipped_models())
    assert set(MODELS) == set(shipped_models())


def test_the_manual_page_marks_every_model_with_its_evidence():
    page = (ROOT / "docs/devices.md").read_text()
    for model in shipped_models():
        assert re.search(rf"^\| `{model}` .*\| {load_profile(model).evidence} \|", page, re.MULTILINE), model


def test_the_manual_pages_own_profile_works(tmp_path):
    (own := tmp_path / "own.toml").write_text(
        re.search(r"```toml\n(title.*?)```", (ROOT / "docs/devices.md").read_text(), re.S)[1]
    )
    assert load_profile(str(own)).blocks[0].decode(bytes.fromhex("0271 0113")) == {"do": 6.25, "temp": 27.5}


def test_renke_is_asked_as_its_driver_asks(bus, rig):
    bus.add(SimulatedProbe("renke-rs-ldo", 1))
    rig(probe(bus, "renke-rs-ldo")).poll()
    assert [asked.hex(" ") for asked, _ in bus.frames] == ["01 03 00 00 00 06 c5 c8"]


@pytest.mark.parametrize("model", shipped_models())
def test_every_model_reads_the_water_it_is_in(model, bus, rig):
    water = {"do": 4.21, "temp": 27.5, "ph": 8.15, "ammonium": 0.73, "light": 640, "wind": 3.4}
    bus.add(SimulatedProbe(model, 1, source=lambda: water))
    expected = {quantity: water[quantity] for quantity in load_profile(model).quantities}
    assert rig(probe(bus, model)).poll()["it"] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("model", OXYGEN_MODELS)
def test_salinity_and_altitude_are_corrected(model, bus, rig):
    bus.add(SimulatedProbe(model, 1, do=4.0, salinity=30, pressure_atm=pressure_at(1500)))
    farm = rig(probe(bus, model), pond={"salinity": 30}, farm={"altitude_m": 1500})
    assert farm.poll()["it"]["do"] == pytest.approx(4.0, abs=0.01)


@pytest.mark.parametrize("model", ["renke-rs-ldo", "dfrobot-sen0681", "aqualabo-optod"])
@pytest.mark.parametrize("own_salinity", [12, 30])
def test_a_probe_that_corrects_for_itself_is_not_corrected_again(model, own_salinity, bus, rig):
    bus.add(SimulatedProbe(model, 1, do=4.0, salinity=30)).own_salinity = own_salinity
    assert rig(probe(bus, model), pond={"salinity": 30}).poll()["it"]["do"] == pytest.approx(4.0, abs=0.01)


def test_the_correction_does_not_disguise_a_frozen_probe(bus, rig):
    playback = bus.add(Playback({}))
    farm, seen = rig(probe(bus, "yosemitech-y504"), pond={"salinity": 30}), set()
    for temp in (28, 27.5, 27):
        playback.frames[bytes.fromhex("26000004")] = b"\x08" + struct.pack("<2f", temp, 0.8)
        seen.add(farm.poll()["it"]["do"])
    assert len(seen) == 1


def test_a_wrong_saturation_never_hides_a_crash():
    assert corrected({"do": 0.4, "saturation": 0.9, "temp": 28}, 30)["do"] <= 0.4


@pytest.mark.parametrize("temp", [-273.15, 6553.1])
def test_an_absurd_temperature_spoils_only_what_depends_on_it(temp):
    assert corrected({"do": 3.0, "saturation": 0.4, "temp": temp})["do"] == 3.0
    assert "do" not in corrected({"saturation": 0.4, "temp": temp})


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_nan_is_never_a_number(bad, bus, rig):
    registers = struct.pack(">3f", 0.8, bad, 28)
    bus.add(Playback({"0103 0000 0006 0000": f"0103 0c{registers.hex()} 0000"}))
    assert rig(probe(bus, "renke-rs-ldo", baud=9600)).poll() == {"it": "garbled"}


def test_frost_is_negative(bus, rig):
    bus.add(SimulatedProbe("renke-rs-ph", 1, temp=-0.5))
    assert rig(probe(bus, "renke-rs-ph")).poll()["it"]["temp"] == -0.5


@pytest.mark.parametrize(
    ("order", "wire"), [("ABCD", "40f33333"), ("CDAB", "333340f3"), ("BADC", "f3403333"), ("DCBA", "3333f340")]
)
def test_byte_orders(order, wire):
    assert Value(register=0, type="float", order=order).decode(bytes.fromhex(wire)) == pytest.approx(7.6)


def test_ammonia_probes_say_what_they_measure():
    for model in ("dfrobot-sen0711", "yosemitech-y560"):
        traits = load_profile(model)
        assert traits.ion_selective
        assert {"ammonium", "ph", "temp"} == traits.quantities


def test_a_users_own_profile_as_notepad_saves_it(bus, rig, tmp_path):
    own = tmp_path / "mine.toml"
    own.write_text((SHIPPED / "renke-rs-ph.toml").read_text().replace("0.01", "0.001"), "utf-8-sig", newline="\r\n")
    bus.add(SimulatedProbe("renke-rs-ph", 7, ph=8))
    assert rig([{"model": str(own), "port": bus.port, "address": 7}]).poll()["mine@7"]["ph"] == 0.8


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("count = 6", "count = 4", "register of `temp`"),
        ("values.do", "values.oxygen", "oxygen"),
        ("baud", "speed", "speed"),
        ('"float"', '"double"', "double"),
        ("[[read]]", "[[read]", "line"),
    ],
)
def test_a_bad_profile_is_named_with_its_fault(old, new, said, tmp_path):
    own = tmp_path / "mine.toml"
    own.write_text((SHIPPED / "renke-rs-ldo.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=f"mine.toml.*{said}"):
        load_profile(str(own))


def test_an_unknown_model_gets_a_suggestion():
    with pytest.raises(InputError, match="write 'renke-rs-ldo'"):
        load_profile("Renke-RS-LD0")
