"""`set empty`, the disk fills, `set normal`, a kill. A limit on the size of files plays the full disk."""

import resource
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from gateway.store import reserve
from gateway.store.saved import Saved
from gateway.store.writer import Store
from tests.rig.programs import ROOT, eventually

MODE, OTHER = Saved("mode", str), Saved("other", int)
SAVE = """
import os, resource, sys, threading, time
from pathlib import Path
from gateway.store.saved import Saved
from gateway.store.writer import Store

def fill():
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), resource.RLIM_INFINITY))

if sys.argv[3] == "before the start":
    fill()
store, mode, saved = Store(Path(sys.argv[1])), Saved("mode", str), threading.Event()
print(store.load(mode, late=print))
fill()
store.save(mode, "normal", saved.set)
while not (saved.wait(0.01) or (store.path.with_name("saved.failed")).exists()):
    pass
print(saved.is_set(), flush=True)
os._exit(0)
"""


def on_a_full_disk(folder, room, when="while it runs"):
    command = [sys.executable, "-B", "-c", SAVE, folder, str(room), when]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()


def look(folder):
    with closing(Store(folder)) as store:
        return store.load(MODE), store.may_be_stale(MODE)


@pytest.fixture
def folder(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.save(MODE, "empty")
        store.save(OTHER, 7)
    return tmp_path


def test_the_reserve_takes_the_save_and_serves_a_start_on_the_full_disk(folder):
    assert (folder / reserve.FILE_NAME).stat().st_blocks * 512 >= reserve.SIZE
    assert on_a_full_disk(folder, 500) == ["empty", "True"]
    assert on_a_full_disk(folder, 500, "before the start") == ["normal", "True"]
    with closing(Store(folder)) as store:
        assert (store.load(MODE), store.load(OTHER), store.may_be_stale(MODE)) == ("normal", 7, False)
        store.save(MODE, "cleaning")
    assert look(folder) == ("cleaning", False)


@pytest.mark.parametrize("room", [0, 5], ids=["nothing is written", "the reserve is torn"])
@pytest.mark.parametrize("when", ["while it runs", "before the start"])
def test_a_lost_save_marks_the_value_as_stale_until_it_is_saved_again(folder, room, when):
    assert on_a_full_disk(folder, room, when)[1] == "False"
    assert look(folder) == look(folder) == ("empty", True)
    with closing(Store(folder)) as store:
        store.save(MODE, "normal")
    assert look(folder) == ("normal", False)


def test_a_kill_on_a_sound_disk_makes_nothing_stale(folder):
    assert on_a_full_disk(folder, resource.RLIM_INFINITY) == ["empty", "True"]
    assert look(folder) == ("normal", False)


def test_the_values_move_to_the_database_that_replaces_a_damaged_one(folder, tmp_path_factory):
    on_a_full_disk(folder, 500)
    for path in folder.glob("history.sqlite*"):
        path.write_bytes(b"rubbish" * 1000)
    with closing(Store(folder)) as store:
        eventually(lambda: store.damage)
    shutil.copy(store.path, fresh := tmp_path_factory.mktemp("fresh"))
    assert look(fresh) == ("normal", False)
