"""Requests whose changes are each to one stored instance, and so can be carried out a slice at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any, NamedTuple, Self, cast

from batchdeck.model.decisions import Decision, Reach, Slice, SliceOutcome, Step, Target, Work, in_parts
from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.records import record
from batchdeck.operations.finding import Targets
from batchdeck.operations.request import Change, Request, Subject, instance_change
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_WEIGHT_UNDER_WAY = 5  # its nodes are read and written too


class _Item(NamedTuple):
    """One change, as a slice stores it."""

    instance_id: int
    run: int
    status: str
    after: str
    details: Any


@record
class SlicedRequest(Request[Subject]):
    """Its fields are plain data, apart from `targets`, which a slice does not need."""

    is_divisible = True

    def instance_of(self, subject: Subject) -> Instance:
        return cast(Instance, subject)

    def details_of(self, subject: Subject) -> Any:
        """Return what a subject holds beside its instance, as plain data."""
        return None

    def subject_from(self, instance: Instance, details: Any) -> Subject:
        return cast(Subject, instance)

    def still_fits(self, tx: Tx, subject: Subject, planned_status: Status) -> bool:
        """Say whether a decided change can be made, now that its slice has come. The run is the same."""
        return self.instance_of(subject).status == planned_status

    def outcome_from(self, word: str) -> Any:
        """Return the `after` of a change from its stored word."""
        return Status(word)

    def divide(self, tx: Tx, changes: Sequence[Change[Subject]], size: int) -> Work | None:
        if not all(change.instance_id for change in changes):
            return None
        changed = [self.instance_of(change.subject) for change in changes]
        pairs = sorted(zip(changed, changes, strict=True), key=lambda pair: pair[0].status not in UNDER_WAY)
        parts = in_parts(
            pairs,
            size,
            together=lambda pair: (pair[0].job_id, pair[0].slot),  # only one of a slot can stand
            weight=lambda pair: _WEIGHT_UNDER_WAY if pair[0].status in UNDER_WAY else 1,
        )
        slices = [Slice.of(Step.INSTANCES, [self._item(change) for _, change in part]) for part in parts]
        reach = Reach(
            job_ids=frozenset(instance.job_id for instance in changed),
            instance_ids=frozenset(instance.id for instance in changed),
        )
        return Work(slices, reach, self._to_options())

    def _item(self, change: Change[Subject]) -> _Item:
        instance = self.instance_of(change.subject)
        details = self.details_of(change.subject)
        return _Item(instance.id, instance.run.number, str(instance.status), str(change.after), details)

    def _to_options(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "targets"}
        return {"fields": values}

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        values = lists_as_tuples(options["fields"])
        if any(field.name == "targets" for field in fields(cls)):
            values["targets"] = Targets()
        return cls(**values)


def _kinds_below(kind: type[Any]) -> Iterator[type[SlicedRequest]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _kinds_below(subclass)


def _request_of(decision: Decision) -> SlicedRequest:
    for module in ("adjustments", "backfills", "freezes", "instances", "nodes"):  # they define the subclasses
        import_module(f"batchdeck.operations.changes.{module}")
    by_action = {kind.action: kind for kind in _kinds_below(SlicedRequest) if hasattr(kind, "action")}
    return by_action[decision.action].from_options(decision.options)


def carry_out_slice(tx: Tx, decision: Decision, rows: list[Any]) -> SliceOutcome:
    request = _request_of(decision)
    items = [_Item(*row) for row in rows]
    found = instances.by_ids(tx.db, {item.instance_id for item in items})
    by_id = {instance.id: instance for instance in found}
    changes, changed, passed_over = [], [], []
    for item in items:
        instance = by_id.get(item.instance_id)
        if instance is None or instance.run.number != item.run:
            passed_over.append(item.instance_id)
            continue
        subject = request.subject_from(instance, item.details)
        after = request.outcome_from(item.after)
        if request.still_fits(tx, subject, Status(item.status)):
            changes.append(instance_change(tx, instance, after, subject=subject))
        elif not _has_followed(instance, item):
            passed_over.append(instance.id)
            continue
        changed.append(Target(instance.job_id, instance.id))
    if changes:
        request.carry_out(tx, changes)
    return SliceOutcome(changed, passed_over)


def _has_followed(instance: Instance, item: _Item) -> bool:
    """Say whether an earlier slice took it where it was to go, as the stop of a parent does to its child."""
    if item.after != str(Status.CANCELED):
        return False
    return Status.CANCELED in (instance.status, instance.run.ending)
