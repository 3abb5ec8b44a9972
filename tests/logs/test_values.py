import numpy as np
import pytest
from numpy.testing import assert_allclose

from gateway.core.errors import InputError

NAN = np.nan


@pytest.fixture
def rows(read):
    def rows(header, *lines, separator=",", **options):
        timed = [f"2024-03-13 {n // 4}:{15 * (n % 4):02}{separator}{line}" for n, line in enumerate(lines)]
        return read("\n".join([f"time{separator}{header}", *timed]), **options)

    return rows


def test_sentinels_become_gaps(rows):
    log = rows("do,temp", "5,25", "-9999,25", "NAN,25", "5,-127", "5,85", "#DIV/0!,25", "inf,25", "24.9,25", "99.99,25")
    assert_allclose(log.table["do"], [5, NAN, NAN, 5, 5, NAN, NAN, 24.9, NAN])
    assert log.report.gaps == {"do impossible": 2, "temp impossible": 2, "do not a number": 2}


def test_a_reset_is_dropped_and_a_true_zero_stays(rows):
    log = rows(
        "do,temp,ph", "6,25,8", "0,0,0", "0,25,8", "5,25,0", "0.4,25,7", "0,25,7", "-0.02,25,7", "0,0,0", "0,25,7"
    )
    assert_allclose(log.table["do"], [6, NAN, 5, 0.4, 0, 0, 0])
    assert log.report.dropped == {"zeros from a logger's reset": 2}


def test_an_hourly_log_may_step_down_to_zero(read):
    log = read("time,do\n" + "".join(f"2024-03-13 {hour}:00,{do}\n" for hour, do in enumerate([2.6, 1.2, 0, 0, 0.9])))
    assert list(log.table["do"]) == [2.6, 1.2, 0, 0, 0.9]


def test_water_under_ice_may_be_at_zero(rows):
    assert list(rows("do,temp", "12,0.2", "12,0", "12,-0.1").table["temp"]) == [0.2, 0, -0.1]


def test_saturation_is_converted_with_temperature_and_salinity(rows):
    log = rows("DO %,Temp °F,Salinity", "100,68,0", "50,86,0", "100,68,35")
    assert_allclose(log.table["do"], [9.09, 7.56 / 2, 7.40], atol=0.01)  # Benson and Krause's tables
    assert list(log.table["temp"]) == [20, 30, 20]
    assert "% saturation converted to mg/L" in log.summary()
    with pytest.raises(InputError, match="needs the water's temperature"):
        rows("DO %", "100")


def test_values_that_fit_one_unit_only_are_read_in_it_and_flagged(rows):
    log = rows("DO,Temp", "100,68", "101,68.2")
    assert_allclose(log.table.loc[0, ["do", "temp"]].astype(float), [9.09, 20], atol=0.01)
    assert log.summary().count("names no unit") == 2


def test_a_unit_in_the_cells_counts(rows):
    assert_allclose(rows("DO,Temp", "10%,68 °F").table[["do", "temp"]], [[0.909, 20]], atol=0.001)


def test_values_that_contradict_their_unit_are_refused(rows):
    with pytest.raises(InputError, match="no DO in mg/L"):
        rows("DO mg/L", "95", "96", "97")


def test_weather_units(rows):
    table = rows("do,Wind (km/h),Baro (mmHg),Rain (in),Aerator", "5,36,760,1,ON").table
    assert_allclose(table[["wind", "pressure", "rain", "aeration"]], [[10, 1013.25, 25.4, 1]], atol=0.01)


def test_thousands_follow_the_rest_of_the_file(rows):
    assert list(rows("do;light", "5,25;1.234", "5,125;900", separator=";").table["light"]) == [1234, 900]
    assert list(rows("do;light", "5.25;1,234", "5.125;1,234.5", separator=";").table["light"]) == [1234, 1234.5]
    assert list(rows("do", "5,125", separator=";").table["do"]) == [5.125]
    with pytest.raises(InputError, match="--decimal"):
        rows("do;light", "5;1,234", separator=";")
    assert list(rows("do;light", "5;1,234", separator=";", decimal="comma").table["light"]) == [1.234]


def test_column_settles_anything_else(rows):
    header, line = "DO top,DO bottom,Temp", "8,2,25"
    assert list(rows(header, line, columns=(("do", "do BOTTOM"), ("temp", ""))).table.iloc[0])[2:] == [2]
    assert rows(header, line, columns=(("do", "#2"),)).table["do"][0] == 8
    with pytest.raises(InputError, match=r"matches nothing.*'DO top'"):
        rows(header, line, columns=(("do", "#2"), ("ph", "acid")))


def test_a_chosen_column_keeps_its_unit(rows):
    assert rows("do,Probe 2 (°F)", "5,41", columns=(("temp", "Probe 2 (°F)"),)).table["temp"][0] == 5


def test_pond_picks_one_of_several_or_renames_the_only_one(rows):
    assert list(rows("pond,do", "a,1", "b,2", pond="b").table["do"]) == [2]
    assert list(rows("site,do", "a,1", ",2", pond="north").table["pond"]) == ["north"] * 2
    with pytest.raises(InputError, match="no pond 'c' among 'a', 'b'"):
        rows("pond,do", "a,1", "b,2", pond="c")


def test_a_name_typed_in_several_ways_is_one_pond(rows):
    assert set(rows("pond,do", "North,1", "North,2", "north,2", "NORTH.,3").table["pond"]) == {"North"}


def test_readings_under_one_minute_are_one_probe_only_if_they_are_close(read):
    def log(second):
        return "time,do\n" + "".join(f"2024-03-13 0:{minute:02},{do}\n" for minute in range(20) for do in (5, second))

    assert len(read(log(5.1)).table) == 20
    with pytest.raises(InputError, match="different readings for the same times"):
        read(log(8))


@pytest.mark.parametrize("name", ["Salt", "Salt (ppt)", "Salt content", "Salinité", "Salinidade", "Độ mặn", "盐分"])
def test_salinity_is_known_by_its_common_names(rows, name):
    log = rows(f"DO %,Temp,{name}", "100,20,35")
    assert log.table["do"][0] == pytest.approx(7.40, abs=0.01)
    assert "fresh water" not in log.summary()


@pytest.mark.parametrize(("name", "cell"), [("Salt added", 35), ("Salt (kg)", 35), ("Salinity", ""), ("Salinity", -99)])
def test_the_summary_says_when_per_cent_was_converted_as_fresh_water(rows, name, cell):
    log = rows(f"DO %,Temp,{name}", f"100,20,{cell}")
    assert log.table["do"][0] == pytest.approx(9.09, abs=0.01)
    assert "converted as fresh water" in log.summary()
