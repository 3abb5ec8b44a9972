"""Checks that download too much for `make test`. Run them with `make portability`, on Debian 12."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from deploy import install_archive
from deploy.target import Target
from deploy.wheels import fetch_wheels
from tests.deploy.gateways import Gateway, add_readings, farm_file, new_ssh_config
from tests.rig.farm import Farm
from tests.rig.programs import ROOT, eventually

pytestmark = pytest.mark.timeout(3600)

UV = ROOT / ".tools/bin/uv"
ARM_PACKAGES = (
    "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libgcc-s1 libstdc++6 zlib1g libexpat1 "
    "libssl3 libffi8 libsqlite3-0 libbz2-1.0 liblzma5 libuuid1"
)
# onnxruntime crashes as it loads unless it finds an Arm processor here.
PI_4_CORE = (
    "processor\t: {}\nBogoMIPS\t: 108.00\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
)
FORECASTS = """
import json, math, platform
from gateway.forecast.backtest import Schedule, backtest
from gateway.forecast.bundle import STARTER, load_bundle
from gateway.core.actions import Sample
from gateway.core.forecast import Site

def water(time):
    day = 2 * math.pi * time / 86400
    return {"do": 6 - (3 + math.sin(day / 5)) * math.sin(day), "temp": 28 - math.sin(day)}

samples = [Sample("north", time, water(time)) for time in range(1_798_848_000, 1_798_848_000 + 4 * 86400, 900)]
found = backtest(load_bundle(STARTER), samples, Site(), Schedule(samples[-96].time))
print(json.dumps([platform.machine(), [[f.off.q10, f.off.q50, f.off.q90] for f in found]]))
"""


def unpack_debian(folder, architecture, packages, into):
    """With lists of its own, so that this computer's apt learns nothing of Arm."""
    (folder / "lists/partial").mkdir(parents=True)
    settings = {
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": os.devnull,
        "Dir::Cache": folder,
        "APT::Architecture": architecture,
        "APT::Architectures::": architecture,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", *packages.split()], cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, into], check=True)


@pytest.fixture(scope="module")
def arm_python(tmp_path_factory):
    """Debian's Python for a 64-bit Pi, with the very wheels and code that `install --wheels` would send it."""
    folder = tmp_path_factory.mktemp("arm")
    root = folder / "root"
    unpack_debian(folder / "arm64", "arm64", ARM_PACKAGES, root)
    unpack_debian(folder / "amd64", "amd64", "qemu-user-static", folder / "qemu")
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text("".join(map(PI_4_CORE.format, range(os.sysconf("SC_NPROCESSORS_CONF")))))
    site = root / "usr/lib/python3/dist-packages"
    for wheel in fetch_wheels(Target("Linux", "aarch64", 64, (3, 11), "2.36", True, "root", None, False, ()), folder):
        ZipFile(wheel).extractall(site)
    for name, content in install_archive.code().items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    python = root / "usr/bin/python3"
    qemu = f"{folder}/qemu/usr/bin/qemu-aarch64-static -cpu cortex-a72 -L {root} -0 {python}"
    python.write_text(f'#!/bin/sh\nexec {qemu} {root}/usr/bin/python3.11 "$@"\n')
    python.chmod(0o755)
    return python


def test_arm_forecasts_the_same_numbers(arm_python, tmp_path):
    (machine, theirs), (_, ours) = (
        json.loads(subprocess.check_output([python, "-c", FORECASTS], cwd=tmp_path))
        for python in (arm_python, sys.executable)
    )
    difference = np.abs(np.array(theirs) - np.array(ours))
    print(f"\n{machine}: {difference.size} numbers of {len(ours)} forecasts differ by at most {difference.max():.1e}")
    print(f"{np.count_nonzero(difference)} differ at all")
    assert machine == "aarch64"
    assert difference.max() < 1.5e-3  # forecasts are rounded to 0.001 mg/L, and a tie may fall either way


def test_the_daemon_guards_and_forecasts_on_arm(arm_python, tmp_path, broker):
    with Farm(tmp_path, broker, settings="") as farm:
        now = int(time.time())
        days = range(now - 3 * 86400, now, 600)
        add_readings(farm.state_dir, [(t, "north", 6 + 2 * math.sin((t - now) * math.pi / 43200)) for t in days])
        daemon = subprocess.Popen([arm_python, "-m", "gateway", "run", farm.path], cwd=tmp_path)
        farm.callback(daemon.wait)
        farm.callback(daemon.terminate)
        forecast = eventually(lambda: (status := farm.status()) and status.farm.ponds[0].forecast, 900)
        assert len(forecast.off.q50) == 12
        farm.do["north"] = 1.0
        eventually(lambda: "low_do" in farm.alarms() and farm.relays["north"].running, 300)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_could_install_a_gateway(source, tmp_path):
    if source == "wheel":
        subprocess.run([UV, "build", "--quiet", "--wheel", "-o", tmp_path, ROOT], check=True)
    # Older pips refuse a git address without a host.
    address = next(tmp_path.glob("*.whl")).as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv/bin"
    subprocess.run([programs / "pip", "install", "--quiet", f"pondcast[demo] @ {address}"], check=True)
    subprocess.run([programs / "pondcast", "demo", "--exit"], cwd=tmp_path, check=True)
    with closing(Gateway("pi", new_ssh_config(tmp_path), None)) as pi:
        install = [
            programs / "pondcast",
            "install",
            "pi",
            "-F",
            pi.ssh_config,
            "--config",
            farm_file(tmp_path, farm=""),
        ]
        subprocess.run([*install, "--wheels", tmp_path.parent / "wheels"], cwd=tmp_path, check=True)
        assert pi.status()["bundle"]


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_a_gateway_fetches_the_libraries_itself(version, tmp_path):
    found = subprocess.run([UV, "python", "find", "--no-project", "--system", version], capture_output=True, text=True)
    python = os.environ.get(f"PYTHON{version.replace('.', '')}") or found.stdout.strip()
    if not python:
        pytest.skip(f"Python {version} is not installed")
    with closing(Gateway("pi", new_ssh_config(tmp_path), None)) as pi:
        if version != "3.11":
            # A copy, since the gateway's user may not enter the home folder that holds the original.
            shutil.copytree(Path(python).resolve().parents[1], pi.root / "python", symlinks=True)
        said = pi.install("--config", farm_file(tmp_path, farm="")).stdout
        assert "from the package index" in said
        assert next(pi.root.glob("opt/pondcast/libraries/*")).name.startswith(f"python{version}-")
        assert pi.status()["bundle"]
