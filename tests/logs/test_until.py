"""Later readings have no effect on earlier ones."""

from datetime import datetime

import pandas as pd
import pytest
from click.testing import CliRunner

from gateway.cli import pondcast
from gateway.core.errors import InputError
from trainer.logs import ReadOptions, read_logs

UNTIL = datetime.fromisoformat("2024-03-14")


@pytest.fixture
def before(save):
    def before(table, until=UNTIL, **options):
        return read_logs([save(table.to_csv(index=False))], ReadOptions(**options), until)

    return before


@pytest.mark.parametrize(("column", "factor"), [("do", 12), ("do", 1000), ("temp", 3)])
def test_later_readings_settle_no_unit(clean, before, column, factor):
    later = clean.time >= UNTIL
    clean.loc[later, column] *= factor
    log = before(clean)
    pd.testing.assert_frame_equal(log.table, before(clean[~later], None).table)
    assert "96  at or after --until" in log.summary()


def test_an_offset_is_converted_to_the_named_zone(clean, before):
    log = before(clean, (until := datetime.fromisoformat("2024-03-14T05:00Z")), timezone="America/Bogota")
    assert log.on_clock(until) == UNTIL
    assert log.table.time.max() == pd.Timestamp("2024-03-13 23:30")


def test_no_other_pond_stands_in_for_one_that_begins_later(clean, before):
    both = pd.concat([clean, clean[clean.time >= UNTIL].assign(pond="south")])
    assert set(before(both).table.pond) == {"north"}
    with pytest.raises(InputError, match="begins at 2024-03-14 00:00:00, with nothing before --until"):
        before(both, pond="south")


@pytest.mark.parametrize(("column", "factor"), [("do", 12), ("do", 1000), ("temp", 3)])
@pytest.mark.parametrize("direction", [1, -1])
def test_readings_after_the_known_time_change_none_before_it(clean, save, column, factor, direction):
    later = clean.time > UNTIL
    changed = clean.assign(**{column: clean[column].mask(later, clean[column] * factor)})
    log = read_logs([save(changed[::direction].to_csv(index=False))], known=UNTIL)
    pd.testing.assert_frame_equal(log.table[~later], clean[~later])
    assert len(log.table) == len(clean)


def test_a_later_salinity_is_not_carried_back_past_the_known_time(save):
    path = save("time,DO %,temp,salinity\n2024-03-13 06:00,100,20,\n2024-03-15 06:00,100,20,35\n")
    assert list(read_logs([path], known=UNTIL).table["do"]) == pytest.approx([9.09, 7.4], abs=0.01)
    assert list(read_logs([path]).table["do"]) == pytest.approx([7.4, 7.4], abs=0.01)


def test_a_column_that_starts_after_the_known_time_is_judged_by_its_first_readings(clean, save):
    path = save(clean.assign(temp=(clean.temp * 1.8 + 32).where(clean.time > UNTIL)).to_csv(index=False))
    assert read_logs([path], known=UNTIL).table["temp"].iloc[-1] == pytest.approx(clean.temp.iloc[-1], abs=0.001)


def test_a_backtest_does_not_take_its_units_from_later_rows(clean, save, tmp_path):
    def forecasts(table):
        out, log = tmp_path / "forecasts.csv", save(table.to_csv(index=False))
        arguments = ["backtest", "starter", str(log), "--from", str(UNTIL), "--out", str(out)]
        CliRunner().invoke(pondcast, arguments, catch_exceptions=False)
        return pd.read_csv(out).query("origin <= '2024-03-14 02:00:00'")

    later = clean.time > "2024-03-14 02:00"
    expected = forecasts(clean[~later])
    assert len(expected)
    pd.testing.assert_frame_equal(forecasts(clean.assign(temp=clean.temp.mask(later, clean.temp * 3))), expected)
