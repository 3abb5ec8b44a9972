"""`pondcast fleet --set-up`, and the mistakes that its file can have."""

import json
import stat
import subprocess

import pytest

from fleet.config import read_fleet
from gateway.config.reader import read_config
from gateway.core.errors import InputError
from tests.deploy.gateways import farm_file
from tests.rig.programs import pondcast, program

FILE = '[fleet]\nname = "Coast"\ntimezone = "Asia/Kolkata"\nhost = "localhost"\nfarms = ["eluru", "Rao & Sons", 7]\n'


def test_a_farm_keeps_its_login_when_others_come_and_go(tmp_path):
    (home := tmp_path / '100% "my" $fleet').mkdir()
    path, state = home / "fleet.toml", home / "fleet-state"
    path.write_text(FILE)
    assert "--set-up" in pondcast("fleet", path).stderr
    said = pondcast("fleet", "--set-up", cwd=home).stdout
    before = {name: (state / name).read_bytes() for name in ("fleet.crt", "farms/eluru.toml")}
    assert "New: eluru, Rao & Sons, 7." in said
    assert not any(password in said for password in json.loads((state / "logins.json").read_text()).values())
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    verify = [program("systemd-analyze"), "verify", "--recursive-errors=no", *state.glob("*.service")]
    assert subprocess.run(verify, capture_output=True, text=True).returncode == 0

    path.write_text(FILE.replace("Rao & Sons", "nellore"))
    assert "New: nellore." in pondcast("fleet", path, "--set-up").stdout
    assert before == {name: (state / name).read_bytes() for name in before}
    assert "rao" not in (state / "passwords").read_text() and not (state / "farms/Rao & Sons.toml").exists()
    farm = read_config(farm_file(tmp_path, more=before["farms/eluru.toml"].decode()))
    assert (farm.fleet.host, farm.fleet.ca_file) == ("localhost", str(tmp_path / "fleet.crt"))

    path.write_text(FILE.replace("localhost", "127.0.0.2"))
    refused = pondcast("fleet", path, "--set-up")
    assert (refused.returncode, "which the farms trust, is not for 127.0.0.2" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("7]", '"Eluru"]', "two farms are named 'eluru'"),
        ("farms", "farm", "did you mean 'farms'"),
        ("Asia/Kolkata", "India", "time zone"),
        ('"localhost"', '"mqtts://localhost:8883"', "a name or an address alone"),
        ('host = "localhost"', "", "either `host`"),
        ("7]", "7]\nsilent_minutes = 1", "at least 10"),
        ("7]", '7]\n[web]\nhost = "0.0.0.0"', "set a password"),
        ("7]", "7]\n[[pond]]", "describes one farm"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, advice):
    (path := tmp_path / "fleet.toml").write_text(FILE.replace(old, new))
    with pytest.raises(InputError, match=advice):
        read_fleet(path)


@pytest.mark.parametrize(
    "keys", ['host = "a\\ntopic # in"\npassword = "long-enough"', 'host = "a"\npassword = "x\\ntopic # in"']
)
def test_no_value_of_a_farm_becomes_a_line_of_mosquittos_file(tmp_path, keys):
    with pytest.raises(InputError, match=r"\[fleet\]"):
        read_config(farm_file(tmp_path, more=f"[fleet]\n{keys}"))
