"""Bundles and what was learnt with them, as the release 0.1.0 wrote them. Never rewrite these files."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec import to_builtins

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.bundle import STARTER, load_bundle, read_members
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.online import saved
from tests.formats.water import DAY, START, readings
from tests.rig.farm import Farm
from tests.rig.ponds import ruled_bundle
from tests.rig.programs import eventually

HERE = Path(__file__).parent
SITES = {"north": Site(), "south": Site()}
RELEASED = json.loads((HERE / "forecasts-1.json").read_text())
NOW = START + 3 * DAY


def three_days(forecaster, ask_hourly):
    for pond, time, values in readings(0, 3):
        forecaster.observe(Sample(pond, time, values))
        if ask_hourly and time % 3600 == 0:
            forecaster.forecast(pond, time)
    return [forecaster.forecast(pond, NOW) for pond in SITES]


def assert_same(found, released):
    """Every field that the release had. Another processor may round the last digit the other way."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_same(found[key], value)
    elif isinstance(released, list):
        for pair in zip(found, released, strict=True):
            assert_same(*pair)
    else:
        assert found == pytest.approx(released, abs=0.002)


@pytest.fixture
def state_dir(tmp_path):
    shutil.copy(HERE / "learned-1.msgpack", tmp_path / "learned.msgpack")
    return tmp_path


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_bundle_forecasts_as_it_did(name):
    forecaster = Forecaster(load_bundle(HERE / f"{name}.bundle"), SITES)
    assert_same(to_builtins(three_days(forecaster, ask_hourly=True)), RELEASED[name])


WITH_A_NEW_COLUMN = """
import sys
from pathlib import Path
from gateway.core import quantities
quantities.VARIABLES = ("nitrite", *quantities.VARIABLES)
from tests.formats import test_bundles
from tests.rig.ponds import ruled_bundle
for name in test_bundles.RELEASED:
    test_bundles.test_a_released_bundle_forecasts_as_it_did(name)
test_bundles.load_bundle(Path(sys.argv[1], "before"))
ruled_bundle(Path(sys.argv[1], "after"), 0.1)
"""


def test_a_new_log_column_damages_no_bundle_in_either_direction(tmp_path):
    ruled_bundle(tmp_path / "before", 0.1)
    subprocess.run([sys.executable, "-c", WITH_A_NEW_COLUMN, tmp_path], cwd=HERE.parents[1], check=True)
    assert "nitrite" in read_members(tmp_path / "after")[0].models["do"].columns
    assert "do" in load_bundle(tmp_path / "after").models


def test_what_the_release_learnt_opens_whole_and_is_left_for_it(state_dir):
    bundle = load_bundle(HERE / "format-1.bundle")
    for _ in ("from the released file", "from today's"):
        forecaster = Forecaster(bundle, SITES, state_dir)
        assert forecaster.learning_problem is None
        assert_same(to_builtins(three_days(forecaster, ask_hourly=False)), RELEASED["format-1"])
        forecaster.save()
    assert (state_dir / "learned.msgpack").read_bytes() == (HERE / "learned-1.msgpack").read_bytes()


def test_a_new_starter_keeps_the_bands_and_the_recent_errors_but_not_the_correction(state_dir):
    released = load_bundle(HERE / "format-1.bundle")
    learnt = []
    for bundle in (released, load_bundle(STARTER)):
        Forecaster(bundle, SITES, state_dir).save()
        learnt.append(saved.read(state_dir).ponds["north"][0])
    before, after = learnt
    assert before.weights.any() and not after.weights.any()
    assert before.widening.any() and np.array_equal(before.widening, after.widening)
    assert (after.graded, *after.errors[2:]) == (before.graded, *before.errors[2:])


def test_losing_what_was_learnt_is_an_alarm_until_it_is_saved_again(tmp_path, broker):
    with Farm(tmp_path, broker, fast=True, settings="", poll_seconds=300) as farm:
        farm.state_dir.mkdir()
        (farm.state_dir / "learned.msgpack").write_bytes((HERE / "learned-1.msgpack").read_bytes()[:-9])
        farm.start()
        farm.advance(60)
        assert "cannot be read" in eventually(lambda: farm.alarms().get("learning")).message.render()
        farm.advance(6.6 * 3600)
        assert not {"learning", "forecaster"} & farm.alarms().keys()
