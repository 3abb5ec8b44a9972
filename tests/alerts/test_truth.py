"""What a notification says is so, a tap covers only that, and no alarm floods a phone."""

from functools import partial

from msgspec.structs import replace

from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Shelve
from gateway.core.events import Health
from gateway.core.message import say
from gateway.outputs.phones import output
from gateway.outputs.phones.outbox import Outbox
from gateway.outputs.phones.routes import routes_to
from tests.alerts.steps import MINUTE, acknowledged, crash, problems, restart
from tests.rig.bench import configure, pond
from tests.rig.programs import eventually


def tap(bench, notification):
    (phones,) = [each for each in bench._outputs if isinstance(each, output.Phones)]
    phones._hear_tap(notification.contact, notification.button.answer)
    bench.run(5, stride=1)


def test_a_gradual_recovery_is_told_with_its_worst_and_who_answered(farm, sent):
    bench = farm()
    crash(bench, do=0.9)
    tap(bench, sent[0])
    worst = "At its worst it was critical. The lowest oxygen was 0.9 mg/L. It was acknowledged by watch (phone)."
    assert sent[-1].body == f"Acknowledged, not yet over: Low oxygen (north). {worst}"
    for do in (2.3, 6.0):
        bench.oxygen["north"] = do
        bench.run(15 * MINUTE)
    assert sent[-1].body == f"Over: Low oxygen (north), from 22:02 to 22:28. {worst}"


def test_ponds_that_fared_differently_get_their_own_lines(farm, sent):
    bench = farm(ponds=["north", "south", "west"])
    bench.oxygen |= {"south": 2.3, "west": 2.1}
    crash(bench)
    bench.run(6 * MINUTE)
    bench.oxygen = dict.fromkeys(bench.oxygen, 6.0)
    bench.run(20 * MINUTE)
    assert [line.partition(". ")[2] for each in sent for line in each.body.splitlines() if line.startswith("Over")] == [
        "At its worst it was critical. The lowest oxygen was 1.0 mg/L. Nobody acknowledged it.",
        "It was only a warning. The lowest oxygen was 2.1 mg/L, in west.",
    ]


def test_a_shelved_alarm_is_not_called_acknowledged(farm, sent):
    bench = farm()
    crash(bench)
    bench.step(Shelve(pond="north", kind="low_do", minutes=30))
    bench.run(5, stride=1)
    assert sent[-1].body.startswith("Shelved: Low oxygen (north) until 22:32.") and "cknowledged" not in str(sent[-1])


def test_an_easing_alarm_wakes_nobody_more_and_rings_again_if_it_comes_back(farm, sent):
    bench = farm(["watch", "manager"])
    crash(bench)
    bench.oxygen["north"] = 5.2
    bench.run(9 * MINUTE)
    assert len(sent) == 1
    bench.oxygen["north"] = 1.0
    bench.run(70, stride=5)
    assert sent.woken() == ["watch", "manager"] and len(sent.to("watch", "wake")) == 2


def test_a_call_that_gets_through_only_as_it_eases_does_not_say_go_now(farm, sent):
    sent.dead.add("watch")
    bench = farm()
    crash(bench)
    bench.oxygen["north"] = 5.2
    bench.run(2 * MINUTE)
    sent.dead.clear()
    bench.run(3 * MINUTE)
    (first,) = sent
    assert (first.title, first.urgency) == ("Improving at eluru: Low oxygen (north)", "normal")
    assert "seems to be over" in first.body and "Go to" not in first.body
    bench.oxygen["north"] = 1.0
    bench.run(65, stride=5)
    assert sent[-1].urgency == "wake"


def test_a_tap_on_a_warning_does_not_silence_the_critical_alarm_that_it_became(farm, sent):
    bench = farm()
    crash(bench, do=2.3)
    bench.run(MINUTE)
    bench.oxygen["north"] = 1.0
    bench.run(2 * MINUTE)
    assert [each.urgency for each in sent] == ["normal", "wake"]
    tap(bench, sent[0])
    assert not acknowledged(bench)


def test_a_tap_covers_only_the_ponds_that_were_named_and_the_rest_follow(farm, sent):
    ponds = [f"p{number:02}" for number in range(70)]
    bench = farm(ponds=ponds)
    crash(bench, *ponds)
    tap(bench, sent[0])
    covered = {alarm.pond for alarm in bench.status().alarms if alarm.acknowledged}
    assert covered == {name for name in ponds if name in sent[0].body} and len(covered) == 60
    assert "Alarms that are not shown here: 10." in sent[0].body
    tap(bench, sent[1])
    assert acknowledged(bench)


def test_a_call_leads_with_what_is_new_and_a_reminder_with_all_that_rings(farm, sent):
    bench = farm(ponds=["north", "south"])
    crash(bench)
    bench.oxygen["south"] = None
    bench.run(8 * MINUTE)
    assert [each.title.removeprefix("CRITICAL at eluru: ") for each in sent] == [
        "Low oxygen (north)",
        "Probe lost (south)",
        "Low oxygen (north); Probe lost (south)",
    ]
    assert sent[1].body.startswith("south: ") and "north: oxygen is critical" in sent[1].body


def test_a_warning_that_was_held_back_does_not_make_a_call_late(farm, sent):
    bench = farm()
    crash(bench)
    bench.step(Health(AlarmKind.CONFIGURATION, say("the file has a mistake")))
    bench.run(6 * MINUTE)
    assert "the file has a mistake" in sent[1].body and "late" not in sent[1].body


def relays_fail_one_by_one(bench, count):
    for number in range(count):
        bench.dead.add(("north", f"paddle-{number + 1}"))
        bench._devices._report("north", f"paddle-{number + 1}", True)
        bench.run(20, stride=5)


def test_many_quick_new_calls_keep_the_pace_of_reminders_but_an_outdated_tap_is_answered_at_once(farm, sent):
    bench = farm(ponds=[pond("north", aerators=10)], farm={"stagger_seconds": 0})
    crash(bench)
    relays_fail_one_by_one(bench, 10)
    bench.run(30)
    (failed,) = [alarm for alarm in bench.status().alarms if alarm.kind == "aerator_failed"]
    assert failed.calls >= 8 and len(sent) == 2
    tap(bench, sent[1])
    assert not acknowledged(bench) and len(sent) == 3
    tap(bench, sent[1])  # the server repeats old taps to each new connection
    tap(bench, sent[2])
    assert acknowledged(bench) and len(sent.to("watch", "wake")) == 3


def test_an_alarm_that_comes_and_goes_all_night_escalates_and_stays_within_the_quota(farm, sent):
    bench = farm(["watch", "manager", "owner"])
    bench.run(MINUTE)
    for _ in range(30):
        for do in (None, 6.0):
            bench.oxygen["north"] = do
            bench.run(2 * MINUTE)
    assert sent.woken() == ["watch", "manager", "owner"]
    assert len(sent) <= 60
    bench.run(20 * MINUTE)
    assert all(sent.to(name)[-1].title.startswith("Over") for name in sent.woken())


def test_those_woken_in_an_earlier_round_hear_of_the_end(farm, sent):
    bench = farm(["watch", "manager"])
    crash(bench, do=1.4)
    bench.run(6 * MINUTE)
    for do in (0.5, 6.0):
        bench.step(Acknowledge())
        bench.oxygen["north"] = do
        bench.run(2 * MINUTE)
    bench.run(15 * MINUTE)
    assert len(sent.to("manager", "wake")) == 1 and "The lowest oxygen was 0.5" in sent.to("manager")[-1].body


def test_a_notification_on_its_way_does_not_count_for_the_next_round(tmp_path):
    (route,) = routes_to(configure(tmp_path, contact=[{"name": "a", "url": "json://127.0.0.1"}]).contacts[0], None)
    outbox, alarm = Outbox(), Alarm("1", "north", AlarmKind.LOW_DO, "critical", 0, say("low"))
    outbox.note(alarm, 0)
    delivered = outbox.on_delivery(route, outbox.ringing())
    outbox.note(replace(alarm, acknowledged=True), 1)
    outbox.note(replace(alarm, calls=2), 2)
    delivered(3)
    outbox.incidents["1"].called["a"] = 2
    assert outbox.due(route, True, 5)


def test_a_restart_does_not_end_the_alarm_about_a_dead_phone(farm, sent):
    sent.dead.add("watch")
    bench = farm()
    crash(bench)
    bench.run(11 * MINUTE)
    bench = restart(farm, bench, 10)
    bench.run(MINUTE)
    assert problems(bench) == ["watch: no way through"]


def test_a_drill_marks_every_message(farm, ntfy, monkeypatch):
    monkeypatch.setattr(output, "Phones", partial(output.Phones, drill=True))
    bench = farm(alerts={"dusk": "22:02"})
    crash(bench)
    ntfy.tap(ntfy.messages[-1])
    eventually(lambda: acknowledged(bench))
    bench.run(MINUTE)
    assert {message["title"].partition(" at ")[0] for message in ntfy.on("watch")} == {
        "DRILL: CRITICAL",
        "DRILL: Acknowledged",
        "DRILL: Dusk",
    }
    assert all(message["message"].startswith("This is a drill, not a real alarm.") for message in ntfy.on("watch"))
