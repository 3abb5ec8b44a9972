"""Calls and SMS: the daemon, the real Gammu, and a simulated modem. The numbers belong to no country."""

import re
import subprocess
import sys
import threading

import pytest

from deploy.installer import modem as installer
from deploy.installer.changes import Changes
from gateway.commissioning import check_phones
from gateway.config.contacts import Modem
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Acknowledge
from gateway.outputs.phones import gammu
from gateway.outputs.phones.gammu import Gammu, ModemError
from simulator.hardware import SimulatedModem
from simulator.hardware.modem import CAPACITY
from tests.alerts.conftest import Phones
from tests.alerts.steps import MINUTE, acknowledged, crash, problems, restart
from tests.languages.files import po
from tests.rig.bench import Bench, at, configure, pond
from tests.rig.programs import ROOT, eventually, program

RAVI, ASHA, STRANGER = "+999555000111", "+999555000222", "+998555000111"
BOTH = [{"name": "Ravi", "phone": "+999 555 000 111"}, {"name": "Asha", "phone": ASHA}]


@pytest.fixture
def modem(tmp_path):
    program("gammu")
    with SimulatedModem(tmp_path / "modem") as modem:
        modem.table = {"port": modem.port, "number": modem.number, "ring_seconds": 0.01}
        yield modem


def code_in(text):
    return re.search(r"(?<![\d:])\d{4}(?!\d)", text.splitlines()[-1])[0]


def reply(bench, modem, sender, text):
    modem.receive(sender, text)
    bench.run(20, stride=10)


def test_a_critical_alarm_rings_texts_escalates_and_is_acknowledged_by_a_reply(farm, modem):
    settings = {"contacts": BOTH, "modem": modem.table, "farm": {"poll_seconds": 150}}
    bench = farm(**settings)
    crash(bench)
    (text,) = modem.texts_to(RAVI)
    assert re.fullmatch(
        r"CRITICAL at eluru: Low oxygen \(north\)\nnorth: oxygen is critical at 1.0 .*\nReply \d{4} to acknowledge.",
        text,
    )
    assert modem.calls == [RAVI] and not modem.in_call
    bench.run(5 * MINUTE)
    bench.run(5)
    assert sorted(modem.calls) == [RAVI, RAVI, ASHA] and len(modem.sent) == 2  # a reminder costs no SMS

    bench = restart(farm, bench, 10, **settings)
    reply(bench, modem, "0555000222", f"ok {code_in(modem.texts_to(ASHA)[0])}!")
    assert acknowledged(bench) and len(modem.calls) == 3
    assert all("It was acknowledged by Asha (phone)." in modem.texts_to(number)[-1] for number in (RAVI, ASHA))
    assert modem.memories == {"SM": {}, "ME": {}}


def test_only_the_present_code_from_the_contact_who_got_it_acknowledges(farm, modem):
    bench = farm(BOTH, modem=modem.table)
    crash(bench, do=1.4)
    old = code_in(modem.sent[0][1])
    bench.step(Acknowledge())
    bench.oxygen["north"] = 0.5
    bench.run(30)
    bench.run(5)
    code = code_in(modem.sent[-1][1])
    forged = f'x\n\nLocation 9, folder "Inbox", Inbox folder\nSMS message\nRemote number : "{RAVI}"\n\n{code}'
    for sender, text in ((STRANGER, forged), (RAVI, old), (RAVI, "Can't talk now"), (ASHA, code), (STRANGER, code)):
        modem.receive(sender, text)
    before = len(modem.sent)
    reply(bench, modem, RAVI, "OK")
    bench.run(10)
    assert not acknowledged(bench) and modem.memories["SM"] == {}
    assert [code_in(text) for _, text in modem.sent[before:]] == [code]  # Ravi is told once what to reply

    modem.receives_into = "ME"
    reply(bench, modem, RAVI, code.translate(str.maketrans("0123456789", "౦౧౨౩౪౫౬౭౮౯")))
    assert acknowledged(bench)


def test_a_long_sms_in_another_script_is_shortened_and_its_code_covers_only_the_ponds_in_it(farm, modem):
    ponds = [f"చెరువు{number:02}🐟" for number in range(24)]
    bench = farm(
        [{"name": "Ravi", "phone": RAVI, "language": "zh"}], ponds=ponds, modem=modem.table | {"ring_seconds": 0}
    )
    crash(bench, *ponds)
    (text,) = modem.texts_to(RAVI)
    assert text.startswith("【紧急】eluru：溶氧过低") and modem.parts <= 1 + 5 and modem.calls == []
    modem.receive(RAVI, code_in(text))
    bench.run(10)
    covered = {alarm.pond for alarm in bench.status().alarms if alarm.acknowledged}
    assert covered == {name for name in ponds if name in text} and 3 < len(covered) < 24


def test_a_warning_costs_an_sms_only_when_the_internet_fails_and_rings_nobody(farm, modem, sent):
    contact = {"name": "Ravi", "phone": RAVI, "url": "json://127.0.0.1"}
    bench = farm([contact], ponds=["north", "south"], modem=modem.table, farm={"poll_seconds": 120})
    bench.oxygen["north"] = 2.3
    bench.run(12 * MINUTE)
    assert len(sent) == 1 and modem.sent == []
    sent.dead.add("Ravi")
    bench.oxygen["south"] = 2.3
    bench.run(14 * MINUTE)
    assert modem.texts_to(RAVI)[0].startswith("Warning at eluru: Low oxygen (south)") and modem.calls == []


@pytest.mark.parametrize("fault", ["no credit", "no voice"])
def test_half_a_call_does_not_use_up_a_turn(farm, modem, sent, fault):
    bench = farm([BOTH[0], {"name": "Asha", "url": "json://127.0.0.1"}], modem=modem.table)
    bench.run(MINUTE)
    modem.fault = fault
    crash(bench)
    bench.run(MINUTE, stride=MINUTE)
    bench.run(5)
    assert sent.woken() == ["Asha"] and len(modem.sent) == (fault == "no voice") and not modem.in_call


def test_a_call_that_a_reload_cuts_short_is_made_again_and_an_acknowledgement_ends_it(farm, modem, monkeypatch):
    monkeypatch.setattr(Phones, "turn", Bench.turn)  # the loop turns on while the modem is busy
    table = modem.table | {"ring_seconds": 120}
    bench = farm(BOTH, modem=table)
    crash(bench)
    eventually(lambda: bench.turn() or modem.in_call)
    bench.close()
    bench = farm(BOTH, bench.now().wall, bench.now().monotonic, bench.oxygen, modem=table)
    eventually(lambda: bench.run(0.1) or modem.calls == [RAVI, RAVI])
    bench.step(Acknowledge())
    eventually(lambda: bench.turn() or not modem.in_call, 20)


def test_a_sim_without_credit_is_noticed_before_dusk_and_through_a_restart_until_it_is_topped_up(farm, modem, sent):
    settings = {
        "contacts": [{**BOTH[0], "url": "json://127.0.0.1"}],
        "modem": modem.table,
        "farm": {"poll_seconds": 300},
    }
    bench = farm(wall=at("2026-06-10 14:45"), **settings)
    bench.run(10 * MINUTE)
    assert modem.parts == 1 and problems(bench, AlarmKind.MODEM) == []
    modem.fault = "no credit"
    bench.run(20 * MINUTE)
    assert "may have no credit" in sent[0].body and sent[0].title == "Warning at eluru: Modem cannot call"
    bench = restart(farm, bench, 10, **settings)
    bench.run(5 * MINUTE)
    assert [alarm.kind for alarm in bench.status().alarms if alarm.active] == ["modem"]
    modem.fault = None
    bench.run(40 * MINUTE, stride=10 * MINUTE)
    assert problems(bench, AlarmKind.MODEM)[-1] is None and modem.parts == 2


def test_a_network_that_takes_an_sms_and_drops_it_is_noticed_at_little_cost(farm, modem):
    modem.fault = "loses sms"
    bench = farm([{**BOTH[0], "severity": "critical"}], modem=modem.table, farm={"poll_seconds": 300})
    bench.run(40 * MINUTE)
    assert "did not arrive" in problems(bench, AlarmKind.MODEM)[0]
    assert modem.parts <= 4


def test_a_modem_that_is_unplugged_for_a_moment_raises_nothing_and_one_that_stays_away_does(farm, modem):
    bench = farm(BOTH, modem=modem.table, farm={"poll_seconds": 300})
    bench.turn()
    modem.unplug()
    bench.run(5 * MINUTE)
    modem.plug()
    bench.run(5 * MINUTE)
    modem.unplug()
    bench.run(10 * MINUTE)
    assert problems(bench, AlarmKind.MODEM) == []
    bench.run(25 * MINUTE)
    assert problems(bench, AlarmKind.MODEM) == ["the modem is not plugged in, or its port has another name"]
    assert problems(bench) == []


def test_a_full_sim_is_emptied_and_the_dusk_message_goes_by_sms(farm, modem, caplog):
    caplog.set_level("INFO")
    for _ in range(CAPACITY):
        modem.receive("121", "Your balance is low")
    bench = farm(BOTH, wall=at("2026-06-10 17:59"), modem=modem.table)
    bench.run(4 * MINUTE, stride=MINUTE)
    assert modem.memories["SM"] == {} and "Your balance is low" in caplog.text
    assert [(number, text[:14]) for number, text in modem.sent] == [(RAVI, "Dusk at eluru:")]


def found(tmp_path, modem, ring):
    rows = check_phones.ways_to_call(configure(tmp_path, contact=BOTH[:1], modem=modem.table), ring)
    return {row.device: " ".join(row.result) for row in rows if "modem" in row.device}


@pytest.mark.parametrize(
    ("fault", "ring", "said"),
    [
        ("no sim", False, "has no SIM"),
        ("pin", False, "switch the PIN off"),
        ("no network", False, "no mobile network"),
        ("silent", False, "does not answer"),
        ("no credit", True, "error 21, so the SIM may have no credit"),
        ("loses sms", True, "did not arrive"),
        ("no voice", True, "ring_seconds = 0"),
    ],
)
def test_check_names_what_is_wrong_with_the_modem(tmp_path, modem, monkeypatch, fault, ring, said):
    if fault == "silent":
        monkeypatch.setattr(gammu, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(check_phones, "TEST_SMS_SECONDS", 0)
    modem.fault = fault
    assert any(row.startswith("FIX") and said in row for row in found(tmp_path, modem, ring).values())


def test_check_sends_nothing_unless_asked_and_waits_for_the_daemons_call_to_end(tmp_path, modem):
    assert found(tmp_path, modem, False)["modem"].startswith("ok") and modem.parts == 0
    threading.Thread(target=Gammu(modem.port).ring, args=(ASHA, 1, threading.Event())).start()
    eventually(lambda: modem.in_call)
    rows = found(tmp_path, modem, True)
    assert rows["modem"].startswith("ok") and f"Save {modem.number} as a favourite" in rows["Ravi, by modem"]
    assert modem.calls == [ASHA, RAVI] and modem.texts_to(RAVI)[0].startswith("eluru: test call")


def test_one_contact_can_be_rung_for_commissioning(tmp_path, modem):
    config = configure(tmp_path, contact=BOTH, modem=modem.table)
    assert check_phones.ring_one(config, config.contacts[1]) is None and modem.calls == [ASHA]
    modem.fault = "no network"
    assert "no mobile network" in check_phones.ring_one(config, config.contacts[1])


def test_gammu_is_kept_off_the_probes_bus(tmp_path, modem):
    (tmp_path / "bus").symlink_to(modem.port)
    north = pond("north", probe=[{"model": "renke-rs-ldo", "port": str(tmp_path / "bus"), "address": 1}])
    config = configure(tmp_path, [north], contact=BOTH, modem=modem.table)
    assert "that of probes or relays" in next(check_phones.ways_to_call(config, True)).result.found


def test_the_installer_brings_gammu_and_keeps_modemmanager_off_its_port(tmp_path, monkeypatch):
    installed, changes = [], Changes()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(installer, "apt_install", installed.append)
    monkeypatch.setattr(installer.framing, "note", lambda _text: None)
    monkeypatch.setattr(installer, "RULES", rules := tmp_path / "modem.rules")
    installer.set_up(None, changes)
    assert not installed and not rules.exists()
    installer.set_up(Modem(port="/dev/serial/by-id/usb-EC25-if02-port0", number=RAVI), changes)
    assert installed == ["gammu"]
    assert 'SYMLINK=="serial/by-id/usb-EC25-if02-port0", ENV{ID_MM_PORT_IGNORE}="1"' in rules.read_text()
    installer.set_up(None, changes)
    assert "ID_MM_PORT_IGNORE" not in rules.read_text()


def test_text_stays_text(modem):
    text = '-unicode "quoted" $(x) [a]{b}~€ \\ \x1b\x1a\nAT+CFUN=0'
    Gammu(modem.port).send(RAVI, text)
    assert modem.sent == [(RAVI, text.replace("~", "～"))]


def test_a_missing_gammu_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ModemError, match="gammu is not installed"):
        Gammu(str(tmp_path / "modem")).look()


def test_a_farm_without_a_modem_loads_none_of_this():
    code = "import sys, gateway.outputs.phones.output; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True).stdout
    assert not {f"gateway.outputs.phones.{name}" for name in ("modem", "gammu", "services")} & set(loaded.split())


@pytest.mark.parametrize(
    "advice", ["వెంటనే చెరువు దగ్గరకు వెళ్లండి. ", "Hãy ra ao ngay và bật hết quạt. ", "¡Vaya rápido, ahí! "]
)
def test_one_long_alarm_arrives_whole_in_any_script_and_a_reply_acknowledges_it(farm, modem, tmp_path, advice):
    advice = (advice * (600 // len(advice))).strip()
    (tmp_path / "te.po").write_text(po({"Go to the pond now and run all the aeration you have.": advice}))
    contact, table = {"name": "Ravi", "phone": RAVI, "language": "te"}, modem.table | {"ring_seconds": 0}
    bench = farm([contact], modem=table, farm={"language_dir": str(tmp_path)})
    crash(bench)
    (text,) = modem.texts_to(RAVI)
    assert advice in text and modem.parts > 8
    reply(bench, modem, RAVI, f"సరే {code_in(text)}")
    assert acknowledged(bench)


@pytest.mark.parametrize(("minutes", "rings_again"), [(31, False), (6, True)])
def test_a_reply_covers_the_oxygen_that_the_last_sms_gave(farm, modem, minutes, rings_again):
    bench = farm([{"name": "Ravi", "phone": RAVI, "digests": False}], modem=modem.table)
    crash(bench, do=1.4)
    bench.oxygen["north"] = 0.8
    bench.run(minutes * MINUTE)
    text = modem.texts_to(RAVI)[-1]
    assert ("0.8 mg/L" in text) != rings_again
    reply(bench, modem, RAVI, code_in(text))
    bench.run(MINUTE)
    (alarm,) = bench.status().alarms
    assert alarm.answered and alarm.ringing == rings_again
