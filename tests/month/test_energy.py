"""Aerator hours, energy and cost."""

import pytest

from gateway.config.reader import read_config
from gateway.core.errors import InputError
from tests.month.farm import TARIFF, Past, days, words

HOURS, COST, UNSEEN = "Aerator hours", "Cost, INR", "Hours in an unknown state"


def run(past, start, end, **which):
    past.aerator(start, "on", **which)
    past.aerator(end, "off", **which)


def new_farm(folder, **options):
    past = Past(folder, **options)
    past.up("2026-01-01", "2026-12-31")
    for name in options.get("aerators", ["paddle"]):
        past.aerator("2026-01-01", "off", name=name)
    return past


def test_a_run_is_cut_at_midnight_and_at_each_band(past):
    run(past, "2026-01-04 21:00", "2026-01-05 07:30")
    first, second = past.rows(*days(4, 5))
    figures = (HOURS, "kWh", "kWh (night)", "kWh (Other hours)", COST)
    assert [float(first[key]) for key in figures] == [3, 6, 4, 2, 4 * 4 + 2 * 6]
    assert [float(second[key]) for key in figures] == [7.5, 15, 12, 3, 12 * 4 + 3 * 6]
    assert "night | 4 | 8.0 | 16.0 | 64.00 Other hours | 6 | 2.5 | 5.0 | 30.00 Total" in words(past.report(*days(4, 5)))


def test_hours_stop_at_a_fault_and_at_an_outage(tmp_path):
    past = Past(tmp_path)
    past.up("2026-01-04", "2026-01-04 12:00")
    past.up("2026-01-06 02:00", "2026-01-07")
    for time, condition in (("00:00", "on"), ("01:00", "tripped"), ("03:00", "silent"), ("05:00", "on")):
        past.aerator(f"2026-01-04 {time}", condition)
    first, dark, last, farm = past.rows(*days(4, 6))
    assert [(row[HOURS], row[UNSEEN]) for row in (first, dark, last)] == [
        ("8.0", "14.0"),
        ("unknown", "24.0"),
        ("22.0", "2.0"),
    ]
    assert (dark[COST], farm["What happened"]) == ("unknown", "[12:00] The gateway was off until 2026-01-06 02:00.")
    assert "paddle | 2 | 40.0 | ≥ 30.0 | ≥ 60.0" in words(past.report(*days(4, 6)))


@pytest.mark.parametrize(("day", "night", "edge"), [("2026-03-29", 7, 0), ("2026-10-25", 9, 1)])
def test_bands_follow_the_clock_when_it_changes(tmp_path, day, night, edge):
    bands = '[[tariff.band]]\nname = "edge"\nschedule = ["02:10-02:40"]\nper_kwh = 1\n[[tariff.band]]'
    past = new_farm(
        tmp_path, zone="Europe/Madrid", aerators={"paddle": 1}, more=TARIFF.replace("[[tariff.band]]", bands)
    )
    past.aerator("2026-02-01", "on")
    [row] = past.rows("--from", day, "--to", day)
    assert [float(row.get(f"kWh ({band})", 0)) for band in ("edge", "night", "Other hours")] == [edge, night - edge, 16]


def test_bands_may_hold_on_some_days_or_in_some_months(tmp_path):
    bands = '[[tariff.band]]\nname = "sunday"\ndays = ["sun"]\nper_kwh = 1\n'
    bands += '[[tariff.band]]\nname = "summer"\nmonths = [7]\nper_kwh = 9\n[[tariff.band]]'
    past = new_farm(tmp_path, aerators={"paddle": 1}, more=TARIFF.replace("[[tariff.band]]", bands))
    past.aerator("2026-01-02", "on")
    assert [float(row[COST]) for row in past.rows(*days(4, 5))] == [24, 8 * 4 + 16 * 6]


def test_an_unknown_power_is_never_zero(tmp_path):
    past = new_farm(tmp_path, aerators={"paddle": 2, "old": None})
    run(past, "2026-01-04 10:00", "2026-01-04 11:00", name="old")
    run(past, "2026-01-05 10:00", "2026-01-05 11:00")
    assert [(row[HOURS], row["kWh"], row[COST]) for row in past.rows(*days(4, 5))] == [
        ("1.0", "unknown", "unknown"),
        ("1.0", "2.0", "12.0"),
    ]
    text = words(past.report(*days(4, 5)))
    assert "| 2.0 | ≥ 2.0 | ≥ 12.00" in text and "unknown: north/old" in text
    Past(tmp_path, aerators={"paddle": 5, "old": 1})
    assert [row["kWh"] for row in past.rows(*days(4, 5))] == ["1.0", "2.0"]


@pytest.mark.parametrize(
    ("tariff", "cost", "note"),
    [("", "unknown", "has no tariff"), (TARIFF.replace("per_kwh = 6", ""), "≥\xa08.000", "gives no price")],
)
def test_an_unknown_price_is_never_zero(tmp_path, tariff, cost, note):
    past = new_farm(tmp_path, more=tariff)
    run(past, "2026-01-04 05:00", "2026-01-04 07:00")
    [row] = past.rows(*days(4))
    assert (row["kWh"], row.get(COST) or row["Cost"]) == ("4.0", cost) and note in past.result.stderr


def test_what_runs_in_a_power_cut_is_not_priced_as_mains(past):
    run(past, "2026-01-04 10:00", "2026-01-04 14:00")
    past.alarm("2026-01-04 11:00", "2026-01-04 12:01", kind="power_cut", pond=None)
    assert "During power cuts | unknown | 1.0 | 2.0 | unknown" in words(past.report(*days(4)))
    past.config.write_text(past.config.read_text().replace("[tariff]", "[tariff]\ngenerator_per_kwh = 30"))
    assert past.rows(*days(4))[0][COST] == "96.0"


def test_an_aerator_or_a_pond_that_leaves_the_configuration_stops_counting(tmp_path):
    past = Past(tmp_path, ["north", "south"], aerators={"paddle": 2, "old": 1})
    past.up("2026-01-04", "2026-01-04 06:00")
    for pond, name in (("north", "old"), ("south", "old")):
        past.aerator("2026-01-04", "on", pond, name)
    Past(tmp_path).up("2026-01-04 06:00", "2026-01-06")
    rows = past.rows(*days(4))
    assert [(row["Pond"], row["kWh"], row["Hours empty"]) for row in rows] == [
        ("north", "6.0", "0.0"),
        ("south", "6.0", "18.0"),
    ]
    assert [row["Pond"] for row in past.rows(*days(5))] == ["north"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("22:00-06:00", "10pm-6am", "not a daily span"),
        ("per_kwh = 4", "", "lacks 'per_kwh'"),
        ("= 4", "= 4\ndays = ['Sunday']", "one of"),
    ],
)
def test_a_wrong_tariff_is_explained(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_config(Past(tmp_path, more=TARIFF.replace(old, new)).config, to_run=False)
