"""Alarms from the real controller, through Apprise in its child, to a local server."""

import logging
import socket

from gateway.core.alarms import AlarmKind
from gateway.core.commands import Acknowledge
from gateway.core.events import Health
from gateway.core.time import Now
from gateway.daemon.loop import SNAPSHOT
from gateway.outputs.phones import replies
from gateway.outputs.phones.output import OUTBOX
from tests.alerts.steps import MINUTE, acknowledged, crash, problems, restart
from tests.rig.bench import Bench
from tests.rig.programs import eventually


def test_a_critical_alarm_repeats_and_escalates_until_a_phone_acknowledges(farm, ntfy):
    bench = farm(["watch", "manager", "owner"])

    def calls():
        return [len(ntfy.on(name)) for name in ("watch", "manager", "owner")]

    crash(bench)
    (first,) = ntfy.messages
    assert (first["title"], first["priority"]) == ("CRITICAL at eluru: Low oxygen (north)", "max")
    assert first["message"].startswith("north: oxygen is critical at 1.0 mg/L")
    bench.run(4.5 * MINUTE)
    assert calls() == [1, 0, 0]
    bench.run(MINUTE, stride=10)
    assert calls() == [2, 1, 0]
    assert "Nobody has acknowledged for 5 min." in ntfy.on("manager")[0]["message"]
    bench.run(9 * MINUTE)
    assert calls() == [3, 2, 0]
    bench.run(MINUTE, stride=10)
    assert calls() == [4, 3, 1]

    ntfy.tap(ntfy.on("manager")[0])
    eventually(lambda: acknowledged(bench))
    assert (bench.replies[0].command.source, bench.replies[0].command.by) == ("phone", "manager")
    bench.run(15 * MINUTE)
    assert calls() == [5, 4, 2]
    assert {(m["title"], m["priority"]) for m in ntfy.messages[-3:]} == {
        ("Acknowledged at eluru: Low oxygen (north)", "low")
    }


def test_a_dead_phone_costs_a_minute_and_not_its_turn(farm, ntfy):
    ntfy.refuse |= {"watch", "manager"}
    bench = farm(["watch", "manager", "owner", "vet", "neighbour"])
    crash(bench)
    bench.run(2.5 * MINUTE, stride=15)
    assert [message["topic"] for message in ntfy.messages] == ["owner"]
    bench.run(4 * MINUTE, stride=2 * MINUTE)
    bench.run(10)
    assert [message["topic"] for message in ntfy.messages] == ["owner", "vet"]


def test_a_send_that_never_ends_holds_up_no_other_phone(farm, ntfy):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        bench = farm([{"name": "watch", "url": f"ntfy://127.0.0.1:{mute.getsockname()[1]}/watch?rto=600"}, "manager"])
        bench.run(2 * MINUTE)  # the URLs are checked
        bench.turn = lambda: Bench.turn(bench)  # the clock runs on while notifications are on their way
        crash(bench)
        mute.settimeout(60)
        with mute.accept()[0]:
            bench.run(70, stride=5)
            assert eventually(lambda: ntfy.on("manager"))[0]["priority"] == "max"


def test_an_alarm_that_a_slow_disk_brings_back_late_rings(farm, ntfy):
    bench = farm()
    crash(bench)
    saved = bench.snapshot()
    for value in (OUTBOX, SNAPSHOT):
        bench.store.delete(value)
    bench = restart(farm, bench, 10)
    bench.turn()
    bench._restore(saved)
    bench.run(MINUTE, stride=10)
    assert [message["priority"] for message in ntfy.messages] == ["max", "max"]


def test_a_clock_that_was_set_before_a_reload_does_not_slow_the_calls(farm, ntfy):
    bench = farm()
    crash(bench)
    bench._now = Now(bench.now().monotonic, bench.now().wall + 3 * 86400)
    bench.close()
    bench = farm(wall=bench.now().wall, monotonic=bench.now().monotonic, oxygen=bench.oxygen)
    bench.run(5.5 * MINUTE)
    assert "Nobody has acknowledged for 5 min." in ntfy.messages[-1]["message"]


def test_an_old_tap_does_not_silence_an_alarm_that_has_grown_worse(farm, ntfy):
    bench = farm(ponds=["north", "south"])
    crash(bench, do=1.4)
    ntfy.tap(ntfy.messages[0])
    eventually(lambda: acknowledged(bench))
    bench.oxygen |= {"north": 0.5}
    bench.run(2 * MINUTE)
    again = ntfy.on("watch")[-1]
    assert again["priority"] == "max" and "0.5 mg/L" in again["message"]
    ntfy.tap(ntfy.on("watch")[0])
    ntfy.tap(again)
    eventually(lambda: acknowledged(bench))
    assert len(bench.replies) == 2


def test_many_ponds_at_once_are_one_message_and_one_tap(farm, ntfy):
    ponds = [f"p{number}" for number in range(24)]
    bench = farm(ponds=ponds)
    crash(bench, *ponds)
    bench.run(4 * MINUTE)
    (message,) = ntfy.messages
    assert "and 21 more" in message["title"]
    assert all(name in message["message"] for name in ponds) and len(message["message"]) < 700
    ntfy.tap(message)
    eventually(lambda: acknowledged(bench))
    assert len(bench.replies) == 24


def test_a_new_critical_alarm_never_waits_behind_an_earlier_message(farm, ntfy):
    bench = farm(ponds=["north", "south"])
    crash(bench)
    crash(bench, "south")
    assert [message["title"] for message in ntfy.messages][1:] == ["CRITICAL at eluru: Low oxygen (south)"]


def test_a_call_outlives_an_outage_and_a_crash_and_says_how_late_it_is(farm, ntfy):
    bench = farm()
    ntfy.stop()
    crash(bench)
    bench = restart(farm, bench, 20 * MINUTE)
    bench.run(MINUTE)
    ntfy.start()
    bench.run(MINUTE)
    (message,) = ntfy.messages
    assert message["message"].startswith("Sent 22 min late: this dates from 22:02.\nnorth: oxygen is critical")


def test_an_alarm_that_came_and_went_in_an_outage_is_still_reported_once(farm, ntfy):
    bench = farm(farm={"poll_seconds": 240})
    ntfy.stop()
    crash(bench)
    bench.oxygen["north"] = 6.0
    bench.run(32 * MINUTE)
    assert problems(bench) == ["watch: the service could not be reached"]
    ntfy.start()
    bench.run(8 * MINUTE)
    first = ntfy.messages[0]
    assert "late" in first["message"] and "Over: Low oxygen (north), from 22:0" in first["message"]
    assert first["priority"] == "default"
    assert sum("Low oxygen" in message["message"] for message in ntfy.messages) == 1
    assert bench.events[-1] == Health(AlarmKind.ALERTS, None)


def test_a_restart_repeats_nothing_and_still_hears_a_tap_made_meanwhile(farm, ntfy):
    bench = farm()
    crash(bench)
    bench = restart(farm, bench, 10)
    ntfy.tap(ntfy.messages[0])
    eventually(lambda: acknowledged(bench))
    assert len(ntfy.on("watch")) == 1


def test_taps_are_heard_again_after_the_server_was_away(farm, ntfy, monkeypatch):
    monkeypatch.setattr(replies, "RECONNECT_SECONDS", 0.05)
    bench = farm()
    crash(bench)
    eventually(lambda: any(method == "GET" for method, *_ in ntfy.requests))
    ntfy.stop()
    ntfy.start()
    ntfy.tap(ntfy.messages[0])
    eventually(lambda: acknowledged(bench))


def test_a_warning_goes_once_to_the_first_phone_that_takes_it(farm, ntfy):
    ntfy.refuse.add("watch")
    bench = farm(["watch", "manager", "owner"], farm={"poll_seconds": 120})
    crash(bench, do=2.3)
    bench.run(8 * MINUTE)
    ntfy.refuse.clear()
    bench.run(30 * MINUTE)
    assert [(message["topic"], message["priority"]) for message in ntfy.messages] == [
        ("manager", "default"),
        ("watch", "default"),
    ]


def test_an_ordinary_aerated_night_rings_nobody(farm, ntfy):
    bench = farm()
    bench.run(MINUTE)
    bench.forecast("north", off=2.0, on=4.0)
    bench.oxygen["north"] = 3.3
    bench.run(30 * MINUTE)
    assert [alarm.kind for alarm in bench.status().alarms] == ["forecast_low_do"]
    assert ntfy.messages == []


def test_a_mistyped_url_is_passed_over_at_once_and_no_secret_is_logged(farm, ntfy, caplog):
    caplog.set_level(logging.DEBUG)
    ntfy.refuse.add("hunter2")
    typo, refused = {"name": "typo", "url": "ntyf://hunter2"}, {"name": "refused", "url": ntfy.url("hunter2")}
    bench = farm([typo, {"name": "manager", "url": ntfy.url("manager"), "language": "zh"}, refused])
    bench.run(2 * MINUTE)
    assert problems(bench) == ["typo: its url is not one that Apprise understands"]
    bench.step(Acknowledge())
    crash(bench)
    bench.run(6 * MINUTE)
    call = next(message for message in ntfy.on("manager") if message["priority"] == "max")
    assert call["title"] == "【紧急】eluru：溶氧过低（north）" and call["actions"][0]["label"] == "确认报警"
    assert "Cannot reach refused: the service answered with error 403" in caplog.text
    assert "hunter2" not in caplog.text + str(bench.events) + str(bench.store.load(OUTBOX))


def test_a_login_is_used_to_listen_but_never_put_in_the_button(farm, ntfy):
    bench = farm([{"name": "watch", "url": f"ntfy://tk_secret@127.0.0.1:{ntfy.port}/watch"}])
    crash(bench)
    eventually(lambda: ("GET", "/watch-ack/json?since=all", "Bearer tk_secret") in ntfy.requests)
    assert "tk_secret" not in str(ntfy.messages)


def test_the_heartbeat_stops_while_a_critical_call_reaches_nobody(farm, ntfy):
    def beats():
        return ntfy.requests.count(("GET", "/beat", None))

    alerts = {"heartbeat_url": f"http://127.0.0.1:{ntfy.port}/beat"}
    bench = farm([{"name": "typo", "url": "ntyf://x"}], alerts=alerts)
    bench.run(11 * MINUTE)
    assert beats() == 3
    crash(bench)
    bench.run(10 * MINUTE)
    before = beats()
    bench.run(20 * MINUTE)
    assert beats() == before
    bench.step(Acknowledge())
    bench.run(MINUTE)
    assert beats() == before + 1


def test_a_wrong_url_keeps_its_acknowledged_alarm_through_a_restart(farm, ntfy):
    contacts = ["watch", {"name": "manager", "url": "ntyf://x"}]
    bench = farm(contacts)
    bench.run(6 * MINUTE)
    bench.step(Acknowledge())
    bench.run(MINUTE)
    told = len(ntfy.messages)
    bench = restart(farm, bench, 5, contacts=contacts)
    bench.run(15 * MINUTE, stride=10)
    assert [alarm.kind for alarm in bench.status().alarms] == ["alerts"] and len(ntfy.messages) == told
