"""pondcast beside other Modbus-to-MQTT gateways: CPU, memory, start-up, and readings lost to an outage.

    .venv/bin/python benchmarks/footprint.py ROOT [PEER...]

It drives the rig in ../shared/anchors/gateways/, whose README says how to lay the peers out in ROOT. A peer takes
about three minutes.
"""

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from paho.mqtt import client as paho

RIG = Path(__file__).resolve().parents[2] / "shared/anchors/gateways/peers/bench.py"
PEERS = ("pondcast", "tb-file", "node-red", "floor")
STARTS = 5
SERIAL_NUMBER = re.compile(rb'"turbidity":(\d+)')

# The rig's first float is a serial number, by which each reading is traced; it travels as turbidity.
PROFILE = """
title = "The rig's probe"
[[read]]
start = 0
count = 6
values.turbidity = { register = 0, type = "float" }
values.do = { register = 2, type = "float" }
values.temp = { register = 4, type = "float" }
"""
FARM = """
[farm]
name = "rig"
timezone = "UTC"
poll_seconds = 1
[mqtt]
host = "127.0.0.1"
port = 18840
[web]
port = 18841
"""
POND = """
[[pond]]
name = "pond-{0}"
species = "tilapia"
[[pond.probe]]
model = "rig.toml"
port = "./ttyPEER"
address = {0}
"""


def family(pid):
    children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, check=False).stdout
    return [pid, *map(int, children.split())]


def resident_mib(pids):
    """Library pages that the processes share are counted once, where a sum of their RSS counts them twice."""
    shared, own = {}, 0
    for pid in pids:
        maps = Path(f"/proc/{pid}/smaps").read_text()
        pattern = r"^\S+-\S+ \S+ (\S+ \S+ \d+).*?^Rss: +(\d+).*?^Anonymous: +(\d+)"
        for place, resident, anonymous in re.findall(pattern, maps, re.MULTILINE | re.DOTALL):
            own += int(anonymous)
            shared[place] = max(shared.get(place, 0), int(resident) - int(anonymous))
    return (own + sum(shared.values())) / 1024


def store_history(state_dir):
    """Ten days for each pond, so that the forecaster does its whole job."""
    from gateway.core.actions import Sample
    from gateway.store.writer import Store
    from simulator.logs import random_logs

    for number, log in enumerate(random_logs(16, days=10, aerated_share=0), 1):
        store, shift = Store(state_dir), time.time() - log.time[-1]
        for when, do, temp in zip(log.time, log.values["do"], log.values["temp"], strict=True):
            store.add_sample(Sample(f"pond-{number}", float(when + shift), {"do": float(do), "temp": float(temp)}))
        store.close()


def load_rig(peer, memory):
    spec = importlib.util.spec_from_file_location("rig", RIG)
    rig = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(rig)
    if peer != "pondcast":
        return rig
    own_cpu, own_status = rig.cpu_s, rig.status

    def prepare(_root, _peer, run):
        (run / "rig.toml").write_text(PROFILE)
        (run / "farm.toml").write_text(FARM + "".join(POND.format(address) for address in range(1, 17)))
        store_history(run / "state")
        return [Path(sys.executable).with_name("pondcast"), "run", "farm.toml"], {}

    def collect(arrivals):
        def on_message(_client, _data, message):
            for number in SERIAL_NUMBER.findall(message.payload):
                arrivals.setdefault(int(number), []).append(time.time())

        client = paho.Client(paho.CallbackAPIVersion.VERSION2, "collector", clean_session=False)
        client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        client.on_message = on_message
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", 18840)
        client.loop_start()

    def status(pid, key):
        if key == "VmRSS":
            memory.append((own_status(pid, key) / 1024, resident_mib(family(pid))))
        return sum(own_status(each, key) for each in family(pid))

    rig.prepare, rig.collect, rig.status = prepare, collect, status
    rig.cpu_s = lambda pid: sum(map(own_cpu, family(pid)))
    return rig


@contextmanager
def spawner(run):
    started = []

    def spawn(name, command, env=None):
        base = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": str(run), "TMPDIR": str(run)}
        with (run / f"{name}.log").open("a") as log:
            started.append(subprocess.Popen(command, cwd=run, env=base | (env or {}), stdout=log, stderr=log))
        return started[-1]

    try:
        yield spawn
    finally:
        for process in reversed(started):
            process.kill()
            process.wait()


def measure_once(root, peer, start_only):
    run, memory = Path(tempfile.mkdtemp(prefix=f"run-{peer}-", dir=root)), []
    with spawner(run) as spawn:
        result = load_rig(peer, memory).measure(root, peer, run, spawn, start_only)
    if memory:
        guard, together = (statistics.median(figures) for figures in zip(*memory, strict=True))
        result["rss_mib"] = (
            f"guard {guard:.1f}; with the forecaster {result['rss_mib']}, or {together:.1f} counted once"
        )
    return result


def measure(root, peer):
    """Each run has a process of its own, since the rig never lets go of its subscriber."""
    command = [sys.executable, __file__, root, peer, "--once"]
    runs = [json.loads(subprocess.check_output([*command, kind])) for kind in ["start"] * STARTS + ["full"]]
    return runs[-1] | {"first_s": statistics.median(run["first_s"] for run in runs[:-1])}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=lambda text: Path(text).resolve())
    parser.add_argument("peers", nargs="*", default=PEERS)
    parser.add_argument("--once", choices=["start", "full"], help="one run of one peer, as JSON")
    options = parser.parse_args()
    if options.once:
        print(json.dumps(measure_once(options.root, options.peers[0], options.once == "start")))
        return
    print("| Program | CPU per read, ms | Memory, MiB | First reading, s | Lost | Load |\n|---|---|---|---|---|---|")
    for peer in options.peers:
        result = measure(options.root, peer)
        lost, served = map(sum, zip(*(pair for key, pair in result.items() if key.startswith("lost_")), strict=True))
        figures = (
            result["cpu_ms_per_read"],
            result["rss_mib"],
            result["first_s"],
            f"{lost} of {served}",
            result["load"],
        )
        print(f"| {peer} | {' | '.join(map(str, figures))} |", flush=True)


if __name__ == "__main__":
    main()
