"""The two stages in which a pond without aerators hears of a fall. The bench starts at 18:00, with a limit of 2.5."""

import pytest

from tests.control.bench import Bench, pond

MINUTE, HOUR = 60, 3600


@pytest.fixture
def bench():
    return Bench(pond(aerators=0))


@pytest.mark.parametrize(("low", "first", "second"), [(2.0, "notice", "warning"), (1.0, "warning", "critical")])
def test_a_distant_fall_is_told_mildly_and_again_with_its_time_when_near(bench, low, first, second):
    bench.forecast(off=[6, 5, 4.5, 4, 3.5, 2.5, low])
    early = bench.alarm("forecast_low_do")
    assert early.severity == first
    assert f"down to {low} mg/L within 12 hours" in early.message.render()

    bench.forecast(off=[4, 2.5, low])
    near = bench.alarm("forecast_low_do")
    assert (near.id, near.severity, near.calls) == (early.id, second, early.calls + 1)
    assert "reach 2.5 mg/L around 20:30" in near.message.render()


def test_a_fall_that_slips_a_little_calls_nobody_again(bench):
    bench.forecast(off=[4, 3, 2])
    calls = bench.alarm("forecast_low_do").calls
    for path in ([5, 4, 3, 2], [4, 3, 2]):
        bench.forecast(off=path)
        bench.ramp(6.5, 0.6 * HOUR)
        assert (bench.alarm("forecast_low_do").severity, bench.alarm("forecast_low_do").calls) == ("warning", calls)


def test_the_warning_ends_with_its_fall_and_the_morning_raises_no_other(bench):
    bench.forecast(off=[2, 1])
    bench.ramp(1.0, HOUR)
    bench.forecast(off=[1.5, 3, 5, 6, 6, 5, 4, 3, 2])
    bench.ramp(1.4, HOUR)
    assert bench.alarm("low_do")
    assert not bench.alarm("forecast_low_do")
    bench.ramp(2.8, 0.2 * HOUR)
    assert not bench.alarm("forecast_low_do")


@pytest.mark.parametrize("aerators", [0, 1])
def test_a_forecast_reassures_nobody_while_the_pond_falls_far_faster(aerators):
    bench = Bench(pond(aerators=aerators))
    bench.forecast([6, 5, 4, 3, 2.2], [6, 5, 4, 3.5] if aerators else None)
    bench.run(15 * MINUTE)
    assert bench.alarm("forecast_low_do")
    for do in (5.4, 4.8, 4.2, 3.6, 3.0, 2.4, 1.8, 1.2):
        bench.ramp(do, 15 * MINUTE)
        bench.forecast([do + 0.1, do + 0.2, do + 1, 6], [do + 1, 6] if aerators else None)
        north = bench.status().ponds[0]
        if do <= 4.2:
            assert north.level not in ("safe", "waiting")
            assert (north.plan, north.low, north.feed.until, north.is_held) == (None, None, None, None)
        if do <= 2.4 and (alarm := bench.alarm("forecast_low_do")):
            assert not alarm.easing


def test_a_warning_is_not_over_while_the_fall_that_it_foresaw_goes_on():
    bench = Bench(pond(aerators=0), do=3.4)
    bench.forecast([2.6, 2.0, 1.8])
    bench.ramp(2.4, 60 * MINUTE)
    bench.forecast([2.5, 3, 5])
    bench.ramp(2.0, 30 * MINUTE)
    assert "oxygen is low at 2.0" in bench.alarm("forecast_low_do").message.render()


@pytest.mark.parametrize(("with_aerators", "severity"), [([1.1, 1.4, 2.0], None), ([0.8, 0.4, 0.3], "warning")])
def test_a_forecast_wakes_nobody_for_a_pond_that_is_critical_already(with_aerators, severity):
    bench = Bench(do=1.0)
    bench.run(3600)
    bench.forecast([0.5, 0.2, 0.0], with_aerators)
    bench.run(1200)
    alarm = bench.alarm("forecast_low_do")
    assert (alarm and alarm.severity) == severity and bool(bench.status().ponds[0].plan) == bool(severity)
