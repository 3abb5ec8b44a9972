"""What the user may type during a rehearsal."""

import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue

from gateway import __version__
from gateway.config.schema import Pond
from gateway.core.commands import Acknowledge
from gateway.outputs.terminal import report, text
from simulator.demo.own_farm.farm import GENERATOR_START_SECONDS, OwnFarm
from simulator.demo.own_farm.hardware import is_metered

HELP = """\
  crash POND             the algae die, and the oxygen falls fast
  probe POND [PROBE]     its probes go dead
  trip POND [AERATOR]    a motor trips
  cut                    the power fails
  mend                   all is well again
  status, ack            as on the gateway
  speed N, wait MINUTES  N simulated seconds in each real one; take the next line only then
  quit                   or press Ctrl-C"""


class TypingError(Exception):
    pass


def typed_lines() -> "SimpleQueue[str]":
    lines: SimpleQueue[str] = SimpleQueue()

    def read() -> None:
        # Not through sys.stdin, whose lock a waiting thread would still hold when Python ends.
        with suppress(OSError, ValueError), open(sys.stdin.fileno(), errors="replace", closefd=False) as keyboard:
            for line in keyboard:
                lines.put(line)

    if sys.stdin:
        threading.Thread(target=read, name="keyboard", daemon=True).start()
    return lines


def obey(farm: OwnFarm, word: str, rest: str) -> str:
    """Returns what to tell the user."""
    match word:
        case "crash":
            pond, _ = _pond(farm, rest, lambda _: ())
            farm.own_waters[pond.name].is_crashing = True
            return f"The algae of {pond.name} die."
        case "probe":
            pond, label = _pond(farm, rest, lambda pond: (probe.label for probe in pond.probes))
            dead = [probe.label for probe in pond.probes if label in (None, probe.label)]
            farm.hardware.dead.update((pond.name, each) for each in dead)
            return f"In {pond.name}, {' and '.join(dead)} went dead."
        case "trip":
            return _trip(farm, rest)
        case "cut":
            return _cut(farm)
        case "mend":
            farm.mend()
            return "The water, the probes, the motors and the power are sound again."
        case "ack":
            return farm.daemon.ask(Acknowledge(by="rehearsal")).message.render()
        case "status":
            settings = farm.config.farm
            shown = report.report(
                farm.daemon.status(), settings.translator(), __version__, None, None, settings.bundle != "none"
            )
            return "\n".join(list(text.lines(shown))[1:])
    raise TypingError(f"Type one of these:\n{HELP}")


def _trip(farm: OwnFarm, rest: str) -> str:
    pond, name = _pond(farm, rest, lambda pond: (aerator.name for aerator in pond.aerators))
    sound = [each for each in pond.aerators if name in (None, each.name) and (pond.name, each.name) not in farm.tripped]
    if not sound:
        raise TypingError(f"{pond.name} has no such motor left to trip.")
    aerator = max(sound, key=lambda each: farm.hardware.contacts[pond.name, each.name].running)
    runs = farm.hardware.contacts[pond.name, aerator.name].running
    farm.tripped.add((pond.name, aerator.name))
    if not (aerator.feedback or is_metered(aerator)):
        lesson = "It has no `feedback`, so the gateway cannot see this. Only the oxygen will show it."
    elif not aerator.feedback:
        lesson = "Its relay is taken to have a power meter. Without one, the gateway could not see this."
    else:
        lesson = ""
    return f"The motor of {aerator.name} in {pond.name} trips{'' if runs else ', and will not start'}. {lesson}".strip()


def _cut(farm: OwnFarm) -> str:
    farm.cut_at = min(farm.cut_at, farm.clock.now().monotonic)
    if farm.config.farm.generator_kw:
        return f"The power fails. The generator starts after {GENERATOR_START_SECONDS} s."
    unseen = "" if farm.config.mains else " There is no [mains], so the gateway sees only what follows from it."
    return f"The power fails, and there is no generator.{unseen}"


def _pond(farm: OwnFarm, words: str, parts: Callable[[Pond], Iterable[str]]) -> tuple[Pond, str | None]:
    """A pond, and perhaps one of its parts. Names may hold spaces. With no words, it is the first pond."""
    ponds = farm.config.ponds
    choices = {" ".join(filter(None, (p.name, part))): (p, part) for p in ponds for part in (None, *parts(p))}
    any_case = {" ".join(name.casefold().split()): found for name, found in choices.items()}
    if found := (choices.get(words) or any_case.get(words.casefold())) if words else (ponds[0], None):
        return found
    raise TypingError(f"There is no {words!r}. Choose from: {', '.join(list(choices)[:40])}.")
