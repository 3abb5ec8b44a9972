"""What the daemon says and what the ponds do, gathered into lines for a person to follow."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from zoneinfo import ZoneInfo

from rich.text import Text

from gateway.config.schema import Pond
from gateway.core.actions import Action, Sample, Siren
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus
from gateway.outputs.protocol import DaemonAccess
from simulator.demo.script import Script
from simulator.waters import LivingWater
from simulator.weather import HOUR

CHART_CELLS = 48
EVENING_REPORT_HOUR, MORNING_REPORT_HOUR = 19, 8
SEVERITY_STYLES = {"notice": "cyan", "warning": "yellow", "critical": "bold red"}


@dataclass
class PondStory:
    """One pond's part in the story."""

    pond: Pond
    cells: dict[int, tuple[float, bool]] = field(default_factory=dict)  # lowest DO, and whether aerators ran
    lowest: float = inf
    lowest_unaerated: float = inf
    night_low: float = inf
    night_low_unaerated: float = inf
    aerated_tonight: bool = False
    kwh: float = 0.0
    warned_at: float | None = None  # by a forecast that still stands
    notice_seconds: float | None = None  # from such a warning to the DO reaching the aerators' start level
    sampled_at: float | None = None


class Story:
    """An output of the daemon. `lines` fills on the daemon's thread, and may be emptied on another."""

    def __init__(self, script: Script) -> None:
        self.script, self.zone = script, ZoneInfo(script.timezone)
        self.records = {pond.name: PondStory(pond) for pond in script.ponds}
        self.lines: deque[tuple[str, Text]] = deque()
        self.readings = self.forecasts = self.calls = 0
        self.cell_seconds = script.seconds / CHART_CELLS
        self._captions = deque(sorted(script.captions.items()))
        self._running: set[tuple[str, str]] = set()
        self._standing: dict[str, Alarm] = {}
        self._hour, self._siren = -1, False

    def attach(self, daemon: DaemonAccess) -> "Story":
        self._daemon = daemon
        return self

    def handle(self, action: Action) -> None:
        match action:
            case Sample():
                self._take_sample(action)
            case Alarm():
                self._take_alarm(action)
            case AeratorStatus():
                self._take_aerator(action)
            case Forecast():
                self.forecasts += 1
            case Siren() if action.on != self._siren:
                self._siren = action.on
                self._say(Text("♪ SIREN ON", "bold red") if action.on else Text("♪ siren off", "dim"))

    def tick(self) -> None:
        now = self._daemon.clock.now().wall
        hour, self._hour = self._hour, datetime.fromtimestamp(now, self.zone).hour
        if hour == EVENING_REPORT_HOUR - 1 and self._hour == EVENING_REPORT_HOUR:
            self._tell_dusk()
        if hour == MORNING_REPORT_HOUR - 1 and self._hour == MORNING_REPORT_HOUR:
            self._tell_morning()
        while self._captions and self._captions[0][0] <= now:
            self.lines.append(("", Text()))
            self._say(Text(self._captions.popleft()[1], "bold"))

    def close(self) -> None:
        """Nothing is held open."""

    def cell(self, wall: float) -> int:
        return int((wall - self.script.start) // self.cell_seconds)

    def _say(self, text: Text) -> None:
        self.lines.append((f"{datetime.fromtimestamp(self._daemon.clock.now().wall, self.zone):%a %H:%M}", text))

    def _take_sample(self, sample: Sample) -> None:
        record, water = self.records[sample.pond], self.script.waters[sample.pond]
        self.readings += 1
        share, hours = sample.values.get("aeration", 0.0), (sample.time - (record.sampled_at or sample.time)) / HOUR
        record.kwh += share * hours * sum(aerator.kw or 0 for aerator in record.pond.aerators)
        record.sampled_at = sample.time
        if (do := sample.values.get("do")) is None:
            return
        cell = self.cell(sample.time)
        low, aerated = record.cells.get(cell, (inf, False))
        record.cells[cell] = min(low, do), aerated or share > 0
        record.cells.pop(cell - CHART_CELLS - 1, None)
        record.lowest, record.night_low = min(record.lowest, do), min(record.night_low, do)
        record.aerated_tonight |= share > 0
        if isinstance(water, LivingWater):
            record.lowest_unaerated = min(record.lowest_unaerated, water.unaerated.do)
            record.night_low_unaerated = min(record.night_low_unaerated, water.unaerated.do)
        if record.warned_at is not None and record.notice_seconds is None and do <= record.pond.limits.do_aerate:
            record.notice_seconds = sample.time - record.warned_at

    def _take_alarm(self, alarm: Alarm) -> None:
        last = self._standing.pop(alarm.id, None)
        before, calls_again = last and last.severity, last and alarm.answered and alarm.calls > last.calls
        if alarm.active:
            self._standing[alarm.id] = alarm
        if alarm.pond and alarm.kind == "forecast_low_do":
            self.records[alarm.pond].warned_at = alarm.since if alarm.active else None
        if alarm.active and (alarm.severity != before or calls_again):
            self.calls += alarm.severity == "critical"
            label = "forecast" if alarm.kind.startswith("forecast") and alarm.severity == "notice" else alarm.severity
            self._say(Text.assemble((f"▲ {label.upper()}  ", SEVERITY_STYLES[alarm.severity]), alarm.message.render()))
        elif not alarm.active and before not in (None, "notice"):
            self._say(Text(f"✓ {alarm.pond or 'farm'}: {alarm.label.render().lower()} is over.", "dim"))

    def _take_aerator(self, status: AeratorStatus) -> None:
        aerator = status.pond, status.name
        if status.confirmed is None or status.confirmed == (aerator in self._running):
            return
        if status.confirmed and not status.wanted:  # normally closed wiring runs it until its first lease
            return
        self._running ^= {aerator}
        what = f"{status.pond}: {status.name}. {status.reason.render()}."
        on = Text.assemble(("● AERATOR ON  ", "bold blue"), what)
        self._say(on if status.confirmed else Text(f"○ aerator off  {what}", "dim"))

    def _tell_dusk(self) -> None:
        ponds = sorted(self._daemon.status().ponds, key=lambda pond: list(self.records).index(pond.name))
        lows = [f"{p.name} {p.low.do:.1f}" for p in ponds if p.low]
        span = "Tonight's lows" if all(pond.sees_the_night for pond in ponds) else "The next 12 hours' lows"
        if lows:
            self._say(Text(f"Dusk. {span} without aeration, as forecast: {', '.join(lows)} mg/L.", "italic"))
        for record in self.records.values():
            record.night_low = record.night_low_unaerated = inf
            record.aerated_tonight = False

    def _tell_morning(self) -> None:
        lows = [f"{name} {record.night_low:.1f}" for name, record in self.records.items() if record.night_low < inf]
        if lows:
            self._say(Text(f"Morning. The night's lows: {', '.join(lows)} mg/L.", "italic"))
        for name, record in self.records.items():
            limit = record.pond.limits.do_warn
            if record.aerated_tonight and record.night_low_unaerated < limit < record.night_low:
                lowest = f"{record.night_low:.1f} mg/L, against {record.night_low_unaerated:.1f} without aeration"
                self._say(Text.assemble(("✓ OXYGEN HELD  ", "bold green"), f"{name}: {lowest}."))
