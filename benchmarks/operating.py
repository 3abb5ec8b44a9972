"""What operating a gateway costs: `python -m benchmarks.operating`. The gateway is a real sshd on loopback."""

import math
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from gateway.forecast.bundle import STARTER
from simulator.hardware import SimulatedBus, SimulatedProbe
from tests.deploy import bundles
from tests.deploy.gateways import Gateway, add_readings, farm_file, new_ssh_config

DAYS, STEP_SECONDS, RUNS = 365, 60, 21


def oxygen(moment: float) -> float:
    return round(7 + 2 * math.sin(moment * math.pi / 43200) + 0.3 * math.sin(moment / 50_000), 2)


def time_status(pi: Gateway) -> None:
    walls, cpus = [], []
    for _ in range(RUNS):
        used, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(["pondcast", "status", pi.config], stdout=subprocess.DEVNULL, check=True, **pi.as_user)
        walls.append(time.perf_counter() - started)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(used[:2]))
    print(f"local status, median of {RUNS}: {statistics.median(walls):.3f} s, {statistics.median(cpus):.3f} s of CPU")


def timed(pi: Gateway, *arguments: object) -> None:
    started = time.perf_counter()
    result = pi.operate(*arguments, check=True)
    print(f"{arguments[0]}: {time.perf_counter() - started:.1f} s\n{result.stdout}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Gateway("pi", new_ssh_config(Path(scratch)), None)) as pi:
        folder, now, polls = Path(scratch), int(time.time()), []

        def water() -> dict[str, float]:
            polls.append(time.monotonic())
            return {"do": oxygen(time.time()), "temp": 28.0}

        add_readings(pi.state, [(t, "north", oxygen(t)) for t in range(now - DAYS * 86400, now, STEP_SECONDS)])
        pi.config.parent.mkdir(parents=True)
        with SimulatedBus(pi.config.with_name("ttyUSB0")) as bus:
            bus.add(SimulatedProbe("renke-rs-ldo", 1, source=water))
            for path in (pi.root / "etc", pi.root / "var", Path(bus.port).resolve()):
                pi.hand_over(path)
            timed(pi, "install", "pi", "--config", farm_file(folder, farm=""), "--wheels", folder / "wheels")
            timed(pi, "install", "pi")
            polls.clear()
            time.sleep(2)  # so that polls lie on both sides of the switches
            timed(pi, "push", "--force", bundles.write(folder, "yesterday"), "pi")
            timed(pi, "push", "--force", STARTER, "pi")
            timed(pi, "rollback", "pi")
            time.sleep(2)
            print(f"longest gap between 1 s polls meanwhile: {max(b - a for a, b in pairwise(polls)):.2f} s\n")
            timed(pi, "pull", "pi")
            timed(pi, "pull", "pi")
            timed(pi, "status", "pi")
            time_status(pi)


if __name__ == "__main__":
    main()
