"""The names that jobs have had, and putting new names into whatever refers to jobs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from itertools import count

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.definitions import Job, Node
from batchdeck.model.filters import RELATIVE_KEYS, WORD, Term, parse_filter, spell_filter
from batchdeck.model.node_types import NodeType
from batchdeck.model.records import mutable_record, record
from batchdeck.model.triggers import AfterTrigger

NOT_RENAMED = "none"  # as the value of `renamed_from`, it says that the job is a new one

NewNames = Mapping[str, str]  # by the old name; a name that is not in it stays


@mutable_record
class Renaming:
    """The names that one deploy changes."""

    new_names: dict[str, str] = field(default_factory=dict)
    inferred: set[str] = field(default_factory=set)  # the old names that no `renamed_from` gave
    notes: list[str] = field(default_factory=list)


@record
class Rename:
    """One deploy's change of one job's name."""

    deploy_id: int
    job_id: int
    old_name: str
    by_rollback: bool


class NameHistory:
    """Every rename in a home. Names can be used again, so a name means one job only as of some deploy."""

    def __init__(self, renames: Iterable[Rename]) -> None:
        self._by_old_name: dict[str, list[Rename]] = {}
        for rename in sorted(renames, key=lambda rename: rename.deploy_id):
            self._by_old_name.setdefault(rename.old_name, []).append(rename)

    def __contains__(self, name: str) -> bool:
        return name in self._by_old_name

    def key_of(self, name: str, deploy_id: int) -> int | str:
        """Return the id of the job that this deploy knew by the name, or the name if it still has it."""
        for rename in self._by_old_name.get(name, ()):
            if rename.deploy_id > deploy_id:
                return rename.job_id
        return name

    def last_holders(self) -> dict[str, int]:
        """Return each name that was given up, with the id of the last job to do so."""
        return {name: renames[-1].job_id for name, renames in self._by_old_name.items()}

    def given_up_in(self, deploy_id: int) -> dict[int, str]:
        """Return, by job id, the names that one deploy took from jobs."""
        every_rename = (rename for renames in self._by_old_name.values() for rename in renames)
        return {rename.job_id: rename.old_name for rename in every_rename if rename.deploy_id == deploy_id}

    def given_up_since(self, deploy_id: int) -> dict[int, str]:
        """Return, by job id, the first name that a later deploy of the files took from the job."""
        later = [
            rename
            for renames in self._by_old_name.values()
            for rename in renames
            if rename.deploy_id > deploy_id and not rename.by_rollback
        ]
        later.sort(key=lambda rename: rename.deploy_id, reverse=True)
        return {rename.job_id: rename.old_name for rename in later}


def names_before(new_names: NewNames) -> dict[str, str]:
    """Return, by the name after a deploy, what its plan calls the job.

    A job that is added under a name which another gives up needs a name of its own until then.
    """
    given_up = {old: f"{old} (new)" for old in new_names}
    return given_up | {new: old for old, new in new_names.items()}


def spare_names(name: str) -> Iterator[str]:
    """Yield the names to try for a removed job that leaves this one to another job."""
    yield f"{name}.removed"
    for number in count(2):
        yield f"{name}.removed{number}"


def name_left_by(removed: str) -> str:
    """Return the name that a removed job has left to another, or its own if it has left none."""
    return re.sub(r"\.removed[0-9]*$", "", removed)


def names_in(job: Job) -> set[str]:
    """Return the job's own name, and those of the jobs that it depends on, follows or runs."""
    return {job.name, *job.subjobs, *job.upstream_jobs}


def renamed_definition(job: Job, new_names: NewNames) -> Job:
    """Return the definition with the new names, or the same object if it has none of the old ones."""
    if not new_names or not any(name in new_names for name in names_in(job)):
        return job
    dependencies = (
        replace(dependency, job=new_names.get(dependency.job, dependency.job))
        for dependency in job.depends_on
    )
    if job.sources:
        job = replace(job, trigger=AfterTrigger(tuple(new_names.get(name, name) for name in job.sources)))
    return replace(
        job,
        name=new_names.get(job.name, job.name),
        depends_on=tuple(dependencies),
        nodes=tuple(_renamed_node(node, new_names) for node in job.nodes),
    )


def _renamed_node(node: Node, new_names: NewNames) -> Node:
    if node.type != NodeType.SUBJOB or node.config["job"] not in new_names:
        return node
    return replace(node, config={**node.config, "job": new_names[node.config["job"]]})


def renamed_backfill(spec: BackfillSpec, new_names: NewNames) -> BackfillSpec:
    jobs = tuple(new_names.get(name, name) for name in spec.jobs)
    return replace(spec, job=new_names.get(spec.job, spec.job), jobs=jobs)


def renamed_filter(text: str, new_names: NewNames) -> str:
    """Return the filter with the new names in its terms that name jobs, or as written if none is needed."""
    terms = parse_filter(text)
    renamed = tuple(renamed_term(term, new_names) for term in terms)
    if renamed == terms:
        return text
    return spell_filter(renamed)


def renamed_term(term: Term, new_names: NewNames) -> Term:
    """A bare word that is a whole old name may match other jobs too, so it stays beside the new one."""
    values = term.values
    if term.key in ("job", *RELATIVE_KEYS):
        values = tuple(new_names.get(value, value) for value in values)
    elif term.key == WORD:
        values += tuple(new_names[value] for value in values if value in new_names)
    return replace(term, values=values)
