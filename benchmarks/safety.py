"""Simulated pond-nights with random faults: how long does a working aerator ever stand idle while it is needed?

python benchmarks/safety.py [--pond-nights 1000] [--first-seed 0]
"""

import argparse
import sys
import time
from collections import defaultdict

from simulator.trials.night import PONDS, Night


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pond-nights", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    verdicts = [Night(options.first_seed + farm).run() for farm in range(options.pond_nights // PONDS)]

    by_cause = defaultdict(list)
    for wait in (wait for verdict in verdicts for wait in verdict.waits):
        causes = [str(kind) for kind in wait.hidden_by] or ["nothing (a critical reading)"]
        by_cause[causes[0] if len(causes) == 1 else "several faults"].append(wait)
    print(
        f"{PONDS * len(verdicts)} simulated pond-nights, {sum(len(verdict.faults) for verdict in verdicts)} faults, "
        f"{sum(verdict.critical_ponds for verdict in verdicts)} truly critical; {time.process_time():.0f} s of CPU\n"
    )
    print("| Fall hidden by | Idle aerators | Longest wait, s | Allowed then, s | Too long |\n|---|---|---|---|---|")
    for cause, waits in sorted(by_cause.items()):
        longest = max(waits, key=lambda wait: wait.seconds)
        late = sum(wait.seconds > wait.allowed for wait in waits)
        print(f"| {cause} | {len(waits)} | {longest.seconds:.0f} | {longest.allowed:.0f} | {late} |")
    for verdict in verdicts:
        for wait in verdict.violations:
            print(f"\nSeed {verdict.seed}: {wait}")
            for fault in verdict.faults:
                if (
                    fault.strikes(wait.pond, wait.aerator)
                    and fault.start <= wait.since + wait.seconds < fault.end + 900
                ):
                    print(f"  {fault.kind} from {fault.start:.0f} to {fault.end:.0f} s (size {fault.size:.2f})")
    return any(verdict.violations for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main())
