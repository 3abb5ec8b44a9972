"""What `check` says of an aerator, the siren, and the inputs that go with them."""

from gateway.commissioning.finding import UNSEEN, Result, not_yet
from gateway.commissioning.read_once import Readout
from gateway.config.devices import Aerator, Relay
from gateway.control.aeration.aerators import MIN_RUNNING_WATTS
from gateway.core.status import AeratorCondition
from gateway.devices.hub import AeratorKey, RelayKey
from gateway.devices.inputs import InputReader, availability_of
from gateway.devices.modbus.port import ADVICE
from gateway.devices.parsing import WORDS
from gateway.devices.relays.driver import RelayState, driver_of

NOT_TURNING = "Check its breaker, overload and Hand-Off-Auto switch."


def check_aerator(seen: Readout, key: AeratorKey, aerator: Aerator) -> Result:
    if seen.held(aerator.port):
        return _by_daemon(seen, key) or UNSEEN
    state, has_timer = _state(seen, key), driver_of(aerator).has_timer
    found = _words(state)
    if not has_timer and not aerator.allow_off_without_timer:
        advice = "It has no timer, so it is never switched off, unless you set allow_off_without_timer = true."
        return Result(
            "note", found if state.running is not None else AeratorCondition.UNCONFIRMED.label.render(), advice
        )
    if result := _unreachable(seen, key, aerator):
        return result
    if state.remark:
        return Result("FIX", found, state.remark)
    if _draws_nothing(state):
        advice = "If the relay switches only a contactor, set metered = false. If it runs, check `normally_closed`."
        return Result("FIX", found, f"{NOT_TURNING} {advice}")
    if state.timer_verified:
        return Result("ok", found if aerator.port else f"{found}, timer set")
    if not has_timer:
        return Result("note", found, "It has no timer: if the gateway dies while it rests, it stays off.")
    if seen.daemon:
        advice = "The daemon could not set it: reload the daemon, or update the relay's firmware."
        return Result("FIX", f"{found}, timer not set", advice)
    return Result("note", f"{found}, timer not set", "`pondcast run` sets it; then check again.")


def check_feedback(seen: Readout, key: AeratorKey, aerator: Aerator) -> Result:
    feedback, running = seen.devices.feedback[key], _state(seen, key).running
    if feedback.on is None:
        return _unheard(seen, feedback)
    found = "turns" if feedback.on else "stands still"
    if running in (None, feedback.on):
        return Result("ok", found)
    wiring = f"it is wired the other way round: set normally_closed = {str(not aerator.normally_closed).lower()}"
    if feedback.on:
        return Result(
            "FIX", f"{found} while switched off", f"Unless its switch is on Hand, {wiring}, or check `invert`."
        )
    return Result("FIX", f"{found} while switched on", f"{NOT_TURNING} If it turns when switched off, {wiring}.")


def check_siren(seen: Readout, siren: Relay) -> Result:
    return _unreachable(seen, None, siren) or Result("ok", _words(_state(seen, None)))


def check_mains(seen: Readout, mains: InputReader) -> Result:
    config = mains.config
    present = seen.daemon.mains if seen.daemon and mains.on is None else mains.on
    if present is None:
        return _unheard(seen, mains)
    if not present:
        return Result("FIX", "power cut", "If the grid is there, check the wiring and `invert`.")
    if config.topic and not (config.every_seconds or availability_of(config)):
        advice = "If the input itself dies, its last word stands: give `every_seconds` or `availability_topic`."
        return Result("note", "present", advice)
    return Result("ok", "present")


def _unheard(seen: Readout, reader: InputReader) -> Result:
    config = reader.config
    if seen.held(config.port):
        return UNSEEN
    if reason := seen.cut_off(config.port):
        return Result("FIX", reason)
    if config.every_seconds and not (seen.waited_for(config.every_seconds) or reader.remark):
        return not_yet(config.every_seconds)
    how = "on its `topic`" if config.every_seconds else "retained"
    what = f"one of: {', '.join(WORDS)}" if config.above is None else "a number"
    return Result("FIX", "not heard", reader.remark or f"Check that it is online. Have it publish, {how}, {what}.")


def _by_daemon(seen: Readout, key: AeratorKey) -> Result | None:
    for status in (aerator for pond in seen.daemon.ponds for aerator in pond.aerators) if seen.daemon else ():
        if (status.pond, status.name) == key:
            found = (status.condition or AeratorCondition.UNCONFIRMED).label.render()
            advice = ADVICE["silent"] if status.confirmed is None else NOT_TURNING
            return Result("FIX", found, advice) if status.fault else Result("ok", found)
    return None


def _state(seen: Readout, key: RelayKey) -> RelayState:
    return seen.devices.relay_states.get(key, RelayState(None))


def _draws_nothing(state: RelayState) -> bool:
    return state.watts is not None and state.watts < MIN_RUNNING_WATTS


def _words(state: RelayState) -> str:
    if state.running is None:
        condition = AeratorCondition.SILENT
    elif state.running:
        condition = AeratorCondition.NO_POWER if _draws_nothing(state) else AeratorCondition.ON
    else:
        condition = AeratorCondition.OFF
    return condition.label.render() + ("" if state.watts is None else f", {state.watts:.0f} W")


def _unreachable(seen: Readout, key: RelayKey, relay: Relay) -> Result | None:
    if (state := _state(seen, key)).running is not None:
        return None
    if seen.held(relay.port):
        return UNSEEN
    if reason := seen.cut_off(relay.port):
        return Result("FIX", reason)
    if not driver_of(relay).has_timer and not relay.availability_topic:
        advice = "It has no timer, and cannot be asked: try it with `pondcast set` once the daemon runs."
        return Result("note", AeratorCondition.UNCONFIRMED.label.render(), advice)
    advice = (
        f"Check its power and Wi-Fi, its topic {relay.topic!r} and its `channel`. It must name this broker by a fixed "
        "IP address: most relays cannot look up a .local name."
    )
    return Result("FIX", _words(state), state.remark or advice)
