"""Nothing at or after `until` has any effect on the log."""

from datetime import datetime

import pandas as pd
import pytest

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
