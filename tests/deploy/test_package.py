"""What travels to a gateway, and which gateways are turned away."""

import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

from deploy import install_archive
from deploy.installer.broker import with_mqtt_keys
from deploy.link import Link
from deploy.target import REQUIREMENTS, Target
from deploy.wheels import requirements_for
from gateway.core.errors import InputError
from tests.rig.programs import ROOT, program

UNIT = ROOT / "systemd/pondcast.service"
PI = Target("Linux", "aarch64", 64, (3, 11), "2.36", True, "sudo", None, False, ())


def test_the_requirements_are_those_of_the_lock():
    options = ["--frozen", "--quiet", "--no-dev", "--no-emit-project", "--no-header", "--no-annotate"]
    locked = subprocess.check_output([ROOT / ".tools/bin/uv", "export", *options], cwd=ROOT, text=True)
    assert REQUIREMENTS.read_text() == locked, "run `make requirements`"


def test_a_wheel_carries_what_a_checkout_does(built):
    script = "from deploy import install_archive; print(install_archive.SOURCE, *install_archive.code(), sep='\\n')"
    source, *files = subprocess.check_output(
        [sys.executable, "-c", script], cwd=built / "wheel", text=True
    ).splitlines()
    assert source == str(built / "wheel")
    assert files == list(install_archive.code())
    assert (built / "wheel/deploy/systemd" / UNIT.name).read_bytes() == UNIT.read_bytes()


def test_wheels_are_chosen_for_the_gateways_python_and_not_ours():
    numpys = [re.findall(r"(?m)^numpy==\S+", requirements_for(replace(PI, python=(3, minor)))) for minor in (11, 13)]
    assert [len(found) for found in numpys] == [1, 1]
    assert numpys[0] != numpys[1]


@pytest.mark.parametrize(
    ("facts", "advice"),
    [
        ({"bits": 32, "python": (3, 9)}, r"32-bit system.*Raspberry Pi OS Lite \(64-bit\)"),
        ({"python": (3, 9)}, "3.11 or later"),
        ({"systemd": False}, "systemd"),
        ({"privilege": "none"}, "log in as root"),
    ],
)
def test_an_unfit_system_is_told_what_to_do(facts, advice):
    with pytest.raises(InputError, match=advice):
        replace(PI, **facts).require_fit("pi")


@pytest.mark.parametrize("host", ["-oProxyCommand=true", " "])
def test_a_host_is_never_an_option(host):
    with pytest.raises(InputError, match="is no host"):
        Link(host)


def test_the_login_is_added_only_where_it_is_sure_to_land():
    assert with_mqtt_keys("[mqtt]\r\nport = 1", {"password": "x"}) == '[mqtt]\r\npassword = "x"\r\nport = 1'
    assert with_mqtt_keys("[ mqtt ]", {"password": "x"}) == '[ mqtt ]\npassword = "x"'
    with pytest.raises(InputError, match="give a `username`"):
        with_mqtt_keys("mqtt = {port = 1}", {"password": "x"})


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/pondcast/current/bin/pondcast", sys.executable))
    command = [program("systemd-analyze"), "verify", "--recursive-errors=no", unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_unit_is_hardened_and_leaves_the_serial_port_usable():
    subprocess.run([program("systemd-analyze"), "security", "--offline=true", "--threshold=30", UNIT], check=True)
    keys = dict(re.findall(r"(?m)^(\w+)=(.*)", UNIT.read_text()))
    assert not {"PrivateDevices", "DevicePolicy", "DeviceAllow", "ProtectClock", "PrivateUsers"} & keys.keys()
    assert (keys["SupplementaryGroups"], keys["StartLimitIntervalSec"]) == ("dialout", "0")
