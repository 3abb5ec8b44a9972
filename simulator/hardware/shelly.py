"""A Shelly Gen2 relay, spoken to by RPC over MQTT."""

import json
from typing import Any

from simulator.hardware.wifi import WifiRelay


class SimulatedShelly(WifiRelay):
    """With `timers_work` false it takes every timer and runs none, as one early firmware was reported to."""

    presence = ("{}/online", "true", "false")
    timers_work = True

    def factory_settings(self) -> None:
        timers = {"auto_on": False, "auto_on_delay": 60.0, "auto_off": False, "auto_off_delay": 60.0}
        self.settings: list[dict[str, Any]] = [{"initial_state": "match_input", **timers} for _ in self.relays]
        self.errors: list[str] = []
        self._timers: dict[int, tuple[float, float]] = {}
        self._sources: dict[int, str] = {}

    def command_filter(self) -> str:
        return f"{self.topic}/rpc"

    def set(self, index: int, on: bool, toggle_after: float | None = None) -> None:
        settings, auto = self.settings[index], "auto_off" if on else "auto_on"
        seconds = toggle_after or (settings[f"{auto}_delay"] if settings[auto] else None)
        self.relays[index].set(on, seconds if self.timers_work else None)
        self._timers[index], self._sources[index] = (self.now(), seconds or 0), "MQTT"

    def boot(self, index: int) -> None:
        initial = self.settings[index]["initial_state"]
        self.set(index, initial == "on" or (initial == "restore_last" and self.relays[index].on))
        self._sources[index] = "init"

    def announce(self, index: int) -> None:
        change = {f"switch:{index}": {"id": index, "output": self.relays[index].on}}
        self.publish(f"{self.topic}/events/rpc", {"src": self.topic, "method": "NotifyStatus", "params": change})

    def obey(self, topic: str, payload: str) -> None:
        request = json.loads(payload)
        params = request["params"]
        reply = {"id": request["id"], "src": self.topic, "dst": request["src"]}
        if params["id"] >= len(self.relays):
            reply["error"] = {"code": -105, "message": f"Argument 'id', value {params['id']} not found!"}
        elif (result := self._call(request["method"], params["id"], params)) is None:
            reply["error"] = {"code": 404, "message": f"No handler for {request['method']}"}
        else:
            reply["result"] = result
        self.publish(f"{request['src']}/rpc", reply)

    def _call(self, method: str, index: int, params: dict[str, Any]) -> dict[str, Any] | None:
        match method:
            case "Switch.Set":
                was_on = self.relays[index].on
                self.set(index, params["on"], params.get("toggle_after"))
                if was_on != params["on"]:
                    self.announce(index)
                return {"was_on": was_on}
            case "Switch.GetStatus":
                return self._status(index)
            case "Switch.GetConfig":
                return {"id": index, **self.settings[index]}
            case "Switch.SetConfig":
                self.settings[index] |= params["config"]
                self.flash_writes += 1
                return {"restart_required": False}
        return None

    def _status(self, index: int) -> dict[str, Any]:
        relay = self.relays[index]
        status: dict[str, Any] = {"id": index, "source": self._sources.get(index, "MQTT"), "output": relay.on}
        if relay.timer:
            status["timer_started_at"], status["timer_duration"] = self._timers[index]
        if self.metered:
            status["apower"] = relay.watts
        if self.errors:
            status["errors"] = self.errors
        return status
