import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.backtest import Schedule, backtest
from gateway.forecast.bundle import load_bundle
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.inputs.slots import SLOT_SECONDS, RecentSlots
from tests.formats.water import readings
from tests.rig.ponds import DAY, HOUR, MIDNIGHT, SITES, fed, pond_log_of, wave, waves
from trainer.cases import all_cases

FORMATS = Path(__file__).parents[1] / "formats"
DUSK = 3 + 19 / 24


def outlook(bundle, samples, sites=SITES):
    return fed(Forecaster(bundle, sites), samples).forecast("north", samples[-1].time)


def error(forecast):
    truth = [wave(forecast.origin + HOUR * hour - 450) for hour in range(1, 13)]
    return np.abs(np.subtract(forecast.off.q50, truth)).mean()


@pytest.mark.parametrize("step", [20, 60, 900, 1800, 3600])
def test_do_alone_is_enough_at_any_step(starter, step):
    forecast = outlook(starter, waves(DUSK, step))
    ahead = forecast.scenarios["as_logged"]
    assert error(forecast) < 0.7
    assert all(0 <= low <= middle <= high for low, middle, high in zip(ahead.q10, ahead.q50, ahead.q90, strict=True))
    assert ahead.low.q10 < 2 < ahead.low.q90 + 0.3
    assert abs(ahead.low_at - (MIDNIGHT + 4 * DAY + 5 * HOUR)) <= HOUR


@pytest.mark.parametrize("minute", [1, 14, 29, 44])
def test_a_forecast_can_start_at_any_minute(starter, minute):
    assert error(outlook(starter, waves(DUSK + minute / 1440, 60))) < 0.7


def test_the_first_evening_already_has_a_forecast(starter):
    forecast = outlook(starter, waves(0.125, start=MIDNIGHT + 18 * HOUR))
    assert forecast.off.low.q50 < wave(forecast.origin) - 1
    assert forecast.off.low.q10 < wave(forecast.origin) - 4


@pytest.mark.parametrize(("days", "is_first"), [(0.125, True), (0.75, True), (1, False), (3, False)])
def test_a_forecast_says_when_it_has_not_seen_a_whole_day(starter, days, is_first):
    assert outlook(starter, waves(days)).is_first_night == is_first


def test_no_forecast_is_made_up(starter):
    forecaster = fed(Forecaster(starter, SITES), waves(2))
    assert forecaster.forecast("north", MIDNIGHT + 2 * DAY + 2 * HOUR) is None
    assert forecaster.forecast("south", MIDNIGHT + 2 * DAY) is None
    assert outlook(starter, waves(1 / 48)) is None


@pytest.mark.parametrize("fault", [math.nan, math.inf, 0.0, 9e5, -40.0])
def test_other_probes_may_fail_in_the_night(starter, fault):
    samples = waves(DUSK)
    for index, sample in enumerate(samples):
        healthy = {"temp": 26 + wave(sample.time) / 4, "ph": 7.5 + wave(sample.time) / 10}
        sample.values.update(healthy if index < len(samples) - 8 else dict.fromkeys(healthy, fault))
    assert error(outlook(starter, samples)) < 1.2


def test_light_may_be_par_or_watts(starter):
    def lit(noon):
        sun = waves(DUSK)
        for sample in sun:
            sample.values["light"] = noon * max(0, wave(sample.time + 5 * HOUR) - 6) / 4
        return outlook(starter, sun).off.q50

    assert lit(2000) == pytest.approx(lit(950), abs=0.05)


def test_the_hour_is_the_farms(starter):
    samples = waves(DUSK)
    india = [structs.replace(sample, time=sample.time - 5.5 * HOUR) for sample in samples]
    found = outlook(starter, india, {"north": Site("Asia/Kolkata")})
    assert found.off.q50 == outlook(starter, samples).off.q50


def test_a_backtest_bridges_short_gaps_with_wider_bands(starter):
    samples = [*waves(DUSK), *waves(1, start=MIDNIGHT + 30 * DAY)]
    forecasts = list(backtest(starter, samples, Site(), Schedule(MIDNIGHT + round(DUSK * DAY))))
    bridged = [forecast for forecast in forecasts if forecast.origin < MIDNIGHT + 30 * DAY]
    widths = [forecast.off.q90[0] - forecast.off.q10[0] for forecast in bridged]
    assert len(bridged) == 6
    assert max(map(error, bridged)) < 0.7
    assert widths[-1] > 1.3 * widths[0]


@pytest.mark.parametrize("every", [900, HOUR])
@pytest.mark.parametrize("name", ["starter", "format-1-methods"])
def test_a_backtest_gives_exactly_the_gateways_forecasts(starter, name, every):
    bundle = starter if name == "starter" else load_bundle(FORMATS / f"{name}.bundle")
    site, start = Site("Asia/Kathmandu", transfer_rate=0.2), MIDNIGHT + 2 * DAY
    samples = [
        Sample(*each) for each in readings(0, 3) if each[0] == "north" and each[1] % 9900 and each[1] % DAY < 80_000
    ]
    for sample in samples[:70]:
        del sample.values["aeration"]
    batched = list(backtest(bundle, samples, site, Schedule(start, every=every, lead_in=2 * DAY)))
    forecaster, waiting, live = Forecaster(bundle, {"north": site}), samples[::-1], []
    for origin in (forecast.origin for forecast in batched):
        while waiting and waiting[-1].time <= origin:
            forecaster.observe(waiting.pop())
        live.append(forecaster.forecast("north", origin))
    # A gateway gives up on a silent pond sooner.
    compared = [(ours, theirs) for ours, theirs in zip(live, batched, strict=True) if ours and ours.scenarios]
    assert len(compared) > 0.8 * 3 * DAY / every
    assert {*compared[0][0].scenarios, *compared[-1][0].scenarios} == {"as_logged", "off", "on"}
    assert [structs.replace(ours, aeration=None) for ours, _ in compared] == [theirs for _, theirs in compared]


@pytest.mark.parametrize("hour", [10, 12, 15.25, 18, 22, 23.5, 27])
def test_the_starter_sees_the_whole_night_from_ten_in_the_morning(starter, hour):
    late = 3 * HOUR  # its low comes at 08:00, beyond twelve hours from the afternoon
    samples = [Sample("north", each.time, {"do": wave(each.time - late)}) for each in waves(5 + hour / 24)]
    ahead = outlook(starter, samples).off
    truth = [wave(samples[-1].time + HOUR * hours - 450 - late) for hours in range(13, 25)]
    assert np.abs(np.subtract(ahead.later.q50, truth)).mean() < 0.8
    assert ahead.dawn_low.q10 < ahead.dawn_low.q50 < ahead.dawn_low.q90
    assert ahead.dawn_low.q50 == pytest.approx(2, abs=0.5)
    assert abs(ahead.dawn_low_at - (MIDNIGHT + 6 * DAY + 8 * HOUR)) <= 1.5 * HOUR
    assert hour > 22 or ahead.dawn_low.q50 <= ahead.low.q50


def test_a_twelve_hour_bundle_speaks_of_the_morning_only_once_it_can_see_it():
    bundle = load_bundle(FORMATS / "format-1.bundle")
    dusk, late, midnight = (outlook(bundle, waves(3 + hour / 24)).off for hour in (21.75, 22, 24))
    assert (dusk.later, dusk.dawn_low, dusk.dawn_low_at) == (None, None, None)
    assert (late.dawn_low, late.dawn_low_at) == (late.low, late.low_at)
    assert midnight.dawn_low == midnight.low


def test_a_logger_reset_is_not_a_reading(starter):
    samples = waves(DUSK)
    reset = [*samples[:-1], Sample("north", samples[-1].time - 60, {"do": 0.0}), samples[-1]]
    assert outlook(starter, reset) == outlook(starter, samples)


@pytest.mark.parametrize("jump", [-400 * DAY, -2 * DAY, 30 * DAY])
def test_the_clock_may_jump(starter, jump):
    forecaster = fed(Forecaster(starter, SITES), waves(4))
    before = forecaster.forecast("north", MIDNIGHT + 4 * DAY)
    for sample in waves(DUSK, start=MIDNIGHT + 4 * DAY + jump):
        forecaster.observe(sample)
        after = forecaster.forecast("north", sample.time) if sample.time % (3 * HOUR) == HOUR else None
    assert error(after) < 0.7
    assert after.skill.forecasts > 48
    assert structs.replace(before, origin=0) != structs.replace(after, origin=0)


def test_the_trainer_sees_the_windows_that_the_gateway_sees():
    rng = np.random.default_rng(0)
    times = MIDNIGHT + np.cumsum(rng.choice([7, 61, 900, 5000, 12 * DAY], 900, p=[0.3, 0.3, 0.348, 0.05, 0.002]))
    samples = [
        Sample(
            "north", float(time), {"do": rng.choice([0, 0.3, wave(time), math.nan]), "aeration": float(rng.integers(2))}
        )
        for time in times
    ]
    cases = all_cases([pond_log_of(samples)], "do").at_most(12)
    trained = np.concatenate([windows.logged for windows, _ in cases.batches()])
    assert len(trained) == 12
    for origin, expected in zip(cases.time, trained, strict=True):
        history = RecentSlots()
        for sample in samples[: np.searchsorted(times, origin, "right")]:
            history.add(sample.time, sample.values)
        assert origin % SLOT_SECONDS == 0
        np.testing.assert_allclose(history.window(origin), expected, rtol=1e-6)


def test_the_gateway_side_loads_no_training_library():
    code = "import sys, gateway.forecast.backtest; print({'onnx', 'pandas', 'google.protobuf'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
