"""When to hold the feed, and the flag that a feeder obeys."""

from datetime import datetime

import pytest

from gateway.core.commands import SetMode
from tests.rig.bench import at, pond
from tests.rig.broker import Listener
from tests.rig.farm import Farm
from tests.rig.nights import night
from tests.rig.programs import eventually

TOPIC = "pondcast/+/north/feed"


def feed(bench):
    return bench.status().ponds[0].feed


def test_the_hold_follows_measured_oxygen_with_a_deadband(farm):
    bench, reasons = farm("07:00"), []
    for do in (4.5, 3.65, 3.3, 3.65, 4.0, None):
        bench.oxygen["north"] = do
        bench.run(120)
        reasons.append(feed(bench).reason)
    assert reasons == [None, None, "low", "low", None, "unknown"]


def test_the_limit_is_only_a_proposal(farm):
    assert feed(farm("07:00", [pond("north", do_feed=7.0)])).message.render() == (
        "Hold the feed until oxygen is above 7.3 mg/L."
    )


@pytest.mark.parametrize(("mode", "reason"), [("cleaning", "unknown"), ("empty", "empty")])
def test_a_pond_that_is_not_watched_is_not_fed(farm, mode, reason):
    bench = farm("09:00")
    bench.step(SetMode(pond="north", mode=mode, confirm="north"))
    assert feed(bench).reason == reason


def test_the_forecast_names_the_end_of_the_hold_but_never_ends_it(farm):
    bench = farm("07:00", [pond("north", aerators=0)])
    bench.oxygen["north"] = 3.0
    bench.run(60)
    bench.forecast("north", [3.2, 4.2, *[6.0] * 10])
    assert feed(bench).message.render() == "Hold the feed until about 08:30."
    assert feed(bench).until == pytest.approx(at("2026-06-10 08:37"), abs=60)
    bench.run(2 * 3600, stride=60)
    assert (feed(bench).hold, feed(bench).until) == (True, None)


def test_the_flag_does_not_allow_what_a_warning_forbids(farm):
    bench = farm("14:00")
    bench.forecast("north", night(bench, 0.5), night(bench, 2.0))
    assert "Stop feeding" in bench.status().alarms[0].message.render()
    assert feed(bench).reason == "forecast"


def test_the_flag_is_renewed_follows_the_water_and_holds_after_a_stop(farm, broker, listener):
    bench = farm("09:00", mqtt={"host": "127.0.0.1", "port": broker.port})
    eventually(lambda: bench.link.connected)
    for _ in range(3):
        bench.run(150)
        expires = eventually(lambda: [each["expires"] for each in listener.json(TOPIC) if not each["hold"]])
        eventually(
            lambda: datetime.fromisoformat(listener.json(TOPIC)[-1]["expires"]).timestamp() > bench.now().wall + 120
        )
    assert datetime.fromisoformat(expires[-1]).timestamp() <= bench.now().wall + 300
    for do, hold in ((3.0, True), (5.0, False)):
        bench.oxygen["north"] = do
        bench.run(30)
        eventually(lambda hold=hold: listener.json(TOPIC)[-1]["hold"] is hold)
    bench.close()
    late = Listener(broker.port)
    assert eventually(lambda: late.json(TOPIC))[0]["hold"] is True
    late.close()


def test_a_killed_gateway_leaves_nothing_that_allows_feeding(tmp_path, broker, listener):
    with Farm(tmp_path, broker) as farm:
        process = farm.spawn()
        allowed = eventually(lambda: [each for each in listener.json(TOPIC) if not each["hold"]])[-1]
        devices = eventually(lambda: [d for d in listener.json("homeassistant/#") if d["device"]["name"] == "north"])
        process.kill()
        eventually(lambda: listener.texts(devices[0]["availability_topic"])[-1] == "offline")
    lease = datetime.fromisoformat(allowed["expires"]) - datetime.fromisoformat(allowed["time"])
    entity = devices[0]["components"]["feed"]
    assert lease.total_seconds() == entity["expire_after"] == 300
    assert (entity["state_topic"], entity["payload_on"]) == ("pondcast/test/north/feed", str(allowed["hold"]))
