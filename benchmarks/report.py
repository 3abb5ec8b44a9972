"""A month's report through each interface, and what making one does to the daemon's reaction time.

    .venv/bin/python benchmarks/report.py [times] [reaction]

The history is simulated: 14 ponds polled every 30 s through January, with two aerators each, alarms and records.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.request import urlopen

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.deploy.gateways import pull_from_folder
from tests.month.farm import busy_month
from tests.rig.broker import Broker
from tests.rig.farm import Farm
from tests.rig.programs import PONDCAST, eventually, free_port

PONDS, MONTH = 14, "2026-01"


def timed(label, *arguments):
    figures = []
    for _ in range(3):
        began = time.perf_counter()
        child = subprocess.Popen([*PONDCAST, *map(str, arguments)], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, arguments
        figures.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - began))
    cpu, wall = map(statistics.median, zip(*figures, strict=True))
    print(f"{label}: {cpu:.2f} s of CPU, {wall:.2f} s in all")


def times(folder):
    config, month = folder / "farm.toml", ("--month", MONTH, "--out")
    timed("state folder to HTML", "report", "-c", config, *month, folder / "report.html")
    timed("state folder to a spreadsheet", "report", "-c", config, *month, folder / "report.csv")
    timed("one pond", "report", "-c", config, "--pond", "pond-1", *month, folder / "one.html")
    for every in ("day", "hour"):
        timed(f"export by the {every}", "export", config, "--every", every, "--out", folder / "rows.csv")
    pull_from_folder(config, folder / "pulled")
    timed("pulled folder to HTML", "report", folder / "pulled", *month, folder / "pulled.html")


def reaction(folder):
    """From a probe's first critical answer to the relay's contact, while the page makes one report after another."""
    broker, port = Broker(folder / "broker"), free_port()
    broker.start()
    for busy in (False, True):
        (place := folder / f"busy-{busy}").mkdir()
        shutil.copytree(folder / "state", place / "state")
        ponds = [f"pond-{number + 1}" for number in range(PONDS)]
        with Farm(place, broker, ponds, settings='stagger_seconds = 0\nbundle = "none"') as farm:
            farm.path.write_text(farm.path.read_text().replace("enabled = false", f"port = {port}"))
            farm.spawn()
            eventually(lambda: all(map(farm.resting, farm.relays)))
            done, lengths = threading.Event(), []
            reader = threading.Thread(target=read_reports, args=(port, done, lengths))
            if busy:
                reader.start()
            delays = [delay(farm, pond) for pond in ponds]
            done.set()
            if busy:
                reader.join()
        what = f"during reports of {statistics.median(lengths):.2f} s each" if busy else "with no report"
        print(f"to the relay, {what}: median {statistics.median(delays):.1f} ms, worst {max(delays):.1f} ms")
    broker.stop()


def read_reports(port, done, lengths):
    while not done.is_set():
        began = time.perf_counter()
        urlopen(f"http://127.0.0.1:{port}/report?month={MONTH}&form=html").read()
        lengths.append(time.perf_counter() - began)


def delay(farm, pond):
    answered, relay = [], farm.relays[pond]
    farm.probes[pond].source = lambda: answered.append(time.monotonic()) or {"do": 1.0, "temp": 28.0}
    eventually(lambda: relay.running)
    return 1000 * (relay.relays[0].history[-1][0] - answered[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        busy_month(Path(scratch), PONDS, poll_seconds=30)
        for part in [part for part in (times, reaction) if part.__name__ in sys.argv[1:]] or (times, reaction):
            part(Path(scratch))
