"""From noon on, the verdict and the warnings answer for the night to its end."""

import pytest

from gateway.core.message import english
from gateway.outputs.terminal.report import report
from gateway.outputs.terminal.text import lines
from tests.rig.bench import at, pond
from tests.rig.nights import aeration, night
from tests.rig.programs import eventually


def warning(bench):
    return next((alarm for alarm in bench.status().alarms if alarm.kind == "forecast_low_do"), None)


@pytest.mark.parametrize(
    ("time", "hours", "level", "headline"),
    [
        ("11:00", 24, "safe", "The next 12 hours look safe"),
        ("11:50", 24, "safe", "Tonight looks safe"),
        ("18:00", 24, "safe", "Tonight looks safe"),
        ("11:00", 12, "safe", "The next 12 hours look safe"),
        ("12:00", 12, "waiting", "Fine for 12 hours"),
        ("21:45", 12, "waiting", "Fine for 12 hours"),
        ("22:00", 12, "safe", "Tonight looks safe"),
    ],
)
def test_a_night_is_safe_only_if_it_is_seen_to_its_end(farm, time, hours, level, headline):
    bench = farm(time)
    bench.forecast("north", night(bench, 5.0)[:hours])
    status = bench.status()
    assert (status.level, status.ponds[0].level, status.headline.render()) == (level, level, headline)
    assert status.sees_the_night == (status.ponds[0].is_held is True) == ("Tonight" in headline)


def test_a_first_night_is_neither_safe_nor_held(farm):
    bench = farm("20:00")
    bench.forecast("north", night(bench, 5.0), is_first_night=True)
    status = bench.status()
    assert (status.headline.render(), status.ponds[0].is_held) == ("Fine for now", None)


def test_a_low_after_six_is_seen_at_noon(farm):
    bench = farm("12:30")
    bench.forecast("north", night(bench, 2.0), night(bench, 4.0))
    (north,) = bench.status().ponds
    assert (north.level, north.low.do, north.low.time) == ("aerate", 2.0, at("2026-06-11 07:30"))
    assert (north.plan.render(), north.is_held) == ("aerators start about 00:30", True)
    assert north.twelve_hour_low.do == pytest.approx(3.47, abs=0.01)
    assert (warning(bench).severity, north.feed.hold) == ("notice", False)


def test_what_follows_the_end_of_the_night_does_not_count(farm):
    bench = farm("20:00")
    bench.forecast("north", [*[5.0] * 14, *[1.0] * 10])
    assert (bench.status().level, warning(bench)) == ("safe", None)


@pytest.mark.parametrize("aerators", [0, 1])
def test_what_lies_beyond_twelve_hours_warns_but_wakes_nobody(farm, aerators):
    bench = farm("12:30", [pond("north", aerators)])
    paths = [night(bench, 0.3), night(bench, 1.0)][: 1 + aerators]
    bench.forecast("north", *paths)
    assert (warning(bench).severity, bench.status().ponds[0].is_held) == ("warning", False)
    bench.forecast("north", *[[4.0, 2.0, 1.0, *path[3:]] for path in paths])
    assert warning(bench).severity == "critical"


def test_the_terminal_gives_tonight_and_keeps_the_twelve_hours_in_its_json(farm):
    bench = farm("13:30")
    bench.forecast("north", night(bench, 0.5), night(bench, 2.0), aeration=aeration(0.5, 2.0))
    shown = report(bench.status(), english, "0", None, "test", True)
    (north,) = shown.ponds
    assert (round(north.lowest.q50, 1), north.night_low.q50, north.held, north.more_kw) == (2.3, 0.5, False, 1.5)
    text = list(lines(shown))
    assert "  lowest tonight: 0.5 mg/L (0.0 to 1.3) at 07:30" in text
    assert "  Stop feeding, and add about 1.5 kW of aeration." in text


def test_mqtt_gives_tonight_beside_the_twelve_hours(farm, broker, listener):
    bench = farm("13:30", mqtt={"host": "127.0.0.1", "port": broker.port})
    eventually(lambda: bench.link.connected)
    bench.forecast("north", night(bench, 0.5), night(bench, 2.0), aeration=aeration(0.5, 2.0))
    bench.run(60)
    off = eventually(lambda: listener.json("pondcast/eluru/north/forecast"))[-1]["scenarios"]["off"]
    assert (len(off["q50"]), len(off["later"]["q50"]), round(off["low"]["q50"], 1)) == (12, 12, 2.3)
    assert (off["dawn_low"]["q50"], off["dawn_low_at"]) == (0.5, "2026-06-11T07:30:00+05:30")
    summary = eventually(lambda: [each for each in listener.json("pondcast/eluru/north/summary") if each["low"]])[-1]
    assert [summary[key] for key in ("low", "night_low", "held", "more_kw")] == [2.3, 0.5, False, 1.5]
    assert (summary["low_at"], summary["night_low_at"]) == (off["low_at"], off["dawn_low_at"])
