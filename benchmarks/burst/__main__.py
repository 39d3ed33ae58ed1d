"""python -m benchmarks.burst [--jobs 1000 10000] [--rounds 5] [--only duebell …]"""

import argparse
import statistics
from collections import defaultdict

from benchmarks.burst.contenders import CONTENDERS
from benchmarks.stage import stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    with stage() as scene:
        for count in options.jobs:
            lateness = defaultdict(list)
            for number in range(options.rounds):
                # Interleaved, and a different one goes first in each round.
                turn = number % len(options.only)
                for name in options.only[turn:] + options.only[:turn]:
                    lateness[name].append(CONTENDERS[name](scene, count))
            medians = {name: statistics.median(found) for name, found in lateness.items()}
            print(f"\n{count:,} jobs: lateness of the last start, median (least–most) of {options.rounds}")
            for name in options.only:
                ratio = f"Duebell takes {medians['duebell'] / medians[name]:.2f}×" if "duebell" in medians else ""
                spread = f"({min(lateness[name]):.2f}–{max(lateness[name]):.2f})"
                print(f"  {name:20} {medians[name]:6.2f} s {spread:16} {ratio}", flush=True)


if __name__ == "__main__":
    main()
