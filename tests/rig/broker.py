"""A real Mosquitto on loopback, and a client that notes all that it hears."""

import getpass
import json
import subprocess
import threading

from paho.mqtt import client as paho

from tests.rig.programs import accepts, eventually, free_port, program


class Broker:
    """Keeps sessions across `stop` and `start`, so that the rig itself loses nothing in an outage."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        folder.mkdir(exist_ok=True)
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\nset_tcp_nodelay true\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\nlog_dest none\n"
        )

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._config])
        eventually(lambda: accepts(self.port))

    def stop(self):
        self._process.terminate()
        self._process.wait()


class Listener:
    def __init__(self, port):
        self.messages = []
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"listener-{id(self)}", clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def texts(self, topic_filter):
        return [m.payload.decode() for m in list(self.messages) if paho.topic_matches_sub(topic_filter, m.topic)]

    def json(self, topic_filter):
        return [json.loads(text) for text in self.texts(topic_filter) if text]

    def publish(self, topic, payload, retain=False):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self.client.publish(topic, text, qos=1, retain=retain).wait_for_publish(30)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
