"""The farm's page with a year of history, and what the outputs add to the daemon: `python -m benchmarks.page`.

`pondcast run` guards 24 simulated ponds. The pond whose page is timed has a reading for every 30 s of the year, and the
others one for every 10 minutes; each has a year of aerator runs and alarms, and five records a day. The history is
synthetic.
"""

import compileall
import gzip
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from msgspec import json

from gateway.core.actions import Reply
from gateway.core.alarms import Alarm
from gateway.core.commands import Record
from gateway.core.message import say
from gateway.core.status import AeratorStatus
from gateway.store import database, upkeep
from tests.rig.broker import Broker
from tests.rig.farm import Farm
from tests.rig.programs import ROOT, eventually, free_port

PONDS = [f"pond-{number}" for number in range(1, 25)]
DAY = 86400
REPEATS = 15
READINGS = """
WITH RECURSIVE moments(time) AS (SELECT ?1 UNION ALL SELECT time + ?3 FROM moments WHERE time + ?3 < ?2)
INSERT INTO readings (time, pond, "do", temp, ph, aeration)
SELECT time, ?4, 3 + abs(CAST(time AS INTEGER) % 86400 - 43200) / 7200.0, 28.5, 7.9, 0 FROM moments
"""


def write_year(state_dir: Path, now: float) -> None:
    with closing(database.open_for_writing(state_dir / database.FILE_NAME)) as connection:
        connection.execute("BEGIN")
        for pond in PONDS:
            connection.execute(READINGS, (now - 365 * DAY, now, 30 if pond == PONDS[0] else 600, pond))
        for day in range(365, 0, -1):
            for pond in PONDS:
                night = now - day * DAY
                for hours, on in ((0, True), (5, False)):
                    body = json.encode(AeratorStatus(pond, "paddle", on, on, say("Daily schedule")))
                    row = (night + 3600 * hours, pond, body)
                    connection.execute("INSERT INTO aerators VALUES (NULL, ?, ?, 'paddle', ?)", row)
                alarm = Alarm(f"{pond} {day}", pond, "low_do", "warning", night, say("Low oxygen"), active=False)
                entry = (alarm.id, night, pond, json.encode(alarm))
                connection.execute("INSERT INTO alarms VALUES (NULL, ?, ?, ?, ?)", entry)
                fed = json.encode(Reply(Record(pond=pond, feed_kg=25, by="Watch"), True, say("the feed is recorded")))
                rows = [(night + 3600 * hours, fed) for hours in range(5)]
                connection.executemany("INSERT INTO replies VALUES (NULL, ?, ?)", rows)
        upkeep.tidy(connection, sys.maxsize)
        connection.execute("COMMIT")


@contextmanager
def guarding(farm: Farm, text: str) -> Iterator[None]:
    def forecasts_are_in() -> bool:
        status = farm.status()
        return bool(status) and all(pond.forecast for pond in status.farm.ponds)

    farm.path.write_text(text)
    process = farm.spawn()
    eventually(forecasts_are_in, 300)
    yield
    process.terminate()
    process.wait()


def show_memory(label: str, farm: Farm) -> None:
    status = dict(line.split(":") for line in Path(f"/proc/{farm.process.pid}/status").read_text().splitlines())
    print(f"{label}: {int(status['VmRSS'].split()[0]) / 1024:.1f} MiB, {int(status['Threads'])} threads")


def fetch(url: str, form: dict[str, str] | None = None) -> tuple[float, bytes]:
    began = time.perf_counter()
    with urlopen(Request(url, form and urlencode(form).encode(), {"Accept-Encoding": "gzip"})) as response:
        body = response.read()
    return 1000 * (time.perf_counter() - began), body


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def time_pages(address: str, pid: int) -> None:
    pond = f"pond?name={PONDS[0]}"
    assets = ("static/page.css", "static/icon.svg")
    diaries = (f"diary?name={PONDS[0]}", "diary", f"diary?day={date.today() - timedelta(360)}")
    for path in ("", pond, f"{pond}&days=14", f"{pond}&days=365", f"record?name={PONDS[0]}", *diaries, *assets):
        first, body = fetch(address + path)
        before = cpu_seconds(pid)
        times = [fetch(address + path)[0] for _ in range(REPEATS)]
        cpu = 1000 * (cpu_seconds(pid) - before) / REPEATS
        sizes = f"{len(gzip.decompress(body)) / 1000:.1f} kB, {len(body) / 1000:.1f} kB sent"
        median = statistics.median(times)
        print(f"/{path}: first {first:.0f} ms, then a median of {median:.0f} ms and {cpu:.0f} ms of CPU; {sizes}")


def time_commands_during_a_download(address: str) -> None:
    """A command passes through the control loop, so its time is an upper bound on the loop's delay."""
    token = gzip.decompress(fetch(address)[1]).decode().split('name="token" value="')[1].split('"')[0]
    form = {"token": token, "command": "aerator", "pond": PONDS[0], "state": "auto"}
    results = []
    download = threading.Thread(target=lambda: results.append(fetch(f"{address}log.csv?name={PONDS[0]}")))
    download.start()
    times = []
    while download.is_alive():
        times.append(fetch(f"{address}act", form)[0])
        time.sleep(0.2)
    print(f"a year's CSV: {len(results[0][1]) / 1e6:.0f} MB in {results[0][0] / 1000:.0f} s")
    print(f"{len(times)} commands meanwhile: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


def main(folder: Path) -> None:
    compileall.compile_dir(ROOT / "gateway", quiet=1)  # as installed; compiling would count as memory
    broker, port = Broker(folder / "broker"), free_port()
    broker.start()
    with Farm(folder, broker, PONDS, settings="") as farm:
        farm.callback(broker.stop)
        write_year(farm.state_dir, time.time())
        text = farm.path.read_text().replace("poll_seconds = 1", "poll_seconds = 30")
        with guarding(farm, text.replace("[mqtt]", "[mqtt]\nhome_assistant = false")):
            show_memory("no page, phones or Home Assistant", farm)
        contact = f'[[contact]]\nname = "a"\nurl = "json://127.0.0.1:{free_port()}"\n'
        with guarding(farm, text.replace("enabled = false", f"port = {port}") + contact):
            show_memory("all three, before the first visit", farm)
            time_pages(f"http://127.0.0.1:{port}/", farm.process.pid)
            show_memory("after these visits", farm)
            time_commands_during_a_download(f"http://127.0.0.1:{port}/")
            show_memory("after the download", farm)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
