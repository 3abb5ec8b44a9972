from gateway.core.forecast import Band, Forecast, Outlook
from tests.control.bench import Bench, pond


def send_forecast(bench, aided_q10, aided_q50):
    def outlook(q10, q50):
        paths = [(5.0,) * 6 + (low,) * 6 for low in (q10, q50, q50 + 1)]
        return Outlook(*paths, Band(q10, q50, q50 + 1), bench.now.wall + 7 * 3600)

    scenarios = {"off": outlook(0.2, 1.0), "on": outlook(aided_q10, aided_q50)}
    bench.send(Forecast("north", bench.now.wall, "test", 0, scenarios))
    bench.run(60)


def test_aerators_that_may_not_be_enough_get_a_head_start_and_nobody_is_called():
    bench = Bench(pond(aerators=2))
    send_forecast(bench, aided_q10=2.8, aided_q50=3.5)
    assert not bench.turning()
    send_forecast(bench, aided_q10=2.2, aided_q50=3.5)
    assert len(bench.turning()) == 2
    assert not bench.told("warning", "critical")


def test_only_a_ringing_warning_has_a_deadband():
    bench, severities = Bench(), []
    for low in (3.5, 2.7, 2.4, *[2.7] * 40):
        send_forecast(bench, low - 1, low)
        severities.append(bench.alarm("forecast_low_do").severity)
    assert severities == ["notice", "notice", *["warning"] * 41]
