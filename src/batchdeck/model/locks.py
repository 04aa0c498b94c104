"""The rules of `lock`, which lets one instance run at a time among all the jobs that name it.

An instance takes all its locks as it starts, or none, and holds them for as long as it is under way.
A subjob shares the locks of the runs above it. If it is rerun without them, it takes their locks itself.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from batchdeck.model.definitions import Job
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance

MOST_OVERTAKEN = 10  # by instances that came later; then the one that has waited longest goes first


def order_in_line(instance: Instance) -> tuple[bool, bool, bool, int, int, int]:
    """Return a key that sorts instances as they get a lock. The store has an index in this order.

    Every line has the same order, so two instances never stand behind each other.
    """
    return (
        not instance.watch.goes_first,
        not instance.run.expedited,
        instance.run.repair,
        -instance.priority,
        instance.slot,
        instance.id,
    )


class NestedWait(NamedTuple):
    """A run of `job` keeps others out of one thing while its `subjob` waits for another."""

    job: str
    subjob: str
    held: str  # in words, as "the lock ledger"
    wanted: str


def nested_waits(jobs: Mapping[str, Job]) -> Iterator[NestedWait]:
    """Yield every such wait. A job counts as a lock too, since `overlap` keeps its runs apart."""
    callers = {name: job for name, job in jobs.items() if job.subjobs}
    for name, job in callers.items():
        for subjob in sorted(_with_their_subjobs(job.subjobs, jobs) - {name}):
            yield from _waits_between(job, jobs[subjob])


def waits_of_run(holder: Job, called: Collection[str], jobs: Mapping[str, Job]) -> Iterator[NestedWait]:
    """Yield the waits of a run that keeps its version, `holder`, while it calls these of the `jobs`."""
    for subjob in sorted(_with_their_subjobs(called, jobs)):
        if subjob == holder.name:  # it would wait for its own slot
            yield NestedWait(subjob, subjob, f"the job {subjob}", f"the job {subjob}")
        else:
            yield from _waits_between(holder, jobs[subjob])


def deadlock_in_words(circle: Sequence[NestedWait]) -> str:
    steps = [f"{step.job} takes {step.held} and then, by a subjob, {step.wanted}" for step in circle]
    return f"these runs could deadlock: {'; '.join(steps)}"


def _with_their_subjobs(names: Collection[str], jobs: Mapping[str, Job]) -> set[str]:
    def known(candidates: Collection[str]) -> set[str]:
        return {name for name in candidates if name in jobs}

    first = known(names)
    return first | reachable(first, lambda name: known(jobs[name].subjobs))


def _waits_between(job: Job, subjob: Job) -> Iterator[NestedWait]:
    wanted = [f"the lock {lock}" for lock in subjob.lock if lock not in job.lock]
    for lock in job.lock:
        for thing in (*wanted, f"the job {subjob.name}"):
            yield NestedWait(job.name, subjob.name, f"the lock {lock}", thing)
    for thing in wanted:
        yield NestedWait(job.name, subjob.name, f"the job {job.name}", thing)
