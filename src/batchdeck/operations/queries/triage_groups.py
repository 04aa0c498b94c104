"""Triage's rows: the causes that one repair would clear, gathered into groups."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from batchdeck.diagnosis.dangers import ActBy, most_pressing
from batchdeck.model.instances import Status
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few, non_empty
from batchdeck.operations.context import Context
from batchdeck.operations.queries.listing import rows_by_id
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.triage import Incident


@record
class Group:
    """Causes that are alike, or one cause that is like no other."""

    key: Hashable  # it stays the same while members come and go; a lone cause has its id
    members: Sequence[Incident]  # the most harmful first
    blocked: int  # between them, each instance once

    @property
    def is_lone(self) -> bool:
        return len(self.members) == 1

    @property
    def typical(self) -> InstanceRow:
        return self.members[0].cause

    @cached_property
    def at_risk(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.at_risk))

    @cached_property
    def act_by(self) -> ActBy | None:
        still_due = {name for member in self.members for name in member.still_due}
        return most_pressing((member.act_by for member in self.members), still_due)

    @cached_property
    def job_names(self) -> list[str]:
        return sorted({member.cause.job.name for member in self.members})

    @property
    def oldest(self) -> InstanceRow:
        return min((member.cause for member in self.members), key=lambda cause: cause.instance.slot)

    @cached_property
    def name(self) -> str:
        """Return "39 jobs", "56 slots of events", or the name of a lone cause."""
        if self.is_lone:
            return self.typical.name
        size, jobs = len(self.members), len(self.job_names)
        if jobs == size:
            return count(jobs, "job")
        has_slots = all(member.cause.instance.standing for member in self.members)
        instances = count(size, "slot" if has_slots else "run")
        if jobs == 1:
            return f"{instances} of {self.typical.job.name}"
        return f"{count(jobs, 'job')}, {instances}"

    @property
    def jobs_in_words(self) -> str:
        """Return the first few of its jobs, unless its name says which."""
        return first_few(self.job_names) if len(self.job_names) > 1 else ""

    @property
    def triggers_in_words(self) -> str:
        """Return what made the first few of its members, if triggers did."""
        if self.is_lone:
            return self.typical.trigger
        triggers = dict.fromkeys(member.cause.trigger for member in self.members)
        return first_few([f"({trigger})" for trigger in triggers if trigger])

    @property
    def why(self) -> str:
        """Return what its members share. Nodes of different jobs have different names, so those stay out."""
        error = self.typical.instance.error
        if self.typical.has_heir and not self.is_lone:
            return "; ".join(non_empty("their files have fired again", error))
        if error and len(self.job_names) > 1:
            return error
        return self.typical.why


def grouped(found: Sequence[Incident]) -> list[Group]:
    """Return the groups of one triage's incidents: the most harmful first, and among equals the largest."""
    alike: dict[Hashable, list[Incident]] = {}
    for incident in found:
        alike.setdefault(_likeness(incident.cause), []).append(incident)
    several = {key: members for key, members in alike.items() if len(members) > 1}
    groups = [
        Group(key, members, blocked)
        for (key, members), blocked in zip(several.items(), _blocked_by_each(several.values()), strict=True)
    ]
    for key, (incident, *_) in alike.items():
        if key not in several:
            groups.append(Group(incident.cause.id, [incident], incident.blocked))
    return sorted(groups, key=_most_harmful_first)


def _likeness(cause: InstanceRow) -> Hashable:
    """Return what is equal for the causes of one group. They share a status, so one key suits them all."""
    instance = cause.instance
    standing = (instance.status, instance.is_acked(cause.now), instance.private_to, cause.has_heir)
    if instance.signature:
        return (*standing, instance.signature)
    has_failed_node = instance.status in (Status.FAILED, Status.ABNORMAL) and not instance.reason
    if has_failed_node or instance.status == Status.RUNNING:  # nothing shows that it is like another
        return instance.id
    return (*standing, instance.job_id, instance.reason, instance.waiting_for, instance.run.stale)


def _blocked_by_each(groups: Iterable[Sequence[Incident]]) -> list[int]:
    all_members = list(groups)
    if not all_members:
        return []
    held = all_members[0][0].fallout.held
    return held.counts_together([[member.cause.id for member in members] for members in all_members])


def _most_harmful_first(group: Group) -> tuple[int, int, bool, int, int]:
    typical = group.typical.instance
    return -len(group.at_risk), -group.blocked, typical.successful, -len(group.members), -typical.slot


def as_it_is_now(context: Context, group: Group) -> Group:
    """Return a group that was dealt with, its members read afresh and those that have not succeeded first."""
    rows = {row.id: row for row in rows_by_id(context, [member.cause.id for member in group.members])}
    members = [
        replace(member, cause=rows[member.cause.id], at_risk=(), act_by=None)
        for member in group.members
        if member.cause.id in rows
    ]
    return Group(group.key, sorted(members, key=lambda member: member.cause.instance.successful), blocked=0)
