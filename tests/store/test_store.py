import sqlite3
import threading
from zoneinfo import ZoneInfo

import pytest

from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.core.message import say
from gateway.core.status import AeratorStatus
from gateway.store.history import History, log_line
from gateway.store.saved import Saved
from gateway.store.writer import Store
from tests.rig.programs import eventually

START = 1798912800.0


def fill(folder, samples, **options):
    store = Store(folder, **options)
    for index, sample in enumerate(samples):
        store.add_sample(sample)
        if index % 1000 == 0:
            written = threading.Event()
            store.save(Saved("mark", int), index, written.set)
            written.wait(60)
    store.close()
    return History(folder)


def test_readings_come_back_whole_by_time_and_by_arrival_across_a_clock_jump(tmp_path):
    times = [START + 30 * n for n in range(3000)] + [START + 30 * n for n in range(2000)]
    samples = [Sample("北塘'; --", time, {"do": n / 100, "aeration": 0.0}) for n, time in enumerate(times)]
    history = fill(tmp_path, samples)
    assert [sample for _, sample in history.rows()] == samples
    assert list(history.samples("北塘'; --")) == sorted(samples, key=lambda sample: sample.time)
    assert history.ponds() == ["北塘'; --"]


def test_hours_summarise_and_means_thin(tmp_path):
    history = fill(tmp_path, (Sample("a", START + 60 * n, {"do": float(n)}) for n in range(120)))
    assert [hour[1:4] for hour in history.hours("a")] == [(0, 29.5, 59), (60, 89.5, 119)]
    assert history.means("a", START + 1, START + 600, 300) == [
        Sample("a", START + 300, {"do": 3}),
        Sample("a", START + 600, {"do": 8}),
    ]


def test_the_database_stays_within_its_size_and_keeps_the_newest(tmp_path):
    history = fill(
        tmp_path, (Sample("a", START + 30 * n, {"do": 5.123, "temp": 28.1}) for n in range(60_000)), max_mb=1
    )
    kept = [sample.time for _, sample in history.rows()]
    assert history.path.stat().st_size < 1.2e6
    assert kept[-1] == START + 30 * 59_999
    assert 10_000 < len(kept) < 30_000
    assert len(history.hours("a")) == 500


def test_aerator_changes_begin_with_the_state_before(tmp_path):
    store = Store(tmp_path)
    for hour in range(4):
        store.add(AeratorStatus("a", "paddle", hour % 2 == 1, hour % 2 == 1, say("why")), START + 3600 * hour)
    store.close()
    changes = History(tmp_path).aerator_changes("a", "paddle", START + 5000)
    assert [(time - START, status.confirmed) for time, status in changes] == [
        (3600, True),
        (7200, False),
        (10800, True),
    ]


def test_a_locked_database_delays_no_caller_and_loses_nothing(tmp_path):
    store = Store(tmp_path)
    other = sqlite3.connect(store.path, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    store.add_sample(Sample("a", START, {"do": 1.0}))
    assert "locked" in eventually(lambda: store.problem).render()
    other.close()
    eventually(lambda: not store.problem)
    store.close()
    assert len(list(History(tmp_path).rows())) == 1


def test_a_newer_format_is_left_untouched(tmp_path):
    path = fill(tmp_path, [Sample("a", START, {"do": 1.0})]).path
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = path.read_bytes()
    store = Store(tmp_path)
    store.add_sample(Sample("a", START, {"do": 2.0}))
    assert "newer pondcast" in eventually(lambda: store.problem).render()
    store.close()
    assert path.read_bytes() == before
    with pytest.raises(PondcastError, match="newer pondcast"):
        History(tmp_path).ponds()


def test_a_name_stays_text_in_the_log():
    line = log_line(Sample("=1+1", START, {"do": 2.5}), ZoneInfo("Europe/Berlin"))
    assert line.startswith("2027-01-02 19:00:00+01:00,'=1+1,2.5,,")
