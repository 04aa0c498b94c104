"""Prints a Markdown table of benchmarks: run.py [PART...], or every part. `main` names them."""

import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import large_home

ON_LARGE_HOME = ("dashboard", "filters", "bulk", "engine")  # the last one adds jobs to it


def main(*names):
    chosen = names or (
        *ON_LARGE_HOME,
        "starts",
        "deploys",
        "stopping",
        "failures",
        "costs",
        "for_each",
        "triggers",
        "dbt",
        "cluster",
        "history",
        "upgrade",
        "sync",
    )
    print("| Work | Measured | Beside | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    if wanted := [name for name in ON_LARGE_HOME if name in chosen]:
        with tempfile.TemporaryDirectory(prefix="batchdeck-large-") as folder:
            large_home.build(folder)
            for name in wanted:
                import_module(name).main(folder)
    if "starts" in chosen:
        import_module("starts").main()
    if "deploys" in chosen:
        import_module("deploys").main()
    if "stopping" in chosen:
        import_module("stopping").main()
    if "failures" in chosen:
        import_module("failures").main()
    if "costs" in chosen:
        import_module("costs").main()
    if "for_each" in chosen:
        import_module("for_each").main()
    if "triggers" in chosen:
        import_module("triggers").main()
    if "dbt" in chosen:
        import_module("dbt").main()
    if "cluster" in chosen:
        import_module("cluster").main()
    if "history" in chosen:
        import_module("history").main()
    if "upgrade" in chosen:
        import_module("upgrade").main()
    if "sync" in chosen:
        subprocess.run([sys.executable, Path(__file__).with_name("sync.py")], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
