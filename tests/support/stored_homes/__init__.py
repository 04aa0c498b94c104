"""Homes that were stored in the middle of their work, one for each format of the store."""

from pathlib import Path

RELEASED = Path(__file__).parents[2] / "store" / "released"
SECRET = "correct-horse-battery"

# Each says something that an upgrade must leave as it was.
QUESTIONS = (
    "instances --all --limit 0",
    "audit --limit 0",
    "alerts",
    "jobs",
    "user list",
    "notify list",
    "backfill list",
    "backfill task list",
    "backfill planned list",
    "show load@2026-03-01",
    "show flaky@2026-03-01",
    "show suspended@2026-03-01",
    "show parent@2026-03-01",
)


def folder_of(revision):
    return RELEASED / f"{revision}-busy"
