import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest

from gateway.store import database
from gateway.store.history import History
from gateway.store.writer import Store
from tests.rig.programs import ROOT

RELEASED = ROOT / "tests/formats/state-0.1.0" / database.FILE_NAME
# The log grows two columns, and the process is killed just before its nth statement.
MIGRATE = """
import os, signal, sqlite3, sys
from pathlib import Path
from gateway.core import quantities
quantities.VARIABLES += ("nitrite", "orp")
from gateway.store import database

def connect(*arguments, real=sqlite3.connect, **options):
    connection = real(*arguments, **options)
    connection.set_trace_callback(lambda _: next(countdown) or os.kill(os.getpid(), signal.SIGKILL))
    return connection

sqlite3.connect = connect
for line in sys.stdin:
    steps, path = line.split()
    countdown = iter(range(int(steps), -1, -1))
    if not (child := os.fork()):
        database.open_for_writing(Path(path))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
GROW = """
import sys
from pathlib import Path
from gateway.core import quantities
quantities.VARIABLES = ("nitrite", *quantities.VARIABLES)
from gateway.core.actions import Sample
from gateway.store.history import History
from gateway.store.writer import Store

folder = Path(sys.argv[1])
before = list(History(folder).rows())
assert before and not any("nitrite" in sample.values for _, sample in before)
store = Store(folder)
store.add_sample(new := Sample("north", 2e9, {"nitrite": 0.3, "do": 5.0}))
store.close()
assert list(History(folder).rows()) == [*before, (before[-1][0] + 1, new)]
"""


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.iterdump())


@pytest.mark.parametrize("start", [RELEASED, os.devnull], ids=["released", "new"])
def test_a_kill_at_any_step_of_the_migrations_loses_nothing(tmp_path, start):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", MIGRATE], cwd=ROOT, **pipes) as migrator:

        def migrate(path, steps=10**6):
            print(steps, path, file=migrator.stdin, flush=True)
            return int(migrator.stdout.readline())

        assert migrate(whole := shutil.copyfile(start, tmp_path / "whole")) == 0
        for step in count():
            if (ending := migrate(path := shutil.copyfile(start, tmp_path / str(step)), step)) == 0:
                break
            assert ending == -signal.SIGKILL
            with History(tmp_path, path.name) as history:
                assert len(history.commands()) == (5 if start == RELEASED else 0)
            assert migrate(path) == 0
            assert dump(path) == dump(whole)
    assert step > 15


def test_a_new_log_column_works_on_an_old_database_before_and_after_the_daemon_opens_it(tmp_path):
    shutil.copy(RELEASED, tmp_path)
    subprocess.run([sys.executable, "-c", GROW, tmp_path], cwd=ROOT, check=True)


def test_a_file_that_a_later_release_has_migrated_further_is_still_used(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "CREATE TABLE harvests (kilograms);"))
        Store(tmp_path).close()
    with closing(Store(tmp_path)) as store:
        assert (store.has_loaded, store.problem) == (True, None)


@pytest.mark.parametrize("body", [b'{"command": {"command": "feed"}}', b'{"\xff', None])
def test_an_unreadable_row_hides_no_other(tmp_path, body):
    shutil.copy(RELEASED, tmp_path)
    with closing(database.open_for_writing(tmp_path / database.FILE_NAME)) as connection:
        for table in ("alarms", "replies", "aerators"):
            connection.execute(f"UPDATE {table} SET body = ? WHERE id % 2", [body])
    with History(tmp_path) as history:
        assert (len(history.alarms()), len(history.commands())) == (2, 2)
        assert history.aerator_changes("north", "paddle", 0)
