"""Play many seeds, and print how each went and all that happened."""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter

from support.simulation.features import Feature, features_of
from support.simulation.playing import DAYS_WITH_FAULTS, simulate


def main(arguments=None):
    options = _parser().parse_args(arguments)
    totals = Counter()
    failed = []
    for seed in range(options.first, options.first + options.seeds):
        if not _play(seed, options, totals):
            failed.append(seed)
    print()
    for what, times in sorted(totals.items()):
        print(f"{times:10,.0f}  {what}")
    print(f"\n{len(failed)} of {options.seeds} seeds failed", *failed)
    return 1 if failed else 0


def _parser():
    parser = argparse.ArgumentParser(prog="python -m support.simulation", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("seeds", type=int, help="how many")
    parser.add_argument("days", type=int, help="the days with faults of each")
    parser.add_argument(
        "--features", nargs="*", type=Feature, choices=list(Feature), help="in place of the seed's choice"
    )
    parser.add_argument("--trace", action="store_true", help="print the traceback of a failure")
    return parser


def _play(seed, options, totals):
    """Say whether the seed passed."""
    features = features_of(seed) if options.features is None else options.features
    counts = Counter()
    began = time.process_time()
    failure = None
    try:
        simulate(seed, options.days, features, counts=counts)
    except Exception as error:
        failure = f"FAILED: {type(error).__name__}: {str(error)[:400]}"
        if options.trace:
            traceback.print_exc()
    seconds = time.process_time() - began
    figures = f"{counts[DAYS_WITH_FAULTS]:.1f} days, {counts['try: started']} tries, {seconds:.1f} s of CPU"
    print(f"seed {seed} [{' '.join(features)}]: {figures}: {failure or 'passed'}", flush=True)
    totals.update(counts)
    totals.update({"seconds of CPU": seconds} | {f"seeds: with {feature}": 1 for feature in features})
    return failure is None


if __name__ == "__main__":
    gc.freeze()  # the collector need not go through the imports again and again
    gc.set_threshold(50_000)
    sys.exit(main())
