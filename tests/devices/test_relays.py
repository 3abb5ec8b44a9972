"""Every kind of relay, through real Mosquitto or a pseudo-terminal. "Off" must always end by itself."""

from contextlib import ExitStack
from types import SimpleNamespace

import msgspec
import pytest

from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.errors import InputError
from gateway.core.events import Health
from gateway.devices.relays import behind_broker
from gateway.devices.relays.tasmota import pulse_time
from simulator.hardware import SimulatedBoard, SimulatedMqttRelay, SimulatedShelly, SimulatedTasmota
from simulator.hardware.tasmota import RETRY_SECONDS
from tests.rig.programs import eventually

LEASE = 300
WIFI = {"tasmota": SimulatedTasmota, "shelly": SimulatedShelly, "mqtt": SimulatedMqttRelay}
TIMED = ["tasmota", "shelly", "modbus"]
ON, OFF, ON_UNVERIFIED, UNKNOWN = (True, True), (False, True), (True, False), (None, False)


@pytest.fixture
def install(request, rig, bus, clock, monkeypatch):
    """One relay of a kind, and the gateway's driver for it."""
    monkeypatch.setattr(behind_broker, "ANSWER_SECONDS", 3)
    with ExitStack() as stack:

        def make(
            kind, normally_closed=False, prepare=lambda device: None, kw=None, as_siren=False, read_only=False, **keys
        ):
            keys |= {"relay": kind, "normally_closed": normally_closed}
            broker = None if kind == "modbus" else request.getfixturevalue("broker")
            if broker:
                device = WIFI[kind]("pump", broker.port, clock, normally_closed=normally_closed, kw=kw)
                keys |= {"topic": "pump/set", "state_topic": "pump"} if kind == "mqtt" else {"topic": "pump"}
                stack.enter_context(device)
            else:
                device = bus.add(SimulatedBoard(1, clock, normally_closed))
                keys |= {"port": bus.port, "timeout_seconds": 1.5}
            prepare(device)
            tables = {"siren": keys} if as_siren else {"aerators": [{"name": "paddle", **keys}]}
            return SimpleNamespace(
                farm=rig(broker=broker, read_only=read_only, **tables), device=device, aerator=device.relays[0]
            )

        yield make


@pytest.mark.parametrize("normally_closed", [False, True])
@pytest.mark.parametrize("kind", TIMED)
def test_off_is_a_lease_that_the_relay_ends(kind, normally_closed, install, clock):
    it = install(kind, normally_closed)
    assert [report.timer_verified for report in it.farm.reports()] == [True]
    assert it.farm.switch() == ON
    for _ in range(3):
        assert it.farm.switch(LEASE) == OFF
        clock.seconds += LEASE - 1
        assert not it.aerator.running
    clock.seconds += 1
    assert it.aerator.running


@pytest.mark.parametrize("normally_closed", [False, True])
@pytest.mark.parametrize("kind", TIMED)
def test_on_lasts_and_repeating_it_never_interrupts_the_aerator(kind, normally_closed, install, clock):
    it = install(kind, normally_closed)
    it.farm.switch(LEASE)
    assert it.farm.switch() == ON
    it.aerator.history.clear()
    for _ in range(3):
        clock.seconds += 2 * LEASE
        assert it.farm.switch() == ON
    assert it.aerator.running
    assert not it.aerator.history


@pytest.mark.parametrize("kind", TIMED)
def test_a_short_lease_sent_just_before_closing_arrives(kind, install, clock):
    it = install(kind)
    it.farm.switch(LEASE)
    it.farm.devices.switch(Switch("north", "paddle", 15))
    it.farm.close()
    eventually(lambda: it.aerator.timer[0] == 15)
    clock.seconds += 15
    eventually(lambda: it.aerator.running or setattr(clock, "seconds", clock.seconds + 1))
    assert clock.seconds < LEASE


@pytest.mark.parametrize("kind", TIMED)
def test_state_is_what_the_relay_says(kind, install):
    it = install(kind)
    it.aerator.stuck = True
    assert it.farm.switch() == OFF


@pytest.mark.parametrize("kind", TIMED)
def test_an_off_by_another_hand_is_reported(kind, install, clock):
    it = install(kind)
    it.farm.switch()
    it.aerator.set(False) if kind == "modbus" else it.device.press(False)
    clock.seconds += 30
    it.farm.poll()
    eventually(lambda: it.farm.report() == OFF)


@pytest.mark.parametrize("kind", TIMED)
def test_a_relay_that_stops_answering_is_unknown_until_it_answers(kind, install):
    it = install(kind)
    it.device.deaf, it.device.fault = True, "silent"
    assert it.farm.switch() == UNKNOWN
    it.device.deaf, it.device.fault = False, None
    it.farm.switch()
    eventually(lambda: it.farm.report() == ON)


NO_TIMER = {
    "tasmota": lambda device: setattr(device, "locked", True),
    "modbus": lambda device: setattr(device, "knows_flash", False),
    "mqtt": lambda device: None,
}


@pytest.mark.parametrize("opt_in", [False, True])
@pytest.mark.parametrize("kind", NO_TIMER)
def test_without_a_timer_off_needs_the_opt_in(kind, opt_in, install):
    it = install(kind, prepare=NO_TIMER[kind], allow_off_without_timer=opt_in)
    assert it.farm.switch() == ON_UNVERIFIED
    assert it.farm.switch(LEASE) == (not opt_in, False)
    assert it.aerator.running != opt_in


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_settings_that_were_reset_are_set_again(kind, install, clock):
    it = install(kind)
    it.device.power_cycle(reset_settings=True)
    eventually(lambda: UNKNOWN in [(r.on, r.timer_verified) for r in it.farm.reports()] and it.farm.report()[1])
    assert it.farm.switch(LEASE) == OFF
    it.device.power_cycle()
    clock.seconds += LEASE
    assert it.aerator.running


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_settings_that_change_unannounced_are_found(kind, install, clock):
    it = install(kind)
    right = repr(it.device.settings)
    it.device.factory_settings()
    clock.seconds += 601
    it.farm.switch()
    eventually(lambda: repr(it.device.settings) == right)
    assert all(report.timer_verified for report in it.farm.reports())


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_right_settings_are_not_written_again(kind, install, clock):
    it = install(kind)
    writes = it.device.flash_writes
    it.device.power_cycle()
    eventually(lambda: len(it.farm.reports()) >= 3 and it.farm.report()[1])
    for off_seconds in (LEASE, LEASE, None, LEASE) * 3:
        clock.seconds += 200
        it.farm.switch(off_seconds)
    assert it.device.flash_writes == writes


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_no_command_waits_for_the_broker_and_none_is_retained(kind, install, broker):
    it = install(kind)
    it.farm.switch()
    broker.stop()
    eventually(lambda: it.farm.report() == UNKNOWN)
    assert it.farm.switch(LEASE) == UNKNOWN
    broker.start()
    eventually(lambda: it.farm.report() == ON)
    it.farm.switch(LEASE)
    it.device.close()
    it.aerator.set(True)
    it.device.start()
    eventually(lambda: it.farm.report() == ON)


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_power_is_metered(kind, install):
    it = install(kind, kw=1.5)
    for it.aerator.tripped, watts in ((False, 1500), (True, 0)):
        it.farm.switch()
        it.farm.switch()
        assert it.farm.reports()[-1].watts == watts


@pytest.mark.parametrize("keys", [{"kw": None}, {"kw": 1.5, "metered": False}, {"kw": 1.5, "normally_closed": True}])
def test_a_meter_that_does_not_see_the_aerator_is_ignored(keys, install):
    it = install("tasmota", **keys)
    it.farm.switch()
    it.farm.switch()
    assert {report.watts for report in it.farm.reports()} == {None}


@pytest.mark.parametrize("kind", [*TIMED, "mqtt"])
def test_a_siren_gets_no_timer(kind, install, clock):
    it = install(kind, as_siren=True)
    for on in (True, False):
        it.farm.devices.siren(on)
        eventually(lambda on=on: it.aerator.running == on)
        clock.seconds += 10 * LEASE
        assert it.aerator.running == on
    eventually(lambda: it.farm.events[-1:] == [Health(AlarmKind.SIREN, None)])


def test_a_retained_reply_proves_nothing(install, listener):
    listener.publish("stat/pump/RESULT", {"POWER": "ON", "PowerOnState": 5, "PulseTime1": {"Set": 400}}, retain=True)
    listener.publish("stat/pump/POWER", "ON", retain=True)
    it = install("tasmota", prepare=lambda device: setattr(device, "deaf", True))
    assert {report.on for report in it.farm.reports()} == {None}


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
def test_nonsense_on_a_relays_topics_changes_nothing(kind, install, listener, caplog):
    it = install(kind)
    topics = {message.topic for message in listener.messages if message.topic.endswith(("RESULT", "/rpc"))}
    nonsense = [
        b"\xff\xfe",
        b"[" * 5000,
        b"null",
        b'{"POWER": {}}',
        b'{"id": [], "result": 3}',
        b'{"StatusSNS": 1e999}',
    ]
    for topic in topics - {"pump/rpc"} | {"pump/events/rpc"}:
        for payload in nonsense:
            listener.publish(topic, payload)
    assert it.farm.switch() in (ON, OFF)
    eventually(lambda: it.farm.report() == ON)
    assert "failed" not in caplog.text


def test_tasmota_gets_no_pulse_time_that_would_stop_the_aerator(install):
    it = install("tasmota", prepare=NO_TIMER["tasmota"])
    written = [topic.rpartition("/")[2] for topic, payload in it.device.commands if payload]
    assert "PowerOnState" in written
    assert "PulseTime1" not in written


@pytest.mark.parametrize(("seconds", "value"), [(0, 1), (11.1, 111), (11.5, 112), (600, 700), (1e6, 64900)])
def test_pulse_time(seconds, value):
    assert pulse_time(seconds) == value


def test_a_shelly_whose_timer_does_not_start_is_not_trusted(install):
    it = install("shelly", prepare=lambda device: setattr(device, "timers_work", False))
    assert it.farm.switch(LEASE) == (False, False)
    assert it.farm.switch() == ON_UNVERIFIED
    assert it.farm.switch(LEASE) == ON_UNVERIFIED


@pytest.mark.parametrize(("kind", "first"), [("tasmota", 1), ("shelly", 0)])
def test_two_channels_keep_apart(kind, first, rig, broker, clock):
    aerators = [{"name": name, "relay": kind, "topic": "twin", "channel": first + n} for n, name in enumerate("ab")]
    with WIFI[kind]("twin", broker.port, clock, channels=2) as device:
        farm = rig(aerators=aerators, broker=broker)
        assert (farm.switch(None, "a"), farm.switch(315, "b")) == (ON, OFF)
        assert all(report.timer_verified for report in farm.events)
        clock.seconds += 314
        assert [relay.running for relay in device.relays] == [True, False]


def test_the_boards_frames_are_those_of_its_wiki(install, bus):
    it = install("modbus")
    it.farm.switch(600)
    it.farm.switch()
    sent = {asked.hex(" ").upper() for asked, _ in bus.frames}
    assert {"01 01 00 00 00 08 3D CC", "01 05 04 00 17 70 C2 EE", "01 05 00 00 FF 00 8C 3A"} < sent


def test_a_board_that_ignores_writes_during_a_flash_still_starts(install, clock):
    it = install("modbus", prepare=lambda board: setattr(board, "write_ends_flash", False))
    it.farm.switch(LEASE)
    it.farm.switch()
    clock.seconds += 0.1
    assert it.aerator.running


def test_an_echo_is_not_a_board(rig, bus):
    bus.echo = True
    assert rig(aerators=[{"name": "paddle", "relay": "modbus", "port": bus.port}]).switch() == UNKNOWN


TASMOTA = {"relay": "tasmota", "topic": "pump"}


@pytest.mark.parametrize(
    ("relays", "said"),
    [
        ([TASMOTA, TASMOTA | {"channel": 1}], "on one relay"),
        ([{"relay": "modbus", "port": "none"}] * 2, "on one relay"),
        ([TASMOTA, TASMOTA | {"channel": 2, "normally_closed": True}], "wire both alike"),
        ([TASMOTA], r"add an \[mqtt\] table"),
        ([{"relay": "tasmota"}], "needs `topic`"),
        ([TASMOTA | {"port": "none"}], "does not use `port`"),
        ([TASMOTA | {"channel": 0}], "channel = 1"),
        ([TASMOTA | {"topic": "#"}], "topic"),
        ([{"relay": "mqtt", "topic": "x", "state_topic": "x"}], "own confirmation"),
    ],
)
def test_mistakes_are_refused(relays, said, rig):
    with pytest.raises((InputError, msgspec.ValidationError), match=said):
        rig(aerators=[{"name": f"a{n}", **relay} for n, relay in enumerate(relays)])


def test_a_relay_that_speaks_only_on_change_is_believed_while_it_is_online(rig, broker, listener):
    listener.publish("pump/state", "running", retain=True)
    listener.publish("pump/status", "online", retain=True)
    topics = {"topic": "pump/command", "state_topic": "pump/state", "availability_topic": "pump/status"}
    words = {"payload_on": '{"run": 1}', "state_on": "Running", "state_off": "idle"}
    farm = rig(aerators=[{"name": "paddle", "relay": "mqtt", **topics, **words}], broker=broker)
    assert farm.switch() == ON_UNVERIFIED
    assert eventually(lambda: listener.json("pump/command")) == [{"run": 1}]
    listener.publish("pump/status", "offline", retain=True)
    eventually(lambda: farm.report() == UNKNOWN)


def test_a_shelly_that_has_tripped_on_overload_is_left_for_a_person_to_reset(install):
    it = install("shelly", prepare=lambda device: device.errors.append("overpower"))
    assert (it.farm.switch(), it.farm.switch(LEASE)) == (OFF, OFF)
    assert it.farm.reports()[-1].tripped
    it.device.errors.clear()
    it.device.press(True)
    assert it.farm.switch() == ON


def test_the_answer_to_an_earlier_command_does_not_end_the_wait_for_a_start(install, listener, monkeypatch):
    monkeypatch.setattr(behind_broker, "CHANGE_SECONDS", 60)
    it = install("tasmota")
    it.farm.reports()
    assert it.farm.switch(LEASE) == OFF
    it.device.deaf, before = True, len(it.farm.events)
    it.farm.devices.switch(Switch("north", "paddle"))
    listener.publish("stat/pump/RESULT", {"POWER": "OFF"})
    eventually(lambda: len(it.farm.events) > before)
    assert it.farm.devices.busy
    it.device.press(True)
    eventually(lambda: not it.farm.devices.busy)


def old_firmware(device):
    device.query_cancels_timer = True
    device.settings |= {"PowerOnState": 5, "PulseTime1": pulse_time(LEASE)}
    device.press(False)


@pytest.mark.parametrize("read_only", [False, True])
def test_asking_an_old_tasmota_leaves_its_timer_running(read_only, install, clock):
    it = install("tasmota", prepare=old_firmware, read_only=read_only)
    assert it.farm.report() == OFF
    clock.seconds += LEASE
    assert it.aerator.running


def test_a_timer_that_something_else_has_cancelled_is_pointed_out(install):
    it = install("tasmota", prepare=lambda device: (old_firmware(device), device.obey("POWER", "")), read_only=True)
    assert "timer is not running" in it.farm.devices.relay_states["north", "paddle"].remark


def test_mains_flicker_does_not_erase_a_tasmotas_pins(install):
    it = install("tasmota", kw=1.5)
    eventually(lambda: it.device.settings["SetOption36"] == 0)
    for _ in range(7):
        it.device.power_cycle()
    assert not it.device.pins_cleared


def test_a_tasmota_whose_meter_has_vanished_is_not_believed_but_still_told_to_run(install):
    it = install("tasmota", kw=1.5, prepare=lambda device: setattr(device, "locked", True))
    for _ in range(7):
        it.device.power_cycle()
    eventually(lambda: "vanished" in it.farm.devices.relay_states["north", "paddle"].remark)
    it.farm.switch()
    eventually(lambda: it.aerator.on)
    assert it.farm.report() == UNKNOWN
    it.device.pins_cleared = False
    it.farm.switch()
    eventually(lambda: it.farm.report()[0])


@pytest.mark.parametrize("trip", ["overload", "overheat"])
def test_a_tasmota_that_has_tripped_is_left_for_a_person_to_reset(trip, install, clock):
    it = install("tasmota", kw=1.5)
    it.farm.switch()
    before = len(it.farm.reports())
    getattr(it.device, trip)()
    assert eventually(lambda: it.farm.reports()[before:])[0].tripped
    for off_seconds in (None, LEASE, None):
        assert it.farm.switch(off_seconds) == OFF
        clock.seconds += 2 * LEASE
        assert not it.aerator.running
    it.device.celsius = 40
    it.device.press(True)
    eventually(lambda: it.farm.report() == ON)
    assert it.farm.switch(LEASE) == OFF
    assert it.farm.switch() == ON
    assert not any(report.tripped for report in it.farm.reports()[-2:])


def test_a_hot_relay_that_we_switched_off_has_not_tripped(install):
    it = install("tasmota", kw=1.5, prepare=lambda device: setattr(device, "celsius", 89))
    assert [it.farm.switch(seconds) for seconds in (None, LEASE, None)] == [ON, OFF, ON]


def test_interlocked_aerators_do_not_stop_each_other(rig, broker, clock):
    aerators = [{"name": name, "relay": "tasmota", "topic": "twin", "channel": 1 + n} for n, name in enumerate("ab")]
    with SimulatedTasmota("twin", broker.port, clock, channels=2) as device:
        device.interlock = (1, 2)
        farm = rig(aerators=aerators, broker=broker)
        for _ in range(3):
            assert (farm.switch(None, "a"), farm.switch(None, "b")) == (ON, OFF)
        assert len(device.relays[0].history) == 1
        assert "Interlock 0" in farm.devices.relay_states["north", "b"].remark
        assert (farm.switch(LEASE, "a"), farm.switch(None, "b")) == (OFF, ON)


@pytest.mark.parametrize("kind", ["tasmota", "shelly"])
@pytest.mark.parametrize("cause", ["reboot", "hand"])
def test_a_reboot_is_told_from_another_hand(kind, cause, install, clock):
    it = install(kind)
    it.farm.switch()
    clock.seconds += 50
    before = len(it.farm.reports())
    it.device.power_cycle(reset_settings=kind == "shelly", unnoticed=True) if cause == "reboot" else it.device.press(
        False
    )
    stop = eventually(lambda: [report for report in it.farm.reports()[before:] if report.on is False])[0]
    assert (stop.rebooted, stop.tripped) == (cause == "reboot", False)
    it.farm.switch()
    assert not it.farm.reports()[-1].rebooted


def test_a_tasmota_takes_its_time_to_come_back(install, broker, clock):
    it = install("tasmota", prepare=lambda device: setattr(device, "retry_seconds", RETRY_SECONDS))
    broker.stop()
    eventually(lambda: it.farm.report() == UNKNOWN)
    broker.start()
    eventually(lambda: it.farm.link.connected)
    assert it.farm.switch() == UNKNOWN
    clock.seconds += 10
    eventually(lambda: it.farm.report() == OFF)


@pytest.mark.parametrize("command_topic", ["pump/set", "commands/pump"])
def test_a_dead_plug_that_stays_online_is_not_believed(command_topic, rig, broker, listener, clock, monkeypatch):
    monkeypatch.setattr(behind_broker, "ANSWER_SECONDS", 1)
    plug = SimulatedMqttRelay("pump", broker.port, clock)
    plug.presence, plug.command_filter = ("{}/availability", "online", "offline"), lambda: command_topic
    topics = {"topic": command_topic, "state_topic": "pump", "availability_topic": "pump/availability"}
    with plug:
        plug.press(True)
        farm = rig(aerators=[{"name": "paddle", "relay": "mqtt", **topics}], broker=broker)
        for count in range(1, 4) if command_topic != "pump/set" else ():
            assert farm.switch() == ON_UNVERIFIED
            eventually(lambda count=count: len(plug.commands) == count)
            eventually(lambda count=count: len(listener.texts("pump")) > count)
            farm.sync()
        plug.deaf = True
        assert [farm.switch(), farm.switch()] == [UNKNOWN, UNKNOWN]
        plug.deaf = False
        assert farm.switch() == ON_UNVERIFIED


@pytest.mark.parametrize("latching", [False, True])
def test_the_bench_test_shows_up_a_latching_board(latching, install):
    it = install("modbus", normally_closed=True, prepare=lambda board: setattr(board, "latching", latching))
    it.farm.switch(LEASE)
    it.device.power_cycle()
    assert it.aerator.running != latching
