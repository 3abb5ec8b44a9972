"""paho's client, made lighter. Three of its private methods are replaced, which is why its version is capped."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

MAX_PAYLOAD_BYTES = 64 * 1024


@contextmanager
def _without_loading(name: str) -> Iterator[None]:
    empty = ModuleType(name)
    sys.modules.setdefault(name, empty)
    try:
        yield
    finally:
        if sys.modules[name] is empty:
            del sys.modules[name]


with _without_loading("urllib.request"):  # 2.5 MiB, which paho needs only to look for a proxy
    from paho.mqtt import client as paho
    from paho.mqtt.enums import MQTTErrorCode


class Client(paho.Client):
    on_receipt: Callable[[int], None]

    def _get_proxy(self) -> None:
        return None

    def _handle_pubackcomp(self, cmd: str) -> MQTTErrorCode:
        """paho would build MQTT 5's tables anew for each receipt, which is a tenth of the CPU of a whole reading."""
        if self._out_messages.pop(mid := int.from_bytes(self._in_packet["packet"][:2]), None):
            self.on_receipt(mid)
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _sock_recv(self, bufsize: int) -> bytes:
        """paho would hold all of a message, and a broker may pass 256 MB. Keep enough to see that it is too long."""
        del self._in_packet["packet"][2 * MAX_PAYLOAD_BYTES + 16 :]  # its topic may be as long as a payload
        return super()._sock_recv(min(bufsize, MAX_PAYLOAD_BYTES))
