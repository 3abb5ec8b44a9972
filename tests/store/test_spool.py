import random
import shutil
import subprocess
import sys
import time
from contextlib import closing

from gateway.core.actions import Sample
from gateway.store import spool
from gateway.store.history import History
from gateway.store.writer import Row, Store
from tests.deploy.gateways import add_readings
from tests.rig.programs import ROOT, eventually

START = 1798912800.0
# Prints the number of each reading as soon as the store has written it. They move to the database every 30.
WRITE = f"""
import sys, time
from itertools import count
from pathlib import Path
from gateway.core.actions import Sample
from gateway.store.writer import Store

store = Store(Path(sys.argv[1]))
for number in count(store.last_reading_id + 1):
    store.add_sample(Sample("north", {START} + 30 * number, {{"do": float(number)}}))
    while not store.latest_row.id:
        time.sleep(0)
    print(number, flush=True)
"""


def add(store, numbers):
    for number in numbers:
        store.add_sample(Sample("north", START + number, {"do": float(number)}))
        eventually(lambda: store.latest_row.id)


def stored(folder):
    with History(folder) as history:
        return [(row, sample.values["do"]) for row, sample in history.rows()]


def killed_copy(tmp_path, numbers):
    """The folder as a kill leaves it."""
    with closing(Store(tmp_path / "running")) as store:
        add(store, numbers)
        return shutil.copytree(tmp_path / "running", tmp_path / "killed")


def test_kills_lose_and_repeat_no_reading_and_a_reader_never_sees_a_gap(tmp_path):
    chance = random.Random(0)
    for _ in range(8):
        with subprocess.Popen([sys.executable, "-c", WRITE, tmp_path], cwd=ROOT, stdout=subprocess.PIPE) as writer:
            written = int(writer.stdout.readline())
            until = time.monotonic() + chance.uniform(0.01, 0.1)
            while time.monotonic() < until:
                assert (rows := stored(tmp_path)) == [(n, n) for n in range(1, max(written, len(rows)) + 1)]
            writer.kill()
            written = int((writer.stdout.read().split() or [written])[-1])
        assert stored(tmp_path) in ([(n, n) for n in range(1, written + more)] for more in (1, 2))


def test_every_query_sees_the_newest_readings(tmp_path):
    with closing(Store(tmp_path)) as store, History(tmp_path) as history:
        store.tracks_unsent = True
        add(store, [1, 2, 3])
        assert [row for row, _ in history.unsent(0, 9, 9)] == [1, 2, 3]
        store.mark_sent(Row(1))
        store.mark_sent(Row(3))
        store.add_sample(south := Sample("south", START + 4, {"ph": 8.0}))
        eventually(lambda: store.latest_row.id)
        assert history.ponds() == ["north", "south"]
        assert list(history.samples("south")) == [south]
        assert history.means("north", START, START + 9, 60) == [Sample("north", START + 3, {"do": 2.0})]
        assert [row for row, _ in history.unsent(0, 9, 9)] == [2, 4]
    with History(tmp_path) as history:
        assert [row for row, _ in history.unsent(0, 9, 9)] == [2, 4]


def test_a_power_cut_that_tears_the_spool_costs_only_its_last_line(tmp_path):
    folder = killed_copy(tmp_path, [1, 2, 3, 4])
    file = folder / spool.FILE_NAME
    file.write_bytes(file.read_bytes()[:-9] + bytes(500))
    with closing(Store(folder)) as store:
        add(store, [5])
    assert [do for _, do in stored(folder)] == [1, 2, 3, 5]


def test_a_spool_that_was_merged_and_comes_back_after_a_power_cut_adds_nothing(tmp_path):
    folder = killed_copy(tmp_path, [1, 2, 3])
    shutil.copy(folder / spool.FILE_NAME, tmp_path / "running")
    assert len(stored(tmp_path / "running")) == 3
    Store(tmp_path / "running").close()
    assert len(stored(tmp_path / "running")) == 3


def test_spooled_readings_outlast_a_release_that_knows_no_spool(tmp_path):
    folder = killed_copy(tmp_path, [1, 2, 3])
    add_readings(folder, [(START + 4, "north", 4.0)])
    before = stored(folder)
    Store(folder).close()
    assert stored(folder) == before
    assert sorted(do for _, do in before) == [1, 2, 3, 4]
