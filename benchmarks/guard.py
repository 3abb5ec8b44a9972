"""The guard's own figures: reaction time, commands, 100 ponds, writes to the card, and a simulated year.

    .venv/bin/python benchmarks/guard.py [reaction] [commands] [hundred] [writes] [year]

Probes and relays are simulated; the daemon, the pseudo-terminals and Mosquitto are real.
"""

import logging
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.rig.broker import Broker
from tests.rig.farm import Farm
from tests.rig.programs import eventually

PONDCAST = Path(sys.executable).with_name("pondcast")


@contextmanager
def farm_of(count, **options):
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder) / "broker")
        broker.start()
        try:
            with Farm(Path(folder), broker, [f"pond-{number}" for number in range(count)], **options) as farm:
                yield farm
        finally:
            broker.stop()


def figure(pid, file, key):
    return int(re.search(rf"^{key}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[1])


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def reaction():
    """From the probe's first critical answer to the relay's contact closing."""
    with farm_of(20, settings="stagger_seconds = 0") as farm:
        farm.spawn()
        eventually(lambda: all(map(farm.resting, farm.relays)))
        delays = []
        for pond, probe in farm.probes.items():
            answered = []
            probe.source = lambda times=answered: times.append(time.monotonic()) or {"do": 1.0, "temp": 28.0}
            eventually(lambda relay=farm.relays[pond]: relay.running)
            delays.append(1000 * (farm.relays[pond].relays[0].history[-1][0] - answered[0]))
    print(f"critical reading to relay: median {statistics.median(delays):.1f} ms, worst {max(delays):.1f} ms")


def commands():
    for count in (3, 100):
        with farm_of(count, poll_seconds=5) as farm:
            farm.spawn()
            eventually(lambda farm=farm: farm.resting(f"pond-{len(farm.relays) - 1}"))
            for arguments in (["--help"], ["status"], ["ack"]):
                times = []
                for _ in range(11):
                    began = time.perf_counter()
                    subprocess.run([PONDCAST, *arguments], cwd=farm.path.parent, check=True, capture_output=True)
                    times.append(time.perf_counter() - began)
                print(f"pondcast {arguments[0]}, {count} ponds: {statistics.median(times):.3f} s")


def hundred():
    with farm_of(100, poll_seconds=5, settings="") as farm:
        pid = farm.spawn().pid
        eventually(lambda: (status := farm.status()) and status.bundle and all(map(farm.resting, farm.relays)), 120)
        cpu, reads = cpu_seconds(pid), -sum(probe.requests for probe in farm.probes.values())
        time.sleep(60)
        cpu, reads = cpu_seconds(pid) - cpu, reads + sum(probe.requests for probe in farm.probes.values())
        print(
            f"100 ponds polled every 5 s: {reads} reads in a minute, {1000 * cpu / reads:.2f} ms of CPU each, "
            f"guard {figure(pid, 'status', 'VmRSS') / 1024:.1f} MiB, {len(farm.alarms())} alarms"
        )


def writes():
    """Bytes that the storing thread hands to the file system in a simulated day, and its CPU time."""
    with farm_of(12, fast=True, settings="") as farm:
        farm.clock.followers.append(lambda now: daily_cycle(farm, now.monotonic))
        farm.start()
        store = next(thread for thread in threading.enumerate() if thread.name == "store")
        for _ in range(24):
            farm.advance(3600)
        written = figure(f"self/task/{store.native_id}", "io", "wchar")
        cpu = time.clock_gettime(time.pthread_getcpuclockid(store.ident))
        farm.stop()
        grown, readings = (farm.state_dir / "history.sqlite").stat().st_size, len(farm.stored())
    print(
        f"12 ponds polled every 30 s: {written / 1e6:.0f} MB written in a day; the history grew {grown / 1e6:.1f} MB; "
        f"storing took {1000 * cpu / readings:.3f} ms of CPU a reading"
    )


def daily_cycle(farm, seconds):
    for pond in farm.do:
        farm.do[pond] = 6 + 3.8 * math.cos(2 * math.pi * seconds / 86400)


def year():
    """One pond polled every 5 minutes, with its history limited to 5 MB. The rig shares the guard's process."""
    with farm_of(1, fast=True, poll_seconds=300, settings="history_mb = 5") as farm:
        farm.clock.followers.append(lambda now: daily_cycle(farm, now.monotonic))
        farm.start()
        for quarter in range(1, 5):
            for _ in range(91):
                farm.advance(86400)
            [child] = subprocess.check_output(["pgrep", "-P", str(os.getpid()), "-f", "forecast.worker"]).split()
            guard, forecaster = (figure(pid, "status", "VmRSS") / 1024 for pid in (os.getpid(), int(child)))
            disk = sum(path.stat().st_size for path in farm.state_dir.iterdir() if path.is_file())
            print(
                f"day {91 * quarter}: guard {guard:.1f} MiB, forecaster {forecaster:.1f} MiB, disk {disk / 1e6:.1f} MB"
            )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (reaction, commands, hundred, writes, year)}
    for name in sys.argv[1:] or parts:
        parts[name]()
