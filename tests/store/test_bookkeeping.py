"""Rows of the wrong type in the store's own tables, as a failing card or a careless edit leaves them."""

import sqlite3
from contextlib import closing

import pytest

from gateway.core.actions import Sample
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.message import say
from gateway.store import database
from gateway.store.history import History
from gateway.store.saved import Saved
from gateway.store.writer import Store
from simulator.clock import FastClock
from tests.rig.programs import eventually

NOON = 1_798_891_200.0
MODE = Saved("mode", str)
GARBLED = ["'x7'", "x'ff00'", "CAST(x'ff00' AS TEXT)", "NULL", "-3", "'{}'"]


def run(folder, *times, clock=None):
    with closing(Store(folder, clock=clock or FastClock(times[0]))) as store:
        mode = store.load(MODE)
        store.save(MODE, "empty")
        for time in times:
            store.add_sample(Sample("north", time, {"do": 5.0}))
    assert store.problem is None
    return mode, store.loss


def edit(folder, statement):
    with closing(sqlite3.connect(folder / database.FILE_NAME)) as connection, connection:
        connection.execute(statement)


def stored(folder):
    with History(folder) as history:
        history.outages(0, 2 * NOON), history.last_certain_id()
        return [sample.time - NOON for sample in history.samples("north")], len(history.hours("north"))


@pytest.mark.parametrize("value", GARBLED)
@pytest.mark.parametrize("key", database.NOTES)
def test_a_garbled_note_is_reported_and_costs_nothing(tmp_path, key, value):
    run(tmp_path, NOON)
    value = "''" if (key, value) == ("summarise_from", "-3") else value
    edit(tmp_path, f"REPLACE INTO memory VALUES ('{key}', {value})")
    assert stored(tmp_path) == ([0], 1)
    mode, loss = run(tmp_path, NOON + 3600)
    assert mode == "empty" and key in loss
    assert stored(tmp_path) == ([0, 3600], 2)


@pytest.mark.parametrize("key", ["migrated", "merged", "summarised"])
@pytest.mark.parametrize("value", ["1", "1.5", "1000000"])
def test_a_wrong_count_loses_no_reading(tmp_path, key, value):
    run(tmp_path, NOON, NOON + 30)
    edit(tmp_path, f"REPLACE INTO memory VALUES ('{key}', {value})")
    run(tmp_path, NOON + 3600)
    assert stored(tmp_path) == ([0, 30, 3600], 2)


@pytest.mark.parametrize("value", GARBLED)
def test_a_saved_value_of_the_wrong_type_is_reported(tmp_path, value):
    run(tmp_path, NOON)
    edit(tmp_path, f"UPDATE memory SET value = {value} WHERE key = 'mode'")
    assert run(tmp_path, NOON + 30) == (None, "mode")
    assert run(tmp_path, NOON + 60) == ("empty", "mode")


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("UPDATE memory SET value = CAST(value AS TEXT) WHERE key = 'mode'", ("empty", None)),
        ("UPDATE memory SET key = NULL WHERE key = 'mode'", (None, "unnamed")),
        ("UPDATE memory SET key = x'ff' WHERE key = 'mode'", (None, "unnamed")),
        ("INSERT INTO memory VALUES ('unreadable/soon', x'00')", ("empty", None)),
        ("DELETE FROM memory WHERE key = 'migrated'", ("empty", None)),
        ("UPDATE uptimes SET ended = NULL", ("empty", "uptimes")),
        ("UPDATE uptimes SET offset = 'x'", ("empty", "uptimes")),
    ],
)
def test_other_damage_stops_nothing(tmp_path, statement, outcome):
    run(tmp_path, NOON)
    edit(tmp_path, statement)
    assert stored(tmp_path) == ([0], 1)
    assert run(tmp_path, NOON + 30) == outcome


def test_an_unforeseen_error_is_reported_and_the_thread_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.store.writer.RETRY_SECONDS", 0.01)
    with closing(Store(tmp_path)) as store:
        with monkeypatch.context() as broken:
            broken.setattr("gateway.store.disk.Disk.commit", lambda *_, **__: int("x"))
            store.add_sample(Sample("north", NOON, {"do": 5.0}))
            assert "invalid literal" in eventually(lambda: store.problem).render()
        store.add_sample(Sample("north", NOON + 30, {"do": 5.0}))
    assert stored(tmp_path) == ([0, 30], 1)


@pytest.mark.parametrize("raised_before", [True, False])
def test_an_alarms_answer_and_end_move_with_a_corrected_clock(tmp_path, raised_before):
    def alarm(since, **more):
        return Alarm("a", "north", AlarmKind.LOW_DO, "critical", since, say("low"), **more)

    with closing(Store(tmp_path, clock=FastClock(NOON))) as store:
        if raised_before:
            store.add(alarm(NOON), NOON)
    wrong, clock = NOON - 86400, FastClock(NOON - 86400)
    clock.time_source = "none"
    over = alarm(NOON if raised_before else wrong, active=False, answered=wrong + 60, ended=wrong + 120)
    with closing(Store(tmp_path, clock=clock)) as store:
        store.add(over, wrong + 120)
        clock.jump(2 * 86400)
        store.keep_time(clock.now())
        store.add(over, clock.now().wall)
    with History(tmp_path) as history:
        [(_, kept)] = history.alarms()
    right = NOON + 86400
    assert (kept.since, kept.answered, kept.ended) == (NOON if raised_before else right, right + 60, right + 120)
