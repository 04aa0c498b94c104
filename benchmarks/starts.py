"""How long a short command takes, beside a Python that only imports SQLAlchemy."""

import json
import subprocess
import sys
from functools import partial

from bench import BATCHDECK, days_ago, medians, report, scratch, timed

ROUNDS = 11


def import_sqlalchemy():
    subprocess.run([sys.executable, "-c", "import sqlalchemy"], check=True)


def complete(home, line):
    asking = {"_BATCHDECK_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    done = subprocess.run([BATCHDECK], env=home.env | asking, capture_output=True, check=True)
    assert done.stdout.strip(), f"nothing completes {line}"


def select_one(home):
    """Run the program of a `sql` node, as the engine would."""
    spec = home.path / "spec.json"
    spec.write_text(json.dumps({"home": str(home.path), "config": {"connection": "dw", "query": "select 1"}}))
    given = {
        "BATCHDECK_CONNECTIONS": json.dumps({"dw": "sqlite:///dw.db"}),
        "BATCHDECK_OUTPUT": str(home.path / "output"),
    }
    command = [sys.executable, "-P", "-m", "batchdeck.nodes", "sql", spec]
    subprocess.run(command, env=home.env | given, capture_output=True, check=True)


def main():
    with scratch() as home:
        home.job("load", schedule={"cron": "0 2 * * *", "end": days_ago(1)}, run="exit 1")
        home("deploy", "-y", "--since", days_ago(1))
        home.drain()
        for work, action, target in (
            ("`batchdeck --version`", partial(home, "--version"), 0.75),
            ("`batchdeck --help`", partial(home, "--help"), 0.75),
            ("Completing a command's name", partial(complete, home, "batchdeck rer"), 0.75),
            ("Completing a job's name", partial(complete, home, "batchdeck run lo"), 0.75),
            ("`batchdeck status`", partial(home, "status"), 1.7),
            ("`batchdeck instances` of one job", partial(home, "instances"), 1.7),
            ("`batchdeck why` of a failure", partial(home, "why", "load@last"), 1.7),
            ("A `sql` node that runs `select 1`", partial(select_one, home), 1.3),
        ):
            took, floor = medians(partial(timed, action), partial(timed, import_sqlalchemy), rounds=ROUNDS)
            beside = f"`import sqlalchemy`, {floor * 1000:.0f} ms"
            report(work, f"{took * 1000:.0f} ms", beside, took / floor, f"{target} ×")


if __name__ == "__main__":
    main()
