"""The files that are there when a deploy begins a file trigger. It stores those that its plan counted."""

import threading
import time
from collections.abc import Iterable
from datetime import date

from batchdeck.home.paths import Home
from batchdeck.model.arrivals import Listing, modified_at
from batchdeck.model.text import count
from batchdeck.model.times import at_wall_clock
from batchdeck.model.waits import NO_ANSWER
from batchdeck.operations.request import Plan
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.file_watches import glob_changes
from batchdeck.store.file_watches import Found
from batchdeck.store.transactions import Tx
from batchdeck.waits.file_names import speller_through_links
from batchdeck.waits.listing import list_files
from batchdeck.waits.passwords import without_secrets

_SECONDS_TO_LIST = 10


def find_files(tx: Tx, plan: Plan, deployment: Deployment) -> dict[str, Found]:
    """Add a note on each new glob to the plan, and return what was found, by job."""
    changes = list(glob_changes(tx, deployment))
    new_globs = {change.job: change.new for change in changes if change.new}
    old_globs = {change.job: change.old for change in changes if change.new and change.old}
    # The old globs come second, so that a file which arrives in between is left to fire.
    listings = _list_all(tx.home, set(new_globs.values()))
    old_listings = _list_all(tx.home, set(old_globs.values()))
    found = {}
    for job, glob in new_globs.items():
        listing = listings[glob]
        old_files: set[str] = set()
        if job in old_globs and listing.files:  # so both folders have answered, if there is a name to spell
            spell = speller_through_links(tx.home, glob)
            old_files = set(map(spell, old_listings[old_globs[job]].files))
        since = _since(deployment, job)
        new = {name: version for name, version in listing.files.items() if name not in old_files}
        passed_over = {
            name: version for name, version in new.items() if since is None or modified_at(version) < since
        }
        not_before = (since or tx.now) if listing.error else None
        found[job] = Found.of(passed_over, not_before)

        shown = without_secrets(tx.home, glob, glob)
        sentences = _sentences(listing, len(new), len(passed_over), deployment.since if since else None)
        plan.notes.append(" ".join([f"{job} watches {shown}.", *sentences]))
    return found


def _since(deployment: Deployment, name: str) -> int | None:
    """Return the moment from which `--since` lets the files of a new job fire."""
    job = deployment.project.jobs[name].job
    if deployment.since is None or name not in deployment.added or not job.autostart:
        return None
    return at_wall_clock(deployment.since, 0, job.zone)


def _sentences(listing: Listing, new: int, passed_over: int, since: date | None) -> Iterable[str]:
    if passed_over:
        yield f"It does not fire for the {count(passed_over, 'file')} already there."
    if new > passed_over:
        yield f"It fires for the {count(new - passed_over, 'file')} modified from {since} on."
    if len(listing.files) > new:
        yield f"Nothing changes for the {count(len(listing.files) - new, 'file')} that it watched before."
    if listing.error:
        yield f"It cannot be listed now: {listing.error}."
        yield f"Files that turn out to be from before {since or 'now'} will not fire."
    elif not listing.files:
        yield "No file is there yet."


def _list_all(home: Home, globs: set[str]) -> dict[str, Listing]:
    """List side by side, and give up on what takes too long, as a dead mount does."""
    listings = {glob: Listing(error=f"it {NO_ANSWER}") for glob in globs}

    def list_one(glob: str) -> None:
        listings[glob] = list_files(home, glob)

    threads = [threading.Thread(target=list_one, args=[glob], daemon=True) for glob in globs]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _SECONDS_TO_LIST
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(listings)
