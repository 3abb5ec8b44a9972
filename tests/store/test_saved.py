import sqlite3
import threading
from contextlib import closing
from math import inf

import pytest
from msgspec import Struct

from gateway.store import database
from gateway.store.saved import Saved
from gateway.store.writer import Store
from tests.rig.programs import eventually


class Limit(Struct):
    low: float
    high: float = inf


FIRST = Saved("limit", float)
SECOND = Saved("limit", Limit, 2, {1: (float, Limit)})
THIRD = Saved("limit", list[Limit], 3, {1: (float, Limit), 2: (Limit, lambda limit: [limit])})


def save(folder, saved, value):
    with closing(Store(folder)) as store:
        store.save(saved, value)


def load(folder, saved):
    with closing(Store(folder)) as store:
        return store.load(saved)


def on_disk(folder):
    with closing(sqlite3.connect(folder / database.FILE_NAME)) as connection:
        return dict(connection.execute("SELECT key, value FROM memory WHERE typeof(value) = 'blob'"))


def test_the_first_version_is_plain_json_under_its_name(tmp_path):
    save(tmp_path, FIRST, 2.5)
    assert on_disk(tmp_path)["limit"] == b"2.5"


def test_a_value_is_upgraded_step_by_step_and_may_then_hold_infinities(tmp_path):
    save(tmp_path, FIRST, 2.5)
    assert load(tmp_path, THIRD) == [Limit(2.5)]
    save(tmp_path, SECOND, Limit(-inf))
    assert load(tmp_path, THIRD) == [Limit(-inf)]


def test_after_a_rollback_neither_release_sees_a_stale_value(tmp_path):
    save(tmp_path, FIRST, 1.0)
    save(tmp_path, SECOND, Limit(2.0))
    assert load(tmp_path, FIRST) is None
    save(tmp_path, FIRST, 3.0)
    assert load(tmp_path, SECOND) == Limit(3.0)


def test_an_unreadable_value_is_kept_aside_and_reported_through_a_restart(tmp_path):
    save(tmp_path, SECOND, Limit(2.0))
    save(tmp_path, Saved("limit", str), "no number")
    assert load(tmp_path, SECOND) is None
    with closing(Store(tmp_path)) as store:
        assert (store.load(SECOND), store.loss) == (None, "limit")
    assert b'"no number"' in on_disk(tmp_path).values()


def test_a_family_comes_back_in_order_without_its_deleted_and_unreadable_members(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.save(SECOND.member("3"), Limit(3))
        store.save(FIRST.member("1"), 1)
        store.save(FIRST.member("2"), 2)
        store.save(Saved("limit/4", str), "no number")
        store.delete(SECOND.member("2"))
    with closing(Store(tmp_path)) as store:
        assert list(store.load_all(SECOND).items()) == [("1", Limit(1)), ("3", Limit(3))]
        assert store.loss == "limit"


@pytest.mark.parametrize("before", [1.0, None])
def test_a_slow_disk_makes_nobody_miss_or_overwrite_a_value(tmp_path, monkeypatch, before):
    save(tmp_path, FIRST.member("old"), 5.0)
    if before:
        save(tmp_path, FIRST, before)
    disk_answers, open_database = threading.Event(), database.open_for_writing
    monkeypatch.setattr("gateway.store.writer.OPEN_SECONDS", 0)
    monkeypatch.setattr(database, "open_for_writing", lambda path: disk_answers.wait(60) and open_database(path))
    late = []
    with closing(Store(tmp_path)) as store:
        assert (store.load(FIRST, late.append), store.load_all(FIRST, late.append)) == (None, {})
        store.save(FIRST, 2.0)
        store.deliver_late()
        disk_answers.set()
        eventually(lambda: store.has_loaded)
        store.deliver_late()
    monkeypatch.undo()
    assert late == ([before] if before else []) + [{"old": 5.0}]
    assert load(tmp_path, FIRST) == (before or 2.0)
