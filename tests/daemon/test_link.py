import sys
import tracemalloc
from contextlib import ExitStack, closing
from subprocess import run

import pytest

from gateway.config.schema import Mqtt
from gateway.system import broker_link, presence
from gateway.system.presence import GatewayLink
from tests.rig.programs import eventually


def test_the_link_outlives_a_failing_handler_and_an_outage_and_sends_nothing_stale(broker, listener):
    link, heard = GatewayLink(Mqtt(host="127.0.0.1", port=broker.port), "farm"), []
    link.subscribe("in", lambda *_: 1 / 0)
    link.subscribe("in", lambda _topic, payload, _retained: heard.append(payload))
    link.start()
    eventually(lambda: listener.texts("farm/status") == ["online"])
    listener.publish("in", "first")
    eventually(lambda: heard == [b"first"])

    broker.stop()
    eventually(lambda: not link.connected)
    assert not link.send("out", "stale")
    broker.start()
    eventually(lambda: link.deliver("out", "fresh", False, lambda: None))
    assert eventually(lambda: listener.texts("out")) == ["fresh"]
    link.close()


@pytest.fixture
def connect(broker):
    with ExitStack() as stack:

        def make():
            link = stack.enter_context(closing(GatewayLink(Mqtt(host="127.0.0.1", port=broker.port), "farm")))
            link.changes, link.heard = [], []
            link.watch(link.changes.append)
            link.subscribe("in", lambda _topic, payload, _retained: link.heard.append(payload))
            link.start()
            eventually(lambda: link.deliver("in", "ready", False, lambda: None) and link.heard)
            return link

        yield make


def test_a_huge_message_costs_neither_memory_nor_the_connection(connect, broker, listener):
    link = connect()
    listener.client.unsubscribe("#")
    listener.publish("sync", "")
    sender = "import paho.mqtt.publish as p; p.single('in', bytes(30_000_000), 1, False, '127.0.0.1', {})"
    tracemalloc.start()
    try:
        run([sys.executable, "-c", sender.format(broker.port)], check=True)
        listener.publish("in", "after")
        eventually(lambda: link.heard[-1] == b"after")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2_000_000
    assert (set(link.heard), link.changes) == ({b"ready", b"after"}, [True])


def test_an_error_in_the_network_thread_is_a_loss_that_mends(connect, listener, monkeypatch):
    link = connect()
    with monkeypatch.context() as patch:
        patch.setattr(broker_link.Client, "_sock_recv", lambda *_: bytes(1 << 62))
        listener.publish("in", "boom")
        assert "MemoryError" in eventually(link.trouble).render()
    eventually(lambda: link.changes[:3] == [True, False, True] and not link.trouble())


def test_more_than_the_socket_holds_is_all_delivered_in_order(connect):
    link, receipts = connect(), []
    for number in range(300):
        assert link.deliver("in", f"{number:060000}", False, lambda number=number: receipts.append(number))
    eventually(lambda: len(receipts) == 300 and int(link.heard[-1].replace(b"ready", b"0")[-5:]) == 299)
    assert receipts == list(range(300))


def test_a_late_will_does_not_leave_a_running_gateway_offline(connect, listener):
    connect()
    listener.publish("farm/status", "offline", retain=True)
    eventually(lambda: listener.texts("farm/status")[-2:] == ["offline", "online"])


def test_two_gateways_of_one_name_keep_their_connections_and_both_say_so(make_farm, monkeypatch):
    farm = make_farm()
    process = farm.spawn()
    eventually(farm.resting)
    twin = GatewayLink(Mqtt(host="127.0.0.1", port=farm.broker.port), "pondcast/test")
    changes = []
    twin.watch(changes.append)
    twin.start()
    with closing(twin):
        eventually(lambda: "another gateway" in twin.trouble().render() if twin.trouble() else False)
        eventually(lambda: "has this farm's name" in farm.log.read_text())
        assert (changes, farm.log.read_text().count("Connected to")) == ([True], 1)
        process.terminate()
        process.wait()
        monkeypatch.setattr(presence, "FORGET_SECONDS", 0.1)
        eventually(lambda: twin.trouble() is None)
