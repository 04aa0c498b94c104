"""Run mutmut on a seeded random sample of its mutants, show the survivors, and count the rest.

mutmut cannot draw a sample, and all of its mutants take hours. Its settings are in pyproject.toml.
"""

import argparse
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from mutmut import __main__ as mutmut

CAUGHT = ("killed", "timeout")


def make_mutants(processes):
    """Make every mutant afresh, so that no verdict of an earlier run stands, and return their names."""
    folder = mutmut.get_mutants_dir()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    mutmut.copy_src_dir()
    mutmut.create_mutants(processes)
    return sorted(verdicts())


def verdicts():
    mutants, _ = mutmut.collect_source_file_mutation_data(mutant_names=())
    return {name: mutmut.status_by_exit_code[exit_code] for _, name, exit_code in mutants}


def report(sample, total, seed):
    verdict_of = verdicts()
    for name in sorted(sample):
        if verdict_of[name] not in CAUGHT:
            print(f"\n# {name}: {verdict_of[name]}\n{mutmut.get_diff_for_mutant(name)}")
    counts = Counter(verdict_of[name] for name in sample)
    caught = sum(counts[verdict] for verdict in CAUGHT)
    print("\n" + ", ".join(f"{number} {verdict}" for verdict, number in counts.most_common()))
    print(
        f"Caught {caught} of {len(sample)} ({caught / len(sample):.0%}), drawn from {total} with seed {seed}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200, help="how many mutants to draw")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()

    names = make_mutants(options.processes)
    sample = random.Random(options.seed).sample(names, min(options.size, len(names)))
    program = Path(sys.executable).with_name("mutmut")
    subprocess.run([program, "run", "--max-children", str(options.processes), *sample], check=True)
    report(sample, len(names), options.seed)


if __name__ == "__main__":
    main()
