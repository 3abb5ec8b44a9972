"""`backup` and `restore` on this machine. Over SSH they are part of a gateway's life, in test_install.py."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from gateway.core.commands import SetMode
from gateway.daemon.lifecycle import claim
from gateway.store.history import History
from tests.deploy.gateways import add_readings, farm_file
from tests.rig.farm import Farm
from tests.rig.programs import PONDCAST, ROOT, eventually, pondcast

RELEASED = ROOT / "tests/formats/state-0.1.0"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "sqlite-" not in path.name}


@pytest.fixture
def config(tmp_path):
    config = farm_file(tmp_path / "farm", "test")
    shutil.copytree(RELEASED, config.with_name("state"))
    return config


@pytest.fixture
def backup(config, tmp_path):
    assert pondcast("backup", "--config", config, "--out", tmp_path / "farm.backup").returncode == 0
    return tmp_path / "farm.backup"


def test_a_running_farm_comes_back_whole_after_its_card_has_died(tmp_path, broker, tmp_path_factory):
    out, bundle = tmp_path_factory.mktemp("safe") / "农场.backup", bytes(range(256)) * 10_000
    with Farm(tmp_path, broker, ["north", "south"], fast=True) as farm:
        farm.do["north"] = 1.0
        farm.start()
        farm.daemon.ask(SetMode(pond="south", mode="empty", confirm="south"))
        farm.advance(300)
        alarm = farm.alarms()["low_do"]
        eventually(lambda: History(farm.state_dir).alarms() and farm.daemon.store.latest_row.id)
        (farm.state_dir / "bundles").mkdir()
        for name in ("bundles/current.bundle", "learned.2.msgpack"):
            (farm.state_dir / name).write_bytes(bundle)
        readings, text = farm.stored(), farm.path.read_text()
        assert pondcast("backup", "--config", farm.path, "--out", out).returncode == 0
        assert stat.S_IMODE(out.stat().st_mode) == 0o600
        with claim(farm.state_dir):  # as `pondcast run` does
            assert "stop that one first" in pondcast("restore", out, "-c", farm.path, "--force").stderr
        farm.stop()

        shutil.rmtree(farm.state_dir)
        farm.path.unlink()
        assert pondcast("restore", out, "--config", farm.path).returncode == 0
        assert (farm.path.read_text(), stat.S_IMODE(farm.path.stat().st_mode)) == (text, 0o600)
        assert farm.stored() == readings
        assert {(farm.state_dir / name).read_bytes() for name in ("bundles/current.bundle", "learned.2.msgpack")} == {
            bundle
        }
        farm.start()
        assert farm.alarms()["low_do"].id == alarm.id
        assert {pond.name: pond.mode for pond in farm.daemon.status().ponds}["south"] == "empty"


def test_every_row_of_the_released_format_comes_back(config, backup, tmp_path):
    assert pondcast("restore", backup, "--config", tmp_path / "new/farm.toml").returncode == 0
    with (
        closing(sqlite3.connect(config.with_name("state") / "history.sqlite")) as old,
        closing(sqlite3.connect(tmp_path / "new/state/history.sqlite")) as new,
    ):
        for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            assert set(old.execute(f"SELECT * FROM {table}")) <= set(new.execute(f"SELECT * FROM {table}"))
    assert len(History(tmp_path / "new/state").commands()) == 5


@pytest.mark.parametrize("time", [2e9, 1e9], ids=["later", "under a wrong clock"])
def test_newer_data_is_refused_and_with_force_kept_aside(config, backup, time):
    state = config.with_name("state")
    add_readings(state, [(time, "north", 5.0)])
    config.write_text(edited := config.read_text() + "# edited")
    before = files(config.parent)
    refused = pondcast("restore", backup, "--config", config)
    assert (refused.returncode, "newer than the backup" in refused.stderr, files(config.parent)) == (2, True, before)
    assert pondcast("restore", backup, "--config", config, "--force").returncode == 0
    assert [len(list(History(folder).rows())) for folder in (state, state / "before-restore-1")] == [224, 225]
    assert (config.read_text(), config.with_name("farm.toml.restored").read_text() + "# edited") == (edited, edited)


def test_a_damaged_file_or_another_farms_changes_nothing(config, backup, tmp_path):
    whole, before = backup.read_bytes(), files(config.parent)
    other = farm_file(tmp_path / "other", "elsewhere")
    assert "is for the farm 'elsewhere'" in pondcast("restore", backup, "--config", other).stderr
    flipped = whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:]
    for content, cause in ((whole[:-3], "cut short"), (flipped, "damaged"), (b"", "not a")):
        backup.write_bytes(content)
        for place in (config, tmp_path / "new/farm.toml"):
            result = pondcast("restore", backup, "--config", place, "--force")
            assert (result.returncode, cause in result.stderr) == (2, True)
    assert (files(config.parent), (tmp_path / "new").exists(), files(other.parent).keys()) == (before, False, {other})


def test_a_backup_replaces_only_an_earlier_one_of_the_same_history(config, backup):
    assert pondcast("backup", "--config", config, "--out", config).returncode == 2
    assert pondcast("backup", "--config", config, "--out", backup).returncode == 0
    whole = backup.read_bytes()
    shutil.rmtree(config.with_name("state"))
    add_readings(config.with_name("state"), [(2e9, "north", 5.0)])
    assert "does not have" in pondcast("backup", "--config", config, "--out", backup).stderr
    assert backup.read_bytes() == whole


def test_no_file_crashes_the_reader_or_takes_much_memory_or_time(backup, tmp_path):
    result = subprocess.run([sys.executable, "-m", "tests.deploy.fuzz_backup", backup, tmp_path / "fuzz"], cwd=ROOT)
    assert result.returncode == 0


@pytest.mark.parametrize(
    ("right", "wrong"), [("rs-ldo", "typo"), ("address", "adress"), ("address = 1", 'address = "1')]
)
def test_after_a_refused_edit_a_backup_holds_the_configuration_that_runs(config, tmp_path, right, wrong):
    good, out, new = config.read_text(), tmp_path / "farm.backup", tmp_path / "new/farm.toml"
    (config.with_name("state") / "last-good.toml").write_text(good)
    config.write_text(edited := good.replace(right, wrong))
    assert "holds the last good one" in pondcast("backup", "--config", config, "--out", out).stdout
    assert pondcast("restore", out, "--config", new).returncode == 0
    assert (new.read_text(), new.with_name("farm.toml.refused").read_text()) == (good, edited)


def test_a_refused_change_of_the_state_folder_leaves_the_last_good_file(config):
    good, spare = config.read_text(), config.with_name("state") / "last-good.toml"
    environment = os.environ | {"STATE_DIRECTORY": str(spare.parent)}
    with subprocess.Popen([*PONDCAST, "run", config], env=environment, stderr=subprocess.PIPE, text=True) as daemon:
        eventually(lambda: spare.exists() and pondcast("status", "-c", config).stdout)
        config.write_text(good.replace("[farm]", '[farm]\nstate_dir = "usb"'))
        daemon.send_signal(signal.SIGHUP)
        assert any("state_dir cannot change" in line for line in daemon.stderr)
        daemon.terminate()
    assert spare.read_text() == good
