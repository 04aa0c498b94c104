"""Who writes and reads which data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from batchdeck.model.errors import NotFound, suggestion
from batchdeck.operations.context import Context
from batchdeck.store import jobs
from batchdeck.store.filters import job_conditions


@dataclass(frozen=True)
class Dataset:
    name: str
    writers: Sequence[str]
    readers: Sequence[str]


@dataclass(frozen=True)
class Lineage:
    name: str
    is_job: bool
    reads: Sequence[Dataset]  # of a data set: what its writers read
    writes: Sequence[Dataset]  # of a data set: what its readers write
    itself: Dataset | None

    def to_json(self) -> dict[str, Any]:
        own = vars(self.itself) if self.itself else {"name": self.name}
        sets = {"reads": [vars(one) for one in self.reads], "writes": [vars(one) for one in self.writes]}
        return own | {"kind": "job" if self.is_job else "dataset"} | sets


def lineage(context: Context, name: str, *, dataset: bool = False) -> Lineage:
    """A name that is both a job and a data set means the job, unless `dataset` is set."""
    with context.reading() as tx:
        uses = jobs.current_facets(tx.db, ["reads", "writes"], *job_conditions((), tx.actor))
        job = None if dataset else tx.find_job(name)
        is_job = job is not None and tx.actor.sees(job.project)
    users: dict[str, dict[str, list[str]]] = {}
    for job_name, facet, value in uses:
        users.setdefault(value, {"writes": [], "reads": []})[facet].append(job_name)
    sets = [Dataset(value, by["writes"], by["reads"]) for value, by in sorted(users.items())]
    if is_job:
        return Lineage(
            name, True, [s for s in sets if name in s.readers], [s for s in sets if name in s.writers], None
        )
    named = [one for one in sets if one.name == name] or [
        one for one in sets if one.name.lower() == name.lower()
    ]
    if not named:
        raise NotFound(
            f'No job or data set is named "{name}"{suggestion(name, [*users, *(use[0] for use in uses)])}'
        )
    others = [one for one in sets if one != named[0]]
    sources = [one for one in others if {*one.readers} & {*named[0].writers}]
    return Lineage(
        named[0].name, False, sources, [o for o in others if {*o.writers} & {*named[0].readers}], named[0]
    )
