from gateway.config.schema import Mqtt
from gateway.system.broker_link import MqttLink
from tests.rig.programs import eventually


def test_the_link_outlives_a_failing_handler_and_an_outage_and_sends_nothing_stale(broker, listener):
    link, heard = MqttLink(Mqtt(host="127.0.0.1", port=broker.port), "link", "status"), []
    link.subscribe("in", lambda *_: 1 / 0)
    link.subscribe("in", lambda _topic, payload, _retained: heard.append(payload))
    link.start()
    eventually(lambda: listener.texts("status") == ["online"])
    listener.publish("in", "first")
    eventually(lambda: heard == [b"first"])

    broker.stop()
    eventually(lambda: not link.connected)
    assert not link.send("out", "stale")
    broker.start()
    eventually(lambda: link.deliver("out", "fresh", False, lambda: None))
    assert eventually(lambda: listener.texts("out")) == ["fresh"]
    link.close()
