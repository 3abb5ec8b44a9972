"""Shelly Gen2 and later. Each rest carries its own `toggle_after`, and a stored timer stands behind that."""

import math
import zlib
from typing import Any

import msgspec

from gateway.config.devices import Relay
from gateway.devices.parsing import dig, number, parse
from gateway.devices.relays.behind_broker import BrokerRelay

# A reply names only its request's id, so the id says what was asked.
GET_CONFIG, SET_CONFIG, SET, GET_STATUS, GET_STATUS_OF_LEASE = range(1, 6)
TRIPS = ("overpower", "overcurrent", "overtemp")


def reply_source(relay: Relay) -> str:
    """The Shelly answers on `<source>/rpc`. One for each channel, so that no answer is taken for another's."""
    return f"pondcast-{zlib.crc32(str(relay.topic).encode()):08x}-{relay.channel or 0}"


class RelayDriver(BrokerRelay):
    first_channel = 0
    _timer_failed = False

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        writes = [f"{relay.topic}/{end}" for end in ("online", "events/#", "status/#")]
        return [f"{relay.topic}/rpc", f"{relay.topic}/command/#"], [*writes, f"{reply_source(relay)}/rpc"]

    def listen(self) -> None:
        back_to, never = ("off", "on") if self.relay.normally_closed else ("on", "off")
        self._wanted = {
            "initial_state": back_to,
            f"auto_{back_to}": True,
            f"auto_{back_to}_delay": math.ceil(self.load.lease_seconds or 0),
            f"auto_{never}": False,
        }
        self.forget_settings()
        self.hear(f"{reply_source(self.relay)}/rpc", self._on_reply)
        self.hear(f"{self.relay.topic}/events/rpc", self._on_event)
        self.hear(f"{self.relay.topic}/online", self._on_online)

    def forget_settings(self) -> None:
        self._configured = self._written = False

    def ask_settings(self) -> None:
        self._call(GET_CONFIG, "Switch.GetConfig")

    def ask_state(self) -> None:
        self._call(GET_STATUS, "Switch.GetStatus")

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        if lease_seconds is None:
            self._call(SET, "Switch.Set", on=closed)
            self.ask_state()
        else:
            self._call(SET, "Switch.Set", on=closed, toggle_after=max(1, math.ceil(lease_seconds)))
            self._call(GET_STATUS_OF_LEASE, "Switch.GetStatus")

    @property
    def timer_verified(self) -> bool:
        return self._configured and not self._timer_failed

    def _call(self, kind: int, method: str, **params: Any) -> None:
        params["id"] = self.channel
        request = {"id": kind, "src": reply_source(self.relay), "method": method, "params": params}
        self.link.send(f"{self.relay.topic}/rpc", msgspec.json.encode(request))

    def _on_online(self, payload: bytes) -> None:
        self._timer_failed = False
        self.reachable(payload != b"false")

    def _on_event(self, payload: bytes) -> None:
        change = dig(parse(payload), "params", f"switch:{self.channel}")
        if dig(change, "output") not in (None, self.closed) or dig(change, "errors") is not None:
            self.ask_state()

    def _on_reply(self, payload: bytes) -> None:
        reply = parse(payload)
        kind, result = dig(reply, "id"), dig(reply, "result")
        if refusal := dig(reply, "error", "message"):
            self.remark = f"It refused a request ({str(refusal)[:100]!r}): check `channel`."
        elif kind == SET_CONFIG:
            self.ask_settings()
        elif kind == GET_CONFIG:
            self._on_config(result)
        elif kind in (GET_STATUS, GET_STATUS_OF_LEASE) and isinstance(dig(result, "output"), bool):
            self._on_status(result, leased=kind == GET_STATUS_OF_LEASE)

    def _on_config(self, config: Any) -> None:
        self._configured = all(dig(config, key) == value for key, value in self._wanted.items())
        if not self._configured and self.sets_timer and not self._written:
            self._written = True
            self._call(SET_CONFIG, "Switch.SetConfig", config=self._wanted)
        self.review()

    def _on_status(self, status: dict[str, Any], leased: bool) -> None:
        self.remark = ""
        if leased and status["output"] == self.relay.normally_closed:
            self._timer_failed = not number(status.get("timer_duration"))
        if errors := status.get("errors"):
            self.remark = f"It reports {str(errors)[:100]}: have the aerator and the supply looked at."
        self.tripped = not self.relay.normally_closed and any(name in str(errors) for name in TRIPS)
        self.rebooted = status.get("source") == "init"
        self.watts = number(status.get("apower"))
        self.heard_state(status["output"])
