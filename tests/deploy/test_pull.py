import csv
import random
import shutil
import stat
from contextlib import closing

import pytest

from deploy.protocol import Farm, Mark, Rows
from deploy.pulled_folder import PulledFolder
from gateway.core.errors import PondcastError
from gateway.store.database import FILE_NAME, set_aside
from gateway.system.log_format import field_text
from tests.deploy.gateways import add_readings, farm_file
from tests.rig.programs import free_port
from trainer.logs import read_logs

NOON = 1_798_891_200
POND = '=north, "old"'


@pytest.fixture(scope="module")
def installed(new_gateway):
    pi = new_gateway("pi")
    pi.install("--no-start")
    return pi


@pytest.fixture
def pi(installed, tmp_path):
    """A gateway whose every reading has a DO of its own, so that a lost or repeated row shows."""
    pi, noise = installed, random.Random(0)
    shutil.rmtree(pi.state, ignore_errors=True)
    pi.config.parent.parent.mkdir(exist_ok=True)
    farm_file(pi.config.parent, pond=POND, farm=f'state_dir = "{pi.state}"', more="# a secret")
    pi.written, pi.out = [], tmp_path / "Rao's farm"

    def record(count, start=NOON):
        values = [noise.uniform(2, 9) for _ in range(count)]
        add_readings(pi.state, [(start + 60 * step, POND, value) for step, value in enumerate(values)])
        pi.hand_over(pi.root / "var")
        pi.written += values

    pi.record = record
    return pi


def pull(pi, host="pi", fails=False):
    result = pi.operate("pull", host, "--out", pi.out)
    assert bool(result.returncode) == fails, result.stderr
    return result


def pulled(pi):
    with (pi.out / "log.csv").open(newline="") as log:
        rows = list(csv.DictReader(log))
    assert {field_text(row["pond"]) for row in rows} <= {POND}
    return [float(row["do"]) for row in rows]


def test_only_new_rows_come_whatever_the_clock_does(pi):
    assert "0 new rows" in pull(pi).stdout
    pi.record(30)
    assert "30 new rows" in pull(pi).stdout
    assert list(read_logs([pi.out / "log.csv"]).table["pond"]) == [POND] * 30
    for start in (NOON - 14 * 86400, NOON + 400 * 86400, NOON):
        pi.record(5, start)
        assert "5 new rows" in pull(pi).stdout
    assert "0 new rows" in pull(pi).stdout
    assert pulled(pi) == pi.written


def test_a_cut_keeps_what_came_and_the_next_pull_goes_on(pi):
    pi.record(20_000)
    log = pi.out / "log.csv"
    with pi.link_that_breaks("weak", down=100_000, once=lambda: log.exists() and log.stat().st_size > 1000) as host:
        assert "pull again for the rest" in pull(pi, host, fails=True).stderr
    kept = len(pulled(pi))
    assert 0 < kept < 20_000
    assert f"{20_000 - kept:,} new rows" in pull(pi).stdout
    assert pulled(pi) == pi.written


@pytest.mark.parametrize("rows_since", [3, 40], ids=["shorter", "longer"])
def test_a_new_database_is_fetched_whole(pi, rows_since):
    pi.record(20)
    pull(pi)
    shutil.rmtree(pi.state)
    pi.record(rows_since)
    assert "replaced" in pull(pi).stderr
    assert pulled(pi) == pi.written


def test_a_database_put_back_from_a_backup_repeats_nothing(pi, tmp_path):
    pi.record(5000)
    shutil.copytree(pi.state, tmp_path / "backup")
    pi.record(10)
    pull(pi)
    shutil.rmtree(pi.state)
    shutil.copytree(tmp_path / "backup", pi.state)
    pi.record(25)
    with pi.link_that_breaks("weaker", down=45_000) as host:
        pull(pi, host, fails=True)
    assert "25 new rows" in pull(pi).stdout
    assert pulled(pi) == pi.written


def test_rows_in_a_database_set_aside_as_damaged_are_still_fetched(pi):
    pi.record(10)
    pull(pi)
    pi.record(7)
    set_aside(pi.state / FILE_NAME)
    (pi.state / "damaged-2.sqlite").write_bytes(b"past reading" * 100)
    pi.record(4)
    assert "damaged-2.sqlite" in pull(pi).stderr
    assert "0 new rows" in pull(pi).stdout
    assert pulled(pi) == pi.written


def test_the_configuration_is_private_and_an_earlier_copy_is_kept(pi):
    pull(pi)
    copy, first = pi.out / "config/farm.toml", pi.config.read_bytes()
    assert copy.read_bytes() == first
    pi.config.write_bytes(first + b"\n# edited")
    pull(pi)
    pull(pi)
    [earlier] = pi.out.glob("config/earlier/*/farm.toml")
    assert (copy.read_bytes(), earlier.read_bytes()) == (pi.config.read_bytes(), first)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy.parent, copy, earlier)] == [0o700, 0o600, 0o600]


def test_an_edited_log_is_left_alone_and_a_deleted_one_is_fetched_again(pi):
    pi.record(10)
    pull(pi)
    log = pi.out / "log.csv"
    log.write_bytes(edited := log.read_bytes().replace(b"\n", b"\r\n"))
    assert "move it aside" in pull(pi, fails=True).stderr
    assert log.read_bytes() == edited
    log.unlink()
    pull(pi)
    assert pulled(pi) == pi.written


def test_another_farm_is_not_mixed_in(pi):
    pull(pi)
    pi.config.write_text(pi.config.read_text().replace("eluru", "elsewhere"))
    assert "holds the farm 'eluru'" in pull(pi, fails=True).stderr
    assert "eluru" in (pi.out / "config/farm.toml").read_text()


def test_several_hosts_each_get_a_folder_and_one_that_fails_stops_no_other(pi):
    pi.record(10)
    pi.alias("twin", pi.port)
    pi.alias("gone", free_port())
    result = pi.operate("pull", "gone", "pi", "twin", "--out", pi.out)
    assert (result.returncode, result.stdout.count("10 new rows"), "gone: FAILED" in result.stdout) == (1, 2, True)
    assert (pi.out / "pi/log.csv").read_text() == (pi.out / "twin/log.csv").read_text()
    assert "share a folder" in pi.operate("pull", "pi", "root@pi").stderr


def test_the_log_grows_a_column_with_the_gateway_and_keeps_it_after_a_rollback(tmp_path):
    for number, (header, line) in enumerate([("time,do", "1,5"), ("time,do,orp", "2,5,300"), ("time,do", "3,5")]):
        with closing(PulledFolder(tmp_path)) as folder:
            folder.begin(Farm("eluru", f"{header}\n", {}))
            folder.add(Rows([f"{line}\n"], Mark(number, ""), False))
    assert folder.log.read_text().split() == ["time,do,orp", "1,5,", "2,5,300", "3,5,"]


def test_an_append_that_a_crash_cut_short_is_done_again(tmp_path, monkeypatch):
    def crash(_):
        raise KeyboardInterrupt

    farm, second = Farm("eluru", "time\n", {}), Rows(["b\n", "c\n"], Mark(3, "c"), False)
    with closing(PulledFolder(tmp_path)) as folder, monkeypatch.context() as patch:
        folder.begin(farm)
        folder.add(Rows(["a\n"], Mark(1, "a"), True))
        folder.finish()
        patch.setattr("os.fsync", crash)
        with pytest.raises(KeyboardInterrupt):
            folder.add(second)
    with closing(PulledFolder(tmp_path)) as folder:
        assert folder.request().after == Mark(1, "a")
        folder.begin(farm)
        folder.add(second)
    assert folder.log.read_text() == "time\na\nb\nc\n"


def test_two_pulls_cannot_share_a_folder(tmp_path):
    with closing(PulledFolder(tmp_path)), pytest.raises(PondcastError, match="another pull"):
        PulledFolder(tmp_path)


@pytest.mark.parametrize("name", ["../outside", "{folder}/outside"])
def test_a_gateway_cannot_write_outside_the_folder(tmp_path, name):
    with closing(PulledFolder(tmp_path)) as folder, pytest.raises(PondcastError, match="outside"):
        folder.begin(Farm("eluru", "time\n", {name.format(folder=tmp_path): b"text"}))
    assert not (tmp_path / "outside").exists()
