"""Histories written straight into a state folder, with the store's own statements."""

import csv
import math
import random
import re
from contextlib import closing
from datetime import datetime
from html import unescape
from zoneinfo import ZoneInfo

from gateway.config.reader import read_config
from gateway.core.actions import Reply
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Record
from gateway.core.message import say
from gateway.core.status import AeratorCondition, AeratorStatus
from gateway.store import database, disk, upkeep
from gateway.store.setup import Setup, configured_setup
from tests.rig.programs import pondcast

HOUR, DAY = 3600, 86400
TARIFF = """
[tariff]
currency = "INR"
per_kwh = 6
[[tariff.band]]
name = "night"
schedule = "22:00-06:00"
per_kwh = 4
"""


class Past:
    """Times are written on the farm's clock. Tilapia's limits are 3.5, 2.5 and 1.5 mg/L."""

    def __init__(self, folder, ponds=("north",), zone="Asia/Kolkata", aerators=None, more=TARIFF):
        self.folder, self.config, self.zone = folder, folder / "farm.toml", ZoneInfo(zone)
        text = f'[farm]\nname = "eluru"\ntimezone = "{zone}"\n{more}\n'
        for number, pond in enumerate(ponds):
            text += f"[[pond]]\nname = '{pond}'\nspecies = 'tilapia'\n"
            for name, kw in (aerators or {"paddle": 2}).items():
                text += f'[[pond.aerator]]\nname = "{name}"\nrelay = "tasmota"\ntopic = "{number}-{name}"\n'
                text += f"kw = {kw}\n" if kw else ""
        self.config.write_text(text, encoding="utf-8")
        self.connection = database.open_for_writing(folder / "state" / database.FILE_NAME)

    def at(self, time):
        if not isinstance(time, str):
            return time
        moment = datetime.fromisoformat(time)
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()

    def up(self, start, end):
        """The daemon ran, with the configuration that the file has now."""
        row = (f"boot {start}", self.at(end) - self.at(start), self.at(start))
        self.connection.execute("INSERT INTO uptimes VALUES (NULL, ?, 0, ?, ?)", row)
        ponds = read_config(self.config, to_run=False).ponds
        self.add(start, Setup({pond.name: configured_setup(pond) for pond in ponds}))

    def read(self, start, end, every=300, pond="north", **values):
        times = range(int(self.at(start)), int(self.at(end)), every)
        self.store(list(values), ((time + 0.25, pond, *values.values()) for time in times))

    def store(self, names, rows):
        self.connection.execute("BEGIN")
        statement = f"INSERT INTO readings (time, pond, {', '.join(names)}) VALUES (?, ?{', ?' * len(names)})"
        self.connection.executemany(statement, rows)
        upkeep.summarise(self.connection)
        self.connection.execute("COMMIT")

    def add(self, time, item):
        disk.insert(item, self.at(time), self.connection)

    def aerator(self, time, condition, pond="north", name="paddle"):
        condition = AeratorCondition(condition)
        self.add(time, AeratorStatus(pond, name, True, condition.runs, say("on"), condition=condition))

    def command(self, time, command, accepted=True):
        self.add(time, Reply(command, accepted, say("on")))

    def alarm(self, start, end, kind="low_do", pond="north", severity="critical", **more):
        since, ended = self.at(start), self.at(end)
        more = {"active": not end, "ended": ended, **more}
        self.add(
            end or start, Alarm(f"{pond} {kind} {since}", pond, AlarmKind(kind), severity, since, say("on"), **more)
        )

    def report(self, *arguments, form="html", fails=False):
        out = self.folder / f"report.{form}"
        own = () if arguments and not str(arguments[0]).startswith("-") else ("--config", self.config)
        self.result = pondcast("report", *arguments, *own, "--out", out)
        assert self.result.returncode == (2 if fails else 0), self.result.stderr
        return self.result.stderr if fails else out.read_text(encoding="utf-8-sig")

    def rows(self, *arguments):
        """The spreadsheet's."""
        return list(csv.DictReader(self.report(*arguments, form="csv").splitlines()))


def days(first, last=None):
    return "--from", f"2026-01-{first:02}", "--to", f"2026-01-{last or first:02}"


def words(html):
    """A report as it reads, with a bar between the cells of a row."""
    body = re.sub(r"</td><td[^>]*>", " | ", html.partition("<body>")[2])
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def busy_month(folder, pond_count, poll_seconds):
    """January 2026, with an outage on the 12th."""
    ponds, noise = [f"pond-{number + 1}" for number in range(pond_count)], random.Random(0)
    past = Past(folder, ponds, aerators={"paddle-1": 1.5, "paddle-2": 2.2})
    start, off, back, end = map(past.at, ("2026-01-01", "2026-01-12 14:00", "2026-01-12 16:30", "2026-02-01"))
    past.up(start, off)
    past.up(back, end)

    def readings():
        for time in range(int(start), int(end), poll_seconds):
            day, swing = (time - start) / DAY, math.sin(2 * math.pi * ((time - start) / DAY - 0.48))
            for number, pond in enumerate(ponds if not off <= time < back else ()):
                do = 6.6 + (3.6 + 1.1 * math.sin(day / 2.3 + number)) * swing + noise.uniform(-0.05, 0.05)
                values = (do, 27 + 2 * swing + math.sin(day / 5), 8 + 0.6 * swing + noise.uniform(-0.02, 0.02))
                yield time + number / 10, pond, *(round(value, 3) for value in values), float(swing < -0.5)

    past.store(["do", "temp", "ph", "aeration"], readings())
    with closing(past.connection):
        past.connection.execute("BEGIN")
        for midnight in range(int(start), int(end), DAY):
            for number, pond in enumerate(ponds):
                _a_day(past, pond, midnight, math.sin((midnight - start) / DAY / 2.3 + number) > 0.7, noise)
        past.connection.execute("COMMIT")
    return past


def _a_day(past, pond, midnight, is_low, noise):
    for name in ("paddle-1", "paddle-2"):
        past.aerator(midnight, "off", pond, name)
        for hour in (1, 4.5, 13, 22):
            began = midnight + HOUR * hour + noise.uniform(0, 900)
            ended = began + noise.uniform(0.5, 1.6) * HOUR
            for time, condition in ((began - 1, "starting"), (began, "on"), (ended, "stopping"), (ended + 1, "off")):
                past.aerator(time, condition, pond, name)
    if is_low:
        since, answer = midnight + 4 * HOUR, {"acknowledged": True, "acknowledged_by": "Ravi (phone)"}
        answered = since + noise.uniform(400, 1500)
        past.alarm(since, since + 3 * HOUR, pond=pond, severity="warning", lowest_do=2.1, answered=answered, **answer)
    for hour in (8, 16):
        past.command(midnight + hour * HOUR, Record(pond=pond, feed_kg=noise.randint(20, 30), source="web", by="Ravi"))
    if round(midnight / DAY) % 7 == 0:
        check = Record(pond=pond, do=4.2, ph=7.6, cleaned=True, note="Algae on the probe", source="web", by="Lakshmi")
        past.command(midnight + 8.5 * HOUR, check)
