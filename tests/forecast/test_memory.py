"""The forecaster's memory, in a process of its own as on a gateway."""

import subprocess
import sys

CATCH_UP = """
import math
from pathlib import Path
from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.bundle import STARTER, load_bundle
from gateway.forecast.forecaster import Forecaster

ponds, now = [str(number) for number in range(8)], 1.7e9
forecaster = Forecaster(load_bundle(STARTER), dict.fromkeys(ponds, Site()))
for pond in ponds:
    for step in range(-960, 1):
        forecaster.observe(Sample(pond, now + 900 * step, {"do": 6 + 3 * math.sin(step * math.tau / 96), "temp": 25}))
    assert forecaster.forecast(pond, now)
    print(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0])
"""


def test_catching_up_after_a_start_takes_little_memory_for_each_pond():
    first, *_, last = map(int, subprocess.check_output([sys.executable, "-c", CATCH_UP]).split())
    assert last - first < 2000  # KiB
