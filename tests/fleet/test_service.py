"""The fleet on a real broker, with the gateway's phones."""

import json

from simulator.hardware import SimulatedModem
from tests.fleet.desk import FARMS, SAFE, Desk
from tests.fleet.rig import Operator, publish
from tests.rig.programs import eventually


def test_a_call_survives_a_restart_and_the_phone_answers_it(desk):
    with desk.running():
        desk.run(1)
        del desk.says["farm-7"]
        desk.run(10)
        call = desk.next_message()
        assert (call["priority"], call["title"]) == ("max", "CRITICAL at Coast: Farm silent (farm-7)")
    with desk.running() as fleet:
        assert desk.card("farm-7").alarms[0].ringing
        desk.phone.tap(call)
        eventually(lambda: fleet.turn() or desk.card("farm-7").alarms[0].acknowledged)
        desk.run(20)
    assert [message["priority"] for message in desk.phone.on("boss")].count("max") == 1


def test_two_hundred_farms_that_go_quiet_are_one_call(desk):
    with desk.running():
        desk.run(1)
        desk.says.clear()
        desk.run(11)
        assert desk.next_message()["title"] == "CRITICAL at Coast: No farm is heard"
        assert len(desk.phone.on("boss")) == 1


def test_an_unanswered_alarm_comes_in_the_farms_own_words(desk):
    alarm = {"id": "a1", "severity": "critical", "message": "north {pond}: oxygen is 0.9 mg/L"}
    desk.says["farm-3"] = {"level": "critical", "headline": "Act now", "alarms": [alarm], "unanswered": {"a1": 900}}
    with desk.running():
        desk.run(1)
        assert "Nobody at farm-3 has answered for 15 min. north {pond}: oxygen is 0.9" in desk.next_message()["message"]


def test_a_call_is_titled_by_what_is_new_and_an_answer_at_the_farm_is_not_its_end(desk):
    alarm = {"id": "a1", "severity": "critical", "message": "north: oxygen is 0.9 mg/L."}
    crisis = {"level": "critical", "headline": "Act now", "alarms": [alarm]}
    with desk.running():
        desk.run(1)
        del desk.says["farm-7"]
        desk.run(10)
        desk.next_message()
        desk.says["farm-3"] = crisis | {"unanswered": {"a1": 900}}
        desk.run(1)
        assert desk.next_message()["title"] == "CRITICAL at Coast: Alarm not answered (farm-3)"
        desk.says["farm-3"] = crisis
        desk.run(1)
        told = desk.next_message()["message"]
        assert "farm-3 has answered, but the alarm still stands. north: oxygen is 0.9" in told and "Over" not in told


def test_what_is_retained_or_unreadable_is_not_taken_for_the_present(desk):
    publish(desk.farms, "pondcast/farm-1/verdict", json.dumps(SAFE), retain=True)
    junk = [
        b"\xff",
        b"[" * 60_000,
        b"{}",
        b'{"level": "fine", "headline": ""}',
        json.dumps(SAFE | {"detail": "x" * 999}),
    ]
    with desk.running():
        desk.says = {"farm-0": SAFE}
        desk.run(1)
        for payload in junk:
            publish(desk.farms, "pondcast/farm-2/verdict", payload)
        publish(desk.farms, "pondcast/stranger/verdict", json.dumps(SAFE))
        desk.run(1)
        assert [card.farm for card in desk.fleet.cards() if card.verdict] == ["farm-0"]


def test_a_modem_calls_while_the_operators_internet_is_down(tmp_path):
    number = "+999555000111"
    with SimulatedModem(tmp_path / "modem") as modem:
        tables = f'[[contact]]\nname = "boss"\nphone = "{number}"\n'
        tables += f'[modem]\nport = "{modem.port}"\nnumber = "{modem.number}"\nring_seconds = 0.01'
        with Operator(tmp_path, FARMS, tables) as operator:
            operator.loosen()
            with (desk := Desk(operator, None)).running() as fleet:
                desk.run(1)
                desk.says.clear()
                desk.run(11)
                eventually(lambda: fleet.turn() or modem.calls)
    assert modem.texts_to(number)[0].startswith("CRITICAL at Coast: No farm is heard")
