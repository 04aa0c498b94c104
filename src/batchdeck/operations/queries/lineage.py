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
        return own | {
            "kind": "job" if self.is_job else "dataset",
            "reads": [vars(dataset) for dataset in self.reads],
            "writes": [vars(dataset) for dataset in self.writes],
        }


def lineage(context: Context, name: str, *, dataset: bool = False) -> Lineage:
    """Return the lineage of a job or a data set. A name of both means the job, unless `dataset` is set."""
    with context.reading() as tx:
        uses = jobs.current_facets(tx.db, ["reads", "writes"], *job_conditions((), tx.actor))
        job = None if dataset else tx.find_job(name)
        is_job = job is not None and tx.actor.sees(job.project)
    datasets = _datasets(uses)
    if is_job:
        return _of_job(name, datasets)
    found = _dataset_named(name, datasets)
    if found is None:
        known = [dataset_name for _, _, dataset_name in uses] + [job_name for job_name, _, _ in uses]
        raise NotFound(f'No job or data set is named "{name}"{suggestion(name, list(dict.fromkeys(known)))}')
    return _of_dataset(found, datasets)


def _datasets(uses: Sequence[tuple[str, str, str]]) -> list[Dataset]:
    users: dict[str, dict[str, list[str]]] = {}
    for job_name, facet, dataset_name in uses:
        users.setdefault(dataset_name, {"writes": [], "reads": []})[facet].append(job_name)
    return [Dataset(name, users[name]["writes"], users[name]["reads"]) for name in sorted(users)]


def _dataset_named(name: str, datasets: Sequence[Dataset]) -> Dataset | None:
    """Return the data set of exactly this name, or else the first of this name in another case."""
    alike = [dataset for dataset in datasets if dataset.name.lower() == name.lower()]
    return min(alike, key=lambda dataset: dataset.name != name, default=None)


def _of_job(name: str, datasets: Sequence[Dataset]) -> Lineage:
    reads = [dataset for dataset in datasets if name in dataset.readers]
    writes = [dataset for dataset in datasets if name in dataset.writers]
    return Lineage(name, is_job=True, reads=reads, writes=writes, itself=None)


def _of_dataset(dataset: Dataset, datasets: Sequence[Dataset]) -> Lineage:
    others = [other for other in datasets if other != dataset]
    sources = [other for other in others if set(other.readers) & set(dataset.writers)]
    products = [other for other in others if set(other.writers) & set(dataset.readers)]
    return Lineage(dataset.name, is_job=False, reads=sources, writes=products, itself=dataset)
