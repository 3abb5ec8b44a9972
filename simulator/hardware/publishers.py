"""Probes that publish their readings, in the shapes that their makers document."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from gateway.config.web import LOOPBACK

Messages = dict[str, Any]  # by topic, in the order of sending


def stamp(wall: float) -> str:
    """With nine decimals, as LoRaWAN servers write it."""
    return datetime.fromtimestamp(wall, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000+00:00")


def dragino(do: float, temp: float) -> dict[str, Any]:
    return {"BatV": 3.6, "dissolved_oxygen": round(do, 2), "do_temp": round(temp, 2), "temp_DS18B20": "327.60"}


def chirpstack(do: float, temp: float, wall: float, count: int) -> Messages:
    uplink = {
        "deduplicationId": f"3ac7e3c4-4401-4b8d-9386-{count:012}",
        "time": stamp(wall),
        "deviceInfo": {"deviceName": "north-do", "devEui": "a840"},
        "fCnt": count,
        "fPort": 2,
        "object": dragino(do, temp),
        "rxInfo": [{"rssi": -97, "snr": 7.5}],
    }
    return {"application/7/device/a840/event/up": uplink}


def things_stack(do: float, temp: float, wall: float, count: int) -> Messages:
    """A SenseCAP S2100, whose decoder gives a list of lists. The server leaves out a counter of 0."""
    channels = [
        [{"Battery(%)": 90}],
        [{"measurementId": "2", "measurementValue": round(temp, 2)}],
        [{"measurementId": "1", "measurementValue": round(do, 2)}],
    ]
    received_at = stamp(wall).replace("+00:00", "Z")
    uplink = {"f_port": 3, "decoded_payload": {"messages": channels}} | ({"f_cnt": count} if count else {})
    message = {"end_device_ids": {"device_id": "north-do"}, "received_at": received_at, "uplink_message": uplink}
    return {"v3/ponds@ttn/devices/north-do/up": message}


def esphome(do: float, temp: float, wall: float, count: int) -> Messages:
    return {"north/sensor/temperature/state": f"{temp:.1f}", "north/sensor/oxygen/state": f"{do:.2f}"}


def tasmota(do: float, temp: float, wall: float, count: int) -> Messages:
    """With no time server, it counts from 1970."""
    time = datetime.fromtimestamp(300 * count, UTC).strftime("%Y-%m-%dT%H:%M:%S")
    sensors = {"EZO": {"DO": round(do, 2)}, "DS18B20": {"Temperature": round(temp * 1.8 + 32, 1)}}
    return {"tele/north-probe/SENSOR": {"Time": time, **sensors, "TempUnit": "F"}}


def home_assistant(do: float, temp: float, wall: float, count: int) -> Messages:
    """What the manual's automation sends. Its states are text."""
    time = datetime.fromtimestamp(wall, UTC).isoformat()
    return {"homeassistant/ponds/north": {"do": f"{do:.2f}", "temp": f"{temp:.1f}", "time": time}}


SHAPES: dict[str, Callable[[float, float, float, int], Messages]] = {
    shape.__name__: shape for shape in (chirpstack, things_stack, esphome, tasmota, home_assistant)
}


class SimulatedMqttProbe:
    """Connects to a broker on loopback inside a `with`. It speaks only when told to."""

    def __init__(self, shape: str, broker_port: int, login: tuple[str, str] | None = None) -> None:
        self._shape, self.retains, self._broker_port = SHAPES[shape], shape == "esphome", broker_port
        self._count = 0
        self._client = paho.Client(CallbackAPIVersion.VERSION2)
        self._client.reconnect_delay_set(1, 1)
        if login:
            self._client.username_pw_set(*login)

    def __enter__(self) -> Self:
        self._client.connect(LOOPBACK, self._broker_port)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def measure(self, do: float, temp: float, wall: float) -> Messages:
        """The messages, to be sent now, later, twice or never."""
        self._count += 1
        return self._shape(do, temp, wall, self._count - 1)

    def send(self, messages: Messages) -> None:
        """Returns once the broker has them."""
        for topic, message in messages.items():
            payload = message if isinstance(message, str) else json.dumps(message)
            self._client.publish(topic, payload, qos=1, retain=self.retains).wait_for_publish(30)
