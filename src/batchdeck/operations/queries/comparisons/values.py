"""The values that two runs were given: parameters, upstream outputs, and the file that they waited for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from batchdeck.diagnosis.triggers import cause_in_words
from batchdeck.model.expressions import evaluate
from batchdeck.model.instances import Instance
from batchdeck.model.params import spelled
from batchdeck.model.records import record
from batchdeck.model.waits import Size
from batchdeck.operations.queries.comparisons.sides import Side
from batchdeck.scheduling.inputs import as_given, upstream_outputs
from batchdeck.scheduling.runs import params_of
from batchdeck.scheduling.waits import first_file_of
from batchdeck.store import history, instances, run_inputs
from batchdeck.store.run_inputs import GivenOutput
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import Target

NOT_RECORDED = "not recorded"
_STRIKING_FACTOR = 2


@record
class ValueChange:
    name: str
    before: str | None  # None if there was no such value
    after: str | None

    @property
    def is_striking(self) -> bool:
        """Say whether it is more than the drift of a count, a date or an id from one night to the next."""
        if self.before is None or self.after is None:
            return True
        try:
            return is_far_off(float(self.before), float(self.after))
        except ValueError:
            from batchdeck.model.signatures import essence_of  # its patterns would slow the start of `why`

            return essence_of(self.before, self.name) != essence_of(self.after, self.name)

    def to_json(self) -> dict[str, Any]:
        return vars(self)


def is_far_off(before: float, after: float) -> bool:
    """Say whether a number has doubled, halved or changed its sign."""
    if before == after:
        return False
    if before * after <= 0 or not math.isfinite(before * after):
        return True
    return max(before / after, after / before) >= _STRIKING_FACTOR


def _changes(before: dict[str, str], after: dict[str, str]) -> list[ValueChange]:
    pairs = (ValueChange(name, before.get(name), after.get(name)) for name in after | before)
    return [pair for pair in pairs if pair.before != pair.after]


def trigger_change(success: Side, this: Side) -> ValueChange | None:
    before, after = (cause_in_words(side.tx, side.instance) or None for side in (success, this))
    if before == after:
        return None
    return ValueChange("trigger", before, after)


def param_changes(success: Side, this: Side) -> list[ValueChange]:
    """Return the parameters that differ, other than those that merely follow the date."""
    changes = _changes(success.record.params or {}, params_of(this.tx, this.instance))
    return [change for change in changes if not _follows_the_date(change, success, this)]


def _follows_the_date(change: ValueChange, success: Side, this: Side) -> bool:
    """Say whether one expression gives each run's value, for that run's slot."""
    for expression in set(_expressions_for(this.tx, this.instance, change.name)):
        values = (_value_for(success, change.name, expression), _value_for(this, change.name, expression))
        if values == (change.before, change.after):
            return True
    return False


def _value_for(side: Side, name: str, expression: str) -> str:
    value = evaluate(expression, side.instance.slot, side.instance.slot_date, side.tx.zone_of(side.instance))
    return spelled(side.definition.param_rules, {name: value})[name]


def _expressions_for(tx: Tx, instance: Instance, name: str) -> Iterator[str]:
    """A rerun may keep the values of an earlier version, and a subjob gets those of its parent."""
    for run in history.runs_of(tx.db, instance):
        params = tx.definition(replace(instance, version=run.version)).params
        if name in params:
            yield params[name]
    parent = instances.parent_of(tx.db, instance)
    if parent:
        yield from _expressions_for(tx, parent, name)


def _gets_outputs(side: Side) -> bool:
    return bool(side.definition.upstream_jobs) or side.instance.has_sources


def output_changes(success: Side, this: Side) -> list[ValueChange] | None:
    """Return the upstream outputs that differ, or None if those of either run were not recorded."""
    if not _gets_outputs(success) and not _gets_outputs(this):
        return []
    if success.predates_records or this.predates_records:
        return None
    if not success.has_launched:
        return []
    tx = this.tx
    before = run_inputs.outputs_given(tx.db, success.instance.id, success.record.run)
    if this.has_launched:
        after = run_inputs.outputs_given(tx.db, this.instance.id, this.record.run)
    else:  # it would be given these, and the upstream jobs that have none yet may still write some
        so_far = as_given(tx, this.instance, upstream_outputs(tx, this.instance))
        after = [output.shortened() for output in so_far]
        writers = {output.job_id for output in after}
        before = [output for output in before if output.job_id in writers]
    return _changes(_visible_by_name(tx, before), _visible_by_name(tx, after))


def _visible_by_name(tx: Tx, outputs: list[GivenOutput]) -> dict[str, str]:
    values = {}
    for output in outputs:
        job = tx.job(output.job_id)
        if tx.actor.sees(job.project):
            values[f"{job.name}.{output.node}.{output.key}"] = output.value
    return values


@record
class AwaitedFile:
    path: str
    size: Size | None
    remark: str = ""  # why there is no size, or when it was taken if not as the file arrived

    @property
    def words(self) -> str:
        if self.size is None:
            return self.remark
        return f"{self.size.words} {self.remark}".rstrip()

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "bytes": self.size.bytes if self.size else None,
            "files": self.size.files if self.size else None,
            "remark": self.remark or None,
        }


@record
class FileChange:
    before: AwaitedFile
    after: AwaitedFile

    @property
    def is_striking(self) -> bool:
        before, after = self.before.size, self.after.size
        return before is not None and after is not None and is_far_off(before.bytes, after.bytes)

    def to_json(self) -> dict[str, Any]:
        return {"before": self.before.to_json(), "after": self.after.to_json()}


def file_change(success: Side, this: Side) -> FileChange | None:
    before = first_file_of(success.tx, success.instance, success.definition)
    after = first_file_of(this.tx, this.instance, this.definition)
    if before is None or after is None:
        return None
    return FileChange(_awaited_by(success, before, may_look=False), _awaited_by(this, after, may_look=True))


def _awaited_by(side: Side, target: Target, *, may_look: bool) -> AwaitedFile:
    """Return the size that the run saw. A rerun seldom looks again, even at a replaced file."""
    tx, run = side.tx, side.record.run
    sizes = run_inputs.sizes_seen(tx.db, side.instance.id)
    if run in sizes:
        return AwaitedFile(target.words, sizes[run])
    if may_look and not side.predates_records:
        look = target.quick_look(tx.home)
        if look and look.size:
            return AwaitedFile(target.words, look.size, "at present")
        if look:
            return AwaitedFile(target.words, None, "not there at present")
    last_to_look = max((earlier for earlier in sizes if earlier < run), default=None)
    if last_to_look:
        return AwaitedFile(target.words, sizes[last_to_look], f"when run {last_to_look} saw it")
    if side.record.started_at is None and not side.instance.run.wait_arrived:
        return AwaitedFile(target.words, None, "not seen")
    return AwaitedFile(target.words, None, NOT_RECORDED)
