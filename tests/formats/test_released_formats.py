"""What a release stored must open in every later one. Never rewrite these files: migrate, and add new ones."""

import shutil
from pathlib import Path

from gateway.daemon.loop import SNAPSHOT
from gateway.forecast.bundle import load_bundle
from gateway.store.history import History
from gateway.store.writer import Store

HERE = Path(__file__).parent


def test_a_bundle_of_format_1_still_reproduces_its_examples():
    assert "do" in load_bundle(HERE / "format-1.bundle").models


def test_a_history_of_format_1_opens_whole(tmp_path):
    shutil.copy(HERE / "format-1.sqlite", tmp_path / "history.sqlite")
    store = Store(tmp_path)
    memory = store.load(SNAPSHOT)
    store.close()
    assert memory.ponds["south"].pond.mode == "empty"
    assert memory.ponds["北塘"].pond.alarms["low_do"].alarm.acknowledged
    with History(tmp_path) as history:
        assert [round(sample.values["do"], 1) for sample in history.samples("北塘")] == [6.0] + [1.2] * 6
        assert history.hours("北塘")[0].do_max == 6
        assert history.aerator_changes("北塘", "a1", 0)[-1][1].confirmed
        assert [alarm.kind for _, alarm in history.alarms()] == ["low_do"]
        assert len(history.commands()) == 3
