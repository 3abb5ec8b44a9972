import math
from dataclasses import replace

import pytest

from gateway.core import chemistry
from simulator.pond import Conditions, Pond, advance, carbon_at, fresh_water, ph_of, wind_transfer

REFERENCE = Pond(aerator_transfer=chemistry.transfer_rate(kw=6, volume_m3=12_000))


def run_days(water, days, pond=REFERENCE, sun=1.0, aerated=False, minutes=1, **upset):
    """Days from 06:00 to 06:00 at 28 °C. Returns the water after each step, and the hours of aeration."""
    waters, on, hours_on = [], False, 0
    for minute in range(0, days * 1440, minutes):
        light = sun * 2000 * max(0, math.sin(2 * math.pi * (minute + minutes / 2) / 1440))
        on = aerated and water.do < (5 if on else 4)
        water = advance(pond, water, Conditions(light, **upset), on, minutes / 60)._replace(temp=28)
        waters.append(water)
        hours_on += on * minutes / 60
    return waters, hours_on


def oxygen(waters):
    return [water.do for water in waters]


@pytest.fixture(scope="module")
def dawn():
    return run_days(fresh_water(REFERENCE, 6), 12)[0][-1]


@pytest.mark.parametrize(("minutes", "tolerance"), [(1, 0.05), (15, 0.15)])
def test_the_reference_pond_settles_between_4_5_and_11_6(dawn, minutes, tolerance):
    day = oxygen(run_days(dawn, 5, minutes=minutes)[0][-1440 // minutes :])
    assert (min(day), max(day)) == pytest.approx((4.5, 11.6), abs=tolerance)


def test_the_reference_pond_under_cloud(dawn):
    days = oxygen(run_days(dawn, 2, sun=0.25)[0])
    assert (min(days[:1440]), min(days[1440:])) == pytest.approx((1.05, 0.46), abs=0.05)
    assert min(oxygen(run_days(dawn, 2, sun=0.25, aerated=True)[0])) == pytest.approx(3.65, abs=0.05)


def test_the_reference_pond_in_a_die_off(dawn):
    assert run_days(dawn, 1, bloom=0.1, demand=1.5)[0][720].do == pytest.approx(0.3, abs=0.05)
    waters, hours_on = run_days(dawn, 1, aerated=True, bloom=0.1, demand=1.5)
    assert waters[-1].do == pytest.approx(2.0, abs=0.05)
    assert hours_on == pytest.approx(23, abs=0.5)
    assert waters[-1].ammonia > dawn.ammonia
    assert ph_of(REFERENCE, waters[-1]) < ph_of(REFERENCE, dawn)


def test_wind_transfer_matches_its_check_values():
    assert [wind_transfer(wind, 28) for wind in (0, 2, 5)] == pytest.approx([0.027, 0.036, 0.070], abs=0.001)


def test_making_8_mg_of_oxygen_lifts_ph_from_7_5_to_9_1():
    pond = Pond(alkalinity=2.0)
    water = fresh_water(pond, 6)._replace(carbon=carbon_at(7.5, 2.0) - 8 / 32)
    assert ph_of(pond, water) == pytest.approx(9.1, abs=0.05)


def test_an_aerator_strips_oxygen_above_saturation():
    water = fresh_water(REFERENCE, 12)
    still, stirred = (advance(REFERENCE, water, Conditions(0), share, 0.25).do for share in (0, 1))
    assert stirred < still


def test_layers_part_by_day_and_mix_by_night_or_in_a_storm(dawn):
    pond = replace(REFERENCE, layering=0.8)
    waters, _ = run_days(dawn, 1, pond)
    afternoon, night = waters[9 * 60], waters[22 * 60]
    assert 1.3 < afternoon.temp_gap < 4
    assert afternoon.do_top - afternoon.do_bottom > 4
    assert night.do_top - night.do_bottom < 0.2
    for _ in range(60):
        afternoon = advance(pond, afternoon, Conditions(200, wind=9, storm=1), 0, 1 / 60)
    assert afternoon.do_top - afternoon.do_bottom < 0.3
