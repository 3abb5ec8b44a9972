from dataclasses import replace

import numpy as np
import pytest

from gateway.forecast.bundle import STARTER
from simulator.pond import advance
from simulator.study.compare import AFTER_A_LOW_NIGHT, FLAT_OUT, USUAL_TIMER, compare
from simulator.study.guarded import run_guarded
from simulator.study.plain import run_plain
from simulator.study.policies import Alert, Threshold
from simulator.study.score import score
from simulator.study.seasons import FIRST_ROW, SETTLING_DAYS, STEP_HOURS, Plan, draw_season
from tests.rig.programs import pondcast

FARM = """
[farm]
name = "river"
timezone = "Asia/Shanghai"
[mqtt]
[[pond]]
name = "[b]east"
species = "shrimp"
area_ha = 0.5
[[pond.probe]]
model = "renke-rs-ldo"
port = "/dev/ttyUSB0"
address = 1
"""
AERATOR = '[[pond.aerator]]\nname = "paddle"\nrelay = "tasmota"\ntopic = "paddle"\nkw = 3\n'


def row(day, hour):
    return ((SETTLING_DAYS + day) * 24 + hour) * 12


def test_a_season_is_scored_by_the_true_oxygen():
    season = draw_season(Plan(farms=1, days=3, seed=0), 0, 0)
    limits, aerators = season.settings.limits, season.settings.aerators
    oxygen, alerts = np.full(len(season.time), 8.0), np.zeros(len(season.time), int)
    motors = np.zeros((len(oxygen), len(aerators)), int)
    oxygen[row(0, 2) : row(0, 6)] = limits.do_warn - 0.1
    oxygen[row(0, 4) : row(0, 5)] = limits.do_critical - 0.1
    alerts[row(0, 1) : row(0, 6)] = Alert.CALL
    alerts[row(1, 23) : row(2, 0)] = alerts[row(2, 12) : row(2, 13)] = Alert.CALL
    motors[row(0, 1) : row(0, 3), 0] = motors[row(1, 1) : row(1, 2), 0] = 1

    result = score(season, oxygen, motors, alerts)
    assert (result.nights, result.starts, result.kwh) == pytest.approx((3, 2, 3 * aerators[0].kw))
    assert (result.warning_hours, result.critical_hours) == pytest.approx((4, 1))
    assert (result.notice_minutes, result.needless_calls, result.needless_warnings) == ((180,), 1, 2)


def test_ponds_that_run_side_by_side_fare_as_each_would_alone():
    seasons = [draw_season(Plan(farms=3, days=4, seed=1, respiration=1.2), farm, 0) for farm in (0, 2)]
    for season, (timed, _) in zip(seasons, run_plain(seasons, [USUAL_TIMER, Threshold()]), strict=True):
        water, oxygen = season.first_water, []
        for hour, conditions in zip(season.hour, season.conditions, strict=True):
            oxygen.append(water.do)
            water = advance(season.pond, water, conditions, float(not 6 <= hour < 22), STEP_HOURS)
        low_hours = STEP_HOURS * sum(do < season.settings.limits.do_warn for do in oxygen[FIRST_ROW:])
        assert timed.warning_hours == pytest.approx(low_hours, abs=0.1)
        assert timed.kwh == pytest.approx(4 * 8 * season.settings.kw)
    assert low_hours > 0


def test_a_pond_with_too_little_aeration_gains_by_buying_more_and_one_with_plenty_buys_none():
    season = draw_season(Plan(farms=3, days=6, seed=1, respiration=1.2), 2, 0)
    small, plenty = (
        replace(season, pond=replace(season.pond, aerator_transfer=size * season.pond.aerator_transfer))
        for size in (0.4 / season.aerator_size, 4)
    )
    (nothing, by_rule), (_, content) = run_plain([small, plenty], [Threshold(), AFTER_A_LOW_NIGHT])
    ignored, advised = run_guarded(small, STARTER, 3600)
    assert (nothing.bought_kw, ignored.bought_kw, content.bought_kw) == (0, 0, 0)
    assert by_rule.bought_kw > 0 and by_rule.warning_hours < nothing.warning_hours
    assert advised.bought_kw > 0 and advised.warning_hours < 0.7 * ignored.warning_hours


def test_the_threshold_is_given_the_energy_that_pondcast_used():
    comparison = compare(Plan(farms=1, days=4, seed=1, respiration=1.2), STARTER)
    ours, rival = comparison.total(comparison.pondcast), comparison.total(comparison.threshold)
    assert 0 < ours.kwh < comparison.total(FLAT_OUT).kwh
    assert rival.kwh == pytest.approx(ours.kwh, rel=0.1)


def test_simulate_reports_on_the_ponds_of_a_configuration(tmp_path):
    (config := tmp_path / "farm.toml").write_text(FARM + AERATOR)
    result = pondcast("simulate", config, "--farms", 1, "--days", 2)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Simulated:")
    assert "[b]east" in result.stdout
    assert "What pondcast advised" in result.stdout
    timer = next(line for line in result.stdout.splitlines() if "Usual timer" in line)
    assert "2,400" in timer  # 3 kW for 8 hours on 100 nights


def test_simulate_needs_an_aerator(tmp_path):
    (config := tmp_path / "farm.toml").write_text(FARM)
    result = pondcast("simulate", config)
    assert result.returncode == 2
    assert "add a [[pond.aerator]]" in result.stderr
