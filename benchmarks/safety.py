"""Simulated pond-nights with random faults: how long does a pond in need wait for an aerator, or for a call?

python benchmarks/safety.py [--pond-nights 1000] [--first-seed 0]
"""

import argparse
import sys
import time
from collections import defaultdict

from simulator.trials.farms import PONDS
from simulator.trials.night import Night


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pond-nights", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    outcomes = [Night(options.first_seed + farm).run() for farm in range(options.pond_nights // PONDS)]

    by_cause = defaultdict(list)
    for wait in (wait for outcome in outcomes for wait in outcome.waits):
        causes = [str(kind) for kind in wait.hidden_by] or ["nothing"]
        by_cause[
            "an aerator" if wait.aerator else "a call", causes[0] if len(causes) == 1 else "several mishaps"
        ].append(wait)
    print(
        f"{PONDS * len(outcomes)} simulated pond-nights, {sum(len(outcome.mishaps) for outcome in outcomes)} mishaps, "
        f"{sum(outcome.critical_ponds for outcome in outcomes)} truly critical; {time.process_time():.0f} s of CPU\n"
    )
    print(
        "| Waiting for | Fall hidden by | Waits | Longest wait, s | Allowed then, s | Too long |\n" + "|---" * 6 + "|"
    )
    for (what, cause), waits in sorted(by_cause.items()):
        longest = max(waits, key=lambda wait: wait.seconds)
        late = sum(wait.seconds > wait.allowed for wait in waits)
        print(f"| {what} | {cause} | {len(waits)} | {longest.seconds:.0f} | {longest.allowed:.0f} | {late} |")
    for outcome in outcomes:
        for wait in outcome.violations:
            print(f"\nSeed {outcome.seed}: {wait}")
            for mishap in outcome.mishaps:
                if (
                    mishap.pond == wait.pond or mishap.strikes(wait.pond)
                ) and mishap.start <= wait.since + wait.seconds < mishap.end + 900:
                    print(f"  {mishap.kind} from {mishap.start:.0f} to {mishap.end:.0f} s (size {mishap.size:.2f})")
    return any(outcome.violations for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
