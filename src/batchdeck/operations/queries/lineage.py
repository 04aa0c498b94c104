"""Who writes and reads which data sets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from batchdeck.model.errors import NotFound, suggestion
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.store import jobs, learnt
from batchdeck.store.filters import job_conditions

_FACETS = ("reads", "writes")
_DEFAULT_SCHEMAS = ("main", "public")  # of DuckDB and SQLite; of PostgreSQL


@record
class Dataset:
    name: str
    writers: Sequence[str]
    readers: Sequence[str]
    parts: Sequence[str] = ()  # the reported parts that write it, such as `build[orders]`
    made_from: Sequence[str] = ()  # what those read

    def readers_besides(self, job: str) -> Sequence[str]:
        """Return its readers, without that job if it hands the data set from part to part."""
        if self.parts and job in self.writers:
            return [reader for reader in self.readers if reader != job]
        return self.readers


@record
class Lineage:
    name: str
    is_job: bool
    reads: Sequence[Dataset]  # of a data set: what its writers read
    writes: Sequence[Dataset]  # of a data set: what its readers write
    itself: Dataset | None
    is_incomplete: bool = False  # the job has a node whose data sets only its first run will tell

    def to_json(self) -> dict[str, Any]:
        own = vars(self.itself) if self.itself else {"name": self.name}
        return own | {
            "kind": "job" if self.is_job else "dataset",
            "reads": [vars(dataset) for dataset in self.reads],
            "writes": [vars(dataset) for dataset in self.writes],
            "incomplete": self.is_incomplete,
        }


@dataclass
class _Step:
    """What makes some data sets from others: one reported part, or else all that a job's file names."""

    job: str
    part: str
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)


class DataMap:
    """Every use of a data set that the actor may see."""

    def __init__(self, context: Context) -> None:
        with context.reading() as tx:
            in_reach = job_conditions((), tx.actor)
            written = jobs.current_facets(tx.db, _FACETS, *in_reach)
            reported = learnt.current(tx.db, _FACETS, *in_reach)
            self._yet_to_report = learnt.jobs_yet_to_report(tx.db, *in_reach)
        self._spellings = _spellings_of(name for *_, name in reported)
        uses = [(job, "", facet, name) for job, facet, name in written]
        steps: dict[tuple[str, str], _Step] = {}
        for job, part, facet, name in (*uses, *reported):
            step = steps.setdefault((job, part), _Step(job, part))
            names = step.reads if facet == "reads" else step.writes
            names.add(self._spelt(name))
        self._steps = list(steps.values())

    @property
    def names(self) -> list[str]:
        return sorted({name for step in self._steps for name in (*step.reads, *step.writes)})

    def of_job(self, name: str) -> Lineage:
        """Return what the job takes in and what it makes. What one of its parts hands another is made."""
        steps = [step for step in self._steps if step.job == name]
        reads = {dataset for step in steps if step.part for dataset in step.reads}
        reads -= {dataset for step in steps if step.part for dataset in step.writes}
        reads |= {dataset for step in steps if not step.part for dataset in step.reads}
        writes = {dataset for step in steps for dataset in step.writes}
        is_incomplete = name in self._yet_to_report
        return Lineage(name, True, self._named(reads), self._named(writes), None, is_incomplete)

    def of_dataset(self, typed: str) -> Lineage:
        name = self._name_for(typed)
        sources = {other for step in self._steps if name in step.writes for other in step.reads}
        products = {other for step in self._steps if name in step.reads for other in step.writes}
        return Lineage(
            name, False, self._named(sources - {name}), self._named(products - {name}), self._datasets[name]
        )

    def _spelt(self, name: str) -> str:
        return self._spellings.get(name.lower(), name)

    def _name_for(self, typed: str) -> str:
        """Return the data set of exactly this name, or else the first of this name in another case."""
        wanted = self._spelt(typed)
        alike = [name for name in self._datasets if name.lower() == wanted.lower()]
        if not alike:
            known = [*self._datasets, *dict.fromkeys(step.job for step in self._steps)]
            raise NotFound(f'No job or data set is named "{typed}"{suggestion(typed, known)}')
        return min(alike, key=lambda name: (name != wanted, name))

    def _named(self, names: Iterable[str]) -> list[Dataset]:
        return [self._datasets[name] for name in sorted(names)]

    @cached_property
    def _datasets(self) -> dict[str, Dataset]:
        writing: dict[str, list[_Step]] = defaultdict(list)
        readers: dict[str, set[str]] = defaultdict(set)
        for step in self._steps:
            for name in step.writes:
                writing[name].append(step)
            for name in step.reads:
                readers[name].add(step.job)
        datasets = {}
        for name in sorted({*writing, *readers}):
            parts = [step for step in writing[name] if step.part]
            datasets[name] = Dataset(
                name,
                writers=sorted({step.job for step in writing[name]}),
                readers=sorted(readers[name]),
                parts=sorted({step.part for step in parts}),
                made_from=sorted({source for step in parts for source in step.reads}),
            )
        return datasets


def _spellings_of(relations: Iterable[str]) -> dict[str, str]:
    """Return reported relations by the ways, in lower case, in which a job's file may write them."""
    spellings: dict[str, str] = {}
    for relation in sorted(set(relations)):
        spelling = spellings.setdefault(relation.lower(), relation)
        schema, _, table = relation.lower().partition(".")
        if schema in _DEFAULT_SCHEMAS:
            spellings.setdefault(table, spelling)
    return spellings


def lineage(context: Context, name: str, *, dataset: bool = False) -> Lineage:
    """Return the lineage of a job or a data set. A name of both means the job, unless `dataset` is set."""
    with context.reading() as tx:
        job = None if dataset else tx.find_job(name)
        is_job = job is not None and tx.actor.sees(job.project)
    if is_job:
        return DataMap(context).of_job(name)
    return DataMap(context).of_dataset(name)
