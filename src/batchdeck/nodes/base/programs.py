"""Lets a check ask the shell or interpreter that a node would use."""

import shutil
import subprocess

from batchdeck.nodes.base.subject import Subject

_PATIENCE_SECONDS = 30


def find_program(subject: Subject, name: str) -> str | None:
    """Return the program's path on this machine. A name is sought on the job's PATH, a path from the home."""
    if "/" in name:
        name = str(subject.surroundings.home.resolve(name))
    found = subject.surroundings.found_programs
    path = subject.job.env.get("PATH")
    if (name, path) not in found:
        found[name, path] = shutil.which(name, path=path)
    return found[name, path]


def run_with_input(command: list[str], text: str, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=text,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_PATIENCE_SECONDS,
    )
