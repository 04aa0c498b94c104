"""Times the upgrade of the large home of 0.1.0: upgrade.py [HOME].

With no HOME, it installs 0.1.0 from the repository's history, and has that release build one.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from bench import BATCHDECK, Home, report

FIRST_RELEASE = "c973e2c"
REPOSITORY = Path(__file__).parents[1]


def build_with_first_release(folder, home):
    source, venv = folder / "source", folder / "venv"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=REPOSITORY)
    subprocess.run(["tar", "x"], input=archive, cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", source], check=True)
    subprocess.run([venv / "bin/python", source / "benchmarks/large_home.py", home], check=True)


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(home):
    os.sync()  # or the commit would also wait for the home's own files
    cpu_before = cpu_of_children()
    moments = [time.perf_counter()]
    with subprocess.Popen(
        [BATCHDECK, "user", "list"], env=home.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        moments += [time.perf_counter() for _line in process.stderr]
    moments.append(time.perf_counter())
    assert process.returncode == 0
    cpu = cpu_of_children() - cpu_before
    report("Upgrading the large home of 0.1.0", f"{moments[-1] - moments[0]:.1f} s, {cpu:.1f} s of CPU")
    silence = max(later - earlier for earlier, later in pairwise(moments))
    report("Its longest time without a line of progress", f"{silence:.1f} s")


def main(built=None):
    with tempfile.TemporaryDirectory(prefix="batchdeck-upgrade-") as folder:
        path = Path(folder) / "home"
        if built:
            shutil.copytree(built, path)
        else:
            build_with_first_release(Path(folder), path)
        measure(Home(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
