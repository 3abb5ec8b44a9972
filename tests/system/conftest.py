"""`.system/` keeps what does not depend on the code under test: Debian's disk, the release and its card."""

import io
import subprocess
import tarfile
import zlib
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.rig.programs import ROOT
from tests.system import image
from tests.system.farm import Farm, configuration

WORK = ROOT / ".system"
UPGRADED_CARD = WORK / "upgraded.qcow2"
RELEASED_COMMIT = "9d1e063"


@pytest.fixture(scope="session")
def released():
    """The released commit, with its own locked libraries."""
    folder = WORK / "released"
    if not (folder / ".venv/bin/pondcast").exists():
        packed = subprocess.check_output(["git", "archive", RELEASED_COMMIT], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
        subprocess.run([ROOT / ".tools/bin/uv", "sync", "--frozen", "--quiet", "--no-dev"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def released_card(released):
    """A fresh machine on which the release has been installed by its own `install`."""
    if not (WORK / "image/disk").exists():
        image.build(WORK / "image")
    old = configuration(states_wiring=False)
    if not (card := WORK / f"image/released-{zlib.crc32(old.encode()):08x}.qcow2").exists():
        with logged(Farm(WORK, WORK / "last")) as farm:
            farm.pi.insert_card(farm.pi.image / "disk")
            farm.pi.boot()
            said = farm.operate("install", "pi", "--config", farm.file(old), source=released)
            assert all(words in said for words in ("Installing python3-venv", "Installing Mosquitto", "is guarding"))
            farm.connect_relays()
            farm.pi.run("pondcast set harvested empty --confirm harvested", "pi")
            farm.is_guarded()
            farm.pi.keep_card(card)
    return card


@contextmanager
def logged(farm):
    with farm:
        try:
            yield farm
        finally:
            farm.keep_logs()


@pytest.fixture(scope="session")
def running():
    """The one machine. It goes on from step to step, for as long as they pass."""
    slot = SimpleNamespace(farm=None)
    yield slot
    if slot.farm:
        slot.farm.close()


@pytest.fixture
def farm(running, released_card):
    """With its machine switched off."""
    if running.farm:
        running.farm.close()
        running.farm = None
    with logged(Farm(WORK, WORK / "last")) as farm:
        yield farm


@pytest.fixture
def upgraded(running, released_card, request):
    if not running.farm:
        assert UPGRADED_CARD.exists(), "this step needs the card that the upgrade leaves: run that step first"
        running.farm = Farm(WORK, WORK / "last")
        running.farm.do[running.farm.spares.pop(0)] = 0.7  # it crashed during the upgrade, and has its alarm
        running.farm.start(UPGRADED_CARD)
    farm, failures = running.farm, request.session.testsfailed
    yield farm
    if request.session.testsfailed > failures:
        farm.keep_logs(request.node.name)
        farm.close()
        running.farm = None


def pytest_runtest_logreport(report):
    """The run is long, so a failure is explained at once."""
    if report.failed and report.nodeid.startswith("tests/system/"):
        print(f"\n{report.longreprtext}", flush=True)
