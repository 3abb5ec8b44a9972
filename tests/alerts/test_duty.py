"""Duty hours, ponds and severities: who is called, and that somebody always is."""

import random
from datetime import UTC, datetime

import pytest

from gateway.commissioning.check_phones import ways_to_call
from gateway.config import duty
from gateway.config.contacts import Contact
from gateway.config.reader import read_config
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge
from gateway.core.errors import InputError
from gateway.core.events import Health, MainsReport
from gateway.core.message import say
from gateway.outputs.phones.escalation import Rota, escalate
from gateway.outputs.phones.outbox import Outbox
from gateway.outputs.phones.routes import routes_to
from tests.alerts.steps import MINUTE, crash, restart
from tests.rig.bench import at, configure, pond


def person(name, **keys):
    return {"name": name, "url": f"json://127.0.0.1/{name}", "digests": False, **keys}


SHIFTS = [person("day", duty=["06:00-18:00"]), person("night", duty=["18:00-06:00"])]


def test_someone_off_duty_is_woken_only_when_nobody_on_duty_answers(farm, sent):
    bench = farm(SHIFTS)
    crash(bench)
    bench.run(14 * MINUTE)
    assert sent.woken() == ["night"] and "duty" not in sent[-1].body
    bench.run(2 * MINUTE)
    assert sent.to("day")[0].body.endswith("This is outside your duty, but nobody else has taken it.")


def test_a_dead_phone_on_duty_brings_in_someone_off_duty_after_a_minute(farm, sent):
    sent.dead.add("night")
    bench = farm(SHIFTS)
    crash(bench)
    bench.run(70, stride=5)
    assert sent.woken() == ["day"]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_change_of_shift_hands_a_ringing_alarm_over(farm, sent, restarted):
    bench = farm(SHIFTS, wall=at("2026-06-10 05:55"))
    crash(bench)
    if restarted:
        bench = restart(farm, bench, 10, contacts=SHIFTS)
    bench.run(4 * MINUTE, stride=10)
    assert sent.woken() == ["night", "day"]
    bench.run(8 * MINUTE)
    assert (len(sent.to("night")), len(sent.to("day"))) == (1, 2)
    bench.step(Acknowledge(by="Asha"))
    bench.run(10, stride=5)
    assert "It was acknowledged by Asha (cli)." in sent.to("night")[-1].body


def test_the_next_shift_is_told_quietly_of_what_is_acknowledged_but_not_over(farm, sent):
    bench = farm(SHIFTS, wall=at("2026-06-10 17:50"))
    crash(bench)
    bench.step(Acknowledge(by="Asha"))
    bench.run(12 * MINUTE)
    (handed_over,) = sent.to("night")
    assert (handed_over.title, handed_over.urgency) == ("Acknowledged at eluru: Low oxygen (north)", "quiet")


def test_a_warning_disturbs_nobody_off_duty_and_waits_for_the_first_who_comes(farm, sent):
    contacts = [
        person("owner", severity="critical"),
        person("a", duty=["06:00-18:00"]),
        person("b", duty=["6:00-9:00"]),
    ]
    bench = farm(contacts, wall=at("2026-06-10 05:30"))
    crash(bench, do=2.3)
    bench.run(20 * MINUTE)
    assert sent == []
    bench.run(25 * MINUTE)
    assert [(each.contact, each.urgency) for each in sent] == [("a", "normal")]
    assert "late" not in sent[0].body


def test_the_end_of_a_warning_waits_until_its_contact_is_back_on_duty(farm, sent):
    bench = farm([person("day", duty=["06:00-18:00", "19:00-20:00"])], wall=at("2026-06-10 17:45"))
    crash(bench, do=2.3)
    bench.run(10 * MINUTE)
    bench.oxygen["north"] = 6.0
    bench.run(50 * MINUTE)
    assert len(sent) == 1
    bench.run(15 * MINUTE)
    assert sent[-1].title == "Over at eluru: Low oxygen (north)"


def test_each_pond_has_its_own_people_and_a_power_cut_calls_one_for_each(farm, sent):
    contacts = [person("n", ponds=["north"]), person("s", ponds=["south"]), person("s2", ponds=["south"])]
    bench = farm(contacts, ponds=["north", "south"])
    crash(bench, "south")
    bench.run(6 * MINUTE)
    assert sent.woken() == ["s", "s2"]
    bench.step(Acknowledge())
    sent.clear()
    bench.step(MainsReport(False))
    bench.run(15, stride=1)
    assert sent.woken() == ["n", "s"] and all("Power cut" in each.title for each in sent.to("n"))


def test_a_pond_and_an_hour_that_nobody_has_still_ring(farm, sent):
    bench = farm([person("day", duty=["06:00-18:00"]), person("s", ponds=["south"])], ponds=["north", "south"])
    crash(bench)
    assert sent.woken() == ["s"]
    bench.run(5.5 * MINUTE)
    assert sent.woken() == ["s", "day"]


def test_a_clock_in_doubt_spares_nobody(farm, sent):
    bench = farm(SHIFTS)
    bench.run(MINUTE)
    bench.step(Health(AlarmKind.CLOCK, "it has not been set"))
    crash(bench)
    bench.run(5.5 * MINUTE)
    assert sent.woken() == ["night", "day"]


@pytest.mark.parametrize(
    ("utc", "expected"),
    [
        ("2026-03-29 00:50", "early"),  # 01:50, before the hour that is left out
        ("2026-03-29 01:00", "late"),  # 03:00
        ("2026-10-25 00:35", "late"),  # 02:35, for the first time
        ("2026-10-25 01:05", "early"),  # 02:05, for the second time
    ],
)
def test_duty_follows_the_clock_on_the_wall_through_daylight_saving(farm, sent, utc, expected):
    contacts = [person("early", duty=["12:00-02:30"]), person("late", duty=["02:30-12:00"])]
    wall = datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()
    crash(farm(contacts, wall=wall, farm={"timezone": "Europe/Madrid"}))
    assert sent.woken() == [expected]


def test_whatever_the_contacts_a_critical_alarm_is_on_its_way_to_a_phone_that_works():
    chance, ponds = random.Random(17), ("a", "b", "c")
    for _ in range(300):
        contacts = [
            Contact(
                name=f"c{number}",
                url="json://127.0.0.1",
                duty=chance.choice(
                    [None, (), ("Sat, Sun",), (f"{chance.randrange(24)}:00-{chance.randrange(24)}:30",)]
                ),
                ponds=chance.choice([None, tuple(chance.sample(ponds, chance.randint(1, 2)))]),
                severity=chance.choice(["warning", "critical"]),
            )
            for number in range(chance.randint(1, 4))
        ]
        routes = {contact.name: routes_to(contact, None) for contact in contacts}
        working = {contact.name for contact in chance.sample(contacts, chance.randint(1, len(contacts)))}
        pond, strikes = chance.choice([("a", ()), (None, ()), (None, ("a", "c"))])
        outbox, start = Outbox(), chance.randrange(duty.WEEK)
        outbox.note(Alarm("1", pond, AlarmKind.LOW_DO, "critical", 0, say("low"), strikes=strikes), 0)
        incident = outbox.incidents["1"]
        for minute in range(40):
            rota = Rota(contacts, (start + minute) % duty.WEEK, False)
            escalate(incident, rota, routes, 60 * minute)
            for name in working:
                if due := outbox.due(routes[name][0], name in rota.on_duty, 60 * minute + 5):
                    outbox.on_delivery(routes[name][0], due)(60 * minute + 5)
            assert incident.called
            if minute >= len(contacts) - len(working):  # each dead phone may cost a minute
                assert 60 * minute - max(incident.woken.values()) <= 6 * MINUTE
        assert incident.woken.keys() == working


@pytest.mark.parametrize(
    ("spans", "free"),
    [
        (["18:00-06:00"], ["06:00-18:00 every day"]),
        (["06:00-18:00"], ["18:00-06:00 every day"]),
        (["Mon-Fri"], ["Sat 00:00 to Mon 00:00"]),
        (["mon – saturday 00:00-24:00", "Sun 20:00-06:00"], ["Sun 00:00 to Sun 20:00"]),
        (["Fri-Tue", "Wed,Thurs 0:00-23:00"], ["Wed 23:00 to Thu 00:00", "Thu 23:00 to Fri 00:00"]),
    ],
)
def test_the_hours_that_a_duty_leaves_free(spans, free):
    assert duty.in_words(duty.ALWAYS & ~duty.week_of(tuple(spans))) == free


def test_check_names_the_gaps(tmp_path):
    contacts = [person("day", duty=["06:00-18:00"], ponds=["north"]), person("s", ponds=["south"], severity="critical")]
    config = configure(tmp_path, ponds=["north", "south", "west"], contact=contacts)
    assert [row.result.found for row in ways_to_call(config, False) if row.device in ("duty", "warnings")] == [
        "nobody for north: 18:00-06:00 every day",
        "nobody for west: at any hour",
        "nobody gets those of south, west",
    ]


def read(folder, keys):
    farm = '[farm]\nname = "f"\ntimezone = "UTC"\n[[pond]]\nname = 1\nspecies = "tilapia"\n'
    (folder / "farm.toml").write_text(f'{farm}[[contact]]\nname = "Ravi"\n{keys}\n')
    return read_config(folder / "farm.toml", to_run=False)


URL = 'url = "json://127.0.0.1"\n'
MODEM = '\n[modem]\nport = "/dev/modem"\nnumber = "+999 555 000 100"'


def test_a_contact_as_people_type_it(tmp_path):
    keys = 'phone = "\u202a+44 (0)7700 900-123\u202c"\nduty = "18:00 - 06:00"\nponds = 1\nseverity = "Critical"'
    (contact,) = read(tmp_path, keys + MODEM).contacts
    assert contact.takes("critical", "1") and not contact.takes("warning", "1")
    assert contact.is_on_duty(0) and not contact.is_on_duty(12 * 60)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("", "add a `url`, or a `phone`"),
        (URL + 'duty = "6pm-6am"', "the duty '6pm-6am' cannot be read"),
        (URL + 'duty = ["Mo 06:00-18:00"]', "Mon-Fri 08:00-17:00"),
        (URL + 'duty = [""]', "cannot be read"),
        (URL + 'ponds = ["2"]', "names the pond '2'"),
        (URL + "ponds = []", "ponds"),
        (URL + 'severity = "high"', "must be one of"),
        ('phone = "+999555000111"', r"add \[modem\]"),
        ('phone = "098765 43210"' + MODEM, "its country's code"),
        ("phone = +999555000111" + MODEM, "text in quotes"),
        ('phone = "+999555000100"' + MODEM, "the modem's own SIM"),
    ],
)
def test_a_wrong_contact_is_explained(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, keys)


DAY_AND_NIGHT = [person("day", duty=["06:00-18:00"]), person("night", duty=["18:00-06:00"])]


def test_a_critical_alarm_that_reached_nobody_goes_to_whoever_is_on_duty_when_the_internet_returns(farm, sent):
    bench = farm(DAY_AND_NIGHT, wall=at("2026-06-11 05:00"))
    sent.dead |= {"day", "night"}
    crash(bench)
    bench.run(20 * MINUTE)
    bench.oxygen["north"] = 6.0
    bench.run(60 * MINUTE)
    sent.dead.clear()
    bench.run(10 * MINUTE)
    assert any("Low oxygen" in each.body for each in sent.to("day")) and not sent.woken()


def test_a_phone_that_is_not_reached_stays_so_through_a_restart_until_its_address_changes(farm, sent):
    def is_unreached():
        bench.run(30 * MINUTE)
        return any(alarm.kind == "alerts" for alarm in bench.status().alarms)

    sent.dead.add("night")
    bench = farm(DAY_AND_NIGHT, wall=at("2026-06-11 05:00"))
    crash(bench, do=2.3)
    bench.run(20 * MINUTE)
    bench.oxygen["north"] = 6.0
    bench.run(60 * MINUTE)
    bench = restart(farm, bench, 5, contacts=DAY_AND_NIGHT)
    assert is_unreached()
    bench = restart(farm, bench, 5, contacts=[DAY_AND_NIGHT[0], DAY_AND_NIGHT[1] | {"url": "json://127.0.0.1/new"}])
    assert not is_unreached()


@pytest.mark.parametrize("first_is_reached", [True, False])
def test_a_warning_that_grows_worse_moves_on_only_if_the_first_contact_cannot_be_told(farm, sent, first_is_reached):
    bench = farm([person("first"), person("second")], ponds=[pond("north", 2)], wall=at("2026-06-10 10:00"))
    bench.run(MINUTE)
    bench.dead.add(("north", "paddle-1"))
    bench.run(30 * MINUTE)
    sent.dead |= set() if first_is_reached else {"first"}
    bench.dead.add(("north", "paddle-2"))
    bench.run(20 * MINUTE)
    assert {each.contact for each in sent if "paddle-2" in each.body} == {"first" if first_is_reached else "second"}


@pytest.mark.parametrize(("do", "woken"), [(6.0, []), (1.0, ["watch"])])
def test_after_a_long_stop_an_old_alarm_waits_for_a_reading_and_begins_with_the_first_contact(farm, sent, do, woken):
    people = [person("watch"), person("manager"), person("owner")]
    bench = farm(people)
    crash(bench)
    sent.clear()
    bench.oxygen["north"] = do
    restart(farm, bench, 20 * 86400, contacts=people).run(MINUTE, stride=1)
    assert sent.woken() == woken


def test_a_crash_after_hours_without_internet_is_no_long_stop(farm, sent):
    people = [person("watch"), person("manager"), person("owner")]
    bench = farm(people)
    sent.dead |= {"watch", "manager", "owner"}
    crash(bench)
    bench.run(90 * MINUTE)
    sent.dead.clear()
    restart(farm, bench, 5, contacts=people).run(20, stride=2)
    assert set(sent.woken()) == {"watch", "manager", "owner"}
