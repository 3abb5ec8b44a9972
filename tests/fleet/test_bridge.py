"""What crosses the bridge, in each direction."""

import json
import socket
import ssl

import pytest
from msgspec import structs, to_builtins

from deploy.installer.bridge import STATE_TOPIC
from fleet.set_up import KEY, broker_of
from gateway.config.fleet import LOCAL_LOGIN, login_of, verdict_topic
from gateway.config.schema import Broker
from tests.fleet.rig import Operator, listen, publish
from tests.rig.farm import Farm
from tests.rig.programs import eventually

ODD_NAME = 'Rao\'s: "best" 虾 farm %u'
COMMANDS = {
    "cmnd/north-paddle/POWER": "OFF",
    "pondcast/test/command": json.dumps({"command": "aerator", "pond": "north", "state": "off", "minutes": 30}),
}


@pytest.fixture
def operator(tmp_path):
    with Operator(tmp_path / "the operator's folder", ["test", ODD_NAME]) as operator:
        yield operator


def inside(stack, bridge):
    table = bridge.table
    return listen(stack, Broker(host="127.0.0.1", port=table.local_port, username=LOCAL_LOGIN, password=table.password))


def await_connection(link):
    eventually(lambda: [payload for topic, payload, _ in link.heard if topic == STATE_TOPIC][-1:] == [b"1"])


def join(farm, bridge):
    keys = {key: value for key, value in to_builtins(bridge.table).items() if value}
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    text = farm.path.read_text().replace("[mqtt]", "[mqtt]\nallow_stop = true\nhome_assistant = false")
    farm.path.write_text(f"{text}\n[fleet]\n{table}")


def test_only_the_verdict_goes_up_and_an_alarm_follows_within_seconds(operator, broker, tmp_path):
    reader, bridge = listen(operator, broker_of(operator.config)), operator.bridge("test")
    await_connection(inside(operator, bridge))
    with Farm(tmp_path, broker, fast=True) as farm:
        join(farm, bridge)
        farm.start()
        farm.advance(10 * 60)
        assert 10 <= len(reader.heard) <= 13
        assert json.loads(reader.heard[-1][1])["pond"] == {"name": "north", "do": 6.0}
        farm.do["north"] = 0.5
        while not any(alarm.wakes_someone for alarm in farm.alarms().values()):
            farm.advance(30)
        farm.advance(30)
        verdict = eventually(lambda: (last := json.loads(reader.heard[-1][1])).get("unanswered") and last)
        assert (verdict["level"], list(verdict["unanswered"])) == ("critical", [farm.alarms()["low_do"].id])
    assert {(topic, retained) for topic, _, retained in reader.heard} == {("pondcast/test/verdict", False)}


def test_nothing_that_comes_down_reaches_a_relay_or_the_daemon(operator, broker, listener, tmp_path):
    """No honest broker sends what was not subscribed to, so a stand-in at the operator's end does."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(operator.certificate, operator.config.folder / KEY)
    with socket.create_server(("127.0.0.1", 0)) as server, Farm(tmp_path, broker, fast=True) as farm:
        bridge = operator.bridge("test", port=server.getsockname()[1])
        join(farm, bridge)
        farm.do["north"] = 3.2
        farm.start()
        farm.advance(120)
        relay, local = farm.relays["north"], inside(operator, bridge)
        assert relay.running
        with context.wrap_socket(server.accept()[0], server_side=True) as connection:
            connection.recv(1024)
            connection.sendall(b"\x20\x02\x00\x00")
            offs = listener.texts("cmnd/north-paddle/POWER").count("OFF")
            for topic, payload in COMMANDS.items():
                body = len(topic).to_bytes(2) + topic.encode() + payload.encode()
                connection.sendall(bytes([0x30, len(body)]) + body)
            # Mosquitto takes them, though its bridge is outwards only. That is why it is not the farm's Mosquitto.
            eventually(lambda: COMMANDS.keys() <= {topic for topic, _, _ in local.heard})
            farm.advance(60)
        assert relay.running and not farm.status().farm.ponds[0].aerators[0].override
        assert listener.texts("cmnd/north-paddle/POWER").count("OFF") == offs
        assert not listener.texts("pondcast/test/command")
        listener.publish("pondcast/test/command", COMMANDS["pondcast/test/command"])  # it does work on the farm's own
        eventually(lambda: farm.status().farm.ponds[0].aerators[0].override == "off")


def test_the_operators_real_broker_sends_nothing_down_even_without_access_rules(operator):
    operator.loosen()
    reader, local = listen(operator, broker_of(operator.config)), inside(operator, operator.bridge("test"))
    await_connection(local)
    for topic, payload in (COMMANDS | {"pondcast/test/verdict": "down"}).items():
        publish(reader, topic, payload)
    publish(local, "pondcast/test/verdict", "up")
    eventually(lambda: reader.heard[-1][1] == b"up")
    publish(local, "the/end", "")
    assert {payload for _, payload, _ in local.heard} <= {b"0", b"1", b"up", b""}


def test_a_farm_writes_only_its_own_topic_and_reads_none(operator):
    fleet = broker_of(operator.config)
    reader, odd = listen(operator, fleet), inside(operator, operator.bridge(ODD_NAME))
    password = json.loads((operator.config.folder / "logins.json").read_text())["test"]
    farm = listen(operator, structs.replace(fleet, username="test", password=password))
    theirs = verdict_topic(login_of(ODD_NAME))
    await_connection(odd)
    publish(odd, theirs, "its own")
    eventually(lambda: reader.heard)
    for topic in (theirs, "pondcast/test/command", "pondcast/test/verdict"):
        publish(farm, topic, "from test")
    publish(reader, theirs, "from the fleet")
    eventually(lambda: reader.heard[1:])
    assert [message[:2] for message in reader.heard] == [(theirs, b"its own"), ("pondcast/test/verdict", b"from test")]
    assert not farm.heard


def test_a_wrong_password_or_another_brokers_certificate_connects_nothing(operator, tmp_path):
    other = operator.enter_context(Operator(tmp_path / "other", ["test"]))
    wrong = operator.bridge("test", password="a-wrong-password")
    fooled = operator.bridge(ODD_NAME, ca_file=str(other.certificate))
    eventually(lambda: "not authorised" in wrong.log.read_text() and "verify failed" in fooled.log.read_text())
    assert "New bridge" not in (log := operator.broker.log.read_text()) and "New client" not in log


def test_a_verdict_does_not_wait_for_the_link(operator):
    local = inside(operator, operator.bridge("test"))
    await_connection(local)
    publish(local, "pondcast/test/verdict", "before")
    operator.broker.stop()
    eventually(lambda: local.heard[-1][:2] == (STATE_TOPIC, b"0"))
    publish(local, "pondcast/test/verdict", "meanwhile")
    operator.broker.start()
    reader = listen(operator, broker_of(operator.config))
    await_connection(local)
    publish(local, "pondcast/test/verdict", "after")
    assert [payload for _, payload, _ in eventually(lambda: reader.heard)] == [b"after"]
