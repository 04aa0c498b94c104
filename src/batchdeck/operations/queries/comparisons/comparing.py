"""Comparing a run with its job's last real success, and each of its subjobs with theirs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.diffs import MOST_LINES, Excerpt, FileDiff
from batchdeck.model.errors import NotFound
from batchdeck.model.instances import Instance
from batchdeck.model.records import mutable_record, record
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, visible
from batchdeck.operations.masked_diffs import masked
from batchdeck.operations.queries.comparisons import code, values
from batchdeck.operations.queries.comparisons.code import CalledScript
from batchdeck.operations.queries.comparisons.deploys import DeployBetween, DeploysBetween, suspects_among
from batchdeck.operations.queries.comparisons.durations import Duration, durations
from batchdeck.operations.queries.comparisons.log_lines import NewLines, new_log_lines
from batchdeck.operations.queries.comparisons.sides import RunName, Side, comes_after, last_success
from batchdeck.operations.queries.comparisons.values import FileChange, ValueChange
from batchdeck.operations.queries.rows import InstanceRow, row_of
from batchdeck.operations.queries.version_diffs import version_diffs
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_MOST_SUBJOBS = 20  # at all depths together
_MOST_LOGS = 8  # of one instance


@record
class Comparison:
    job: str
    this: RunName
    success: RunName | None = None
    success_is_later: bool = False
    deploys: Sequence[DeployBetween] = ()  # newest first
    diffs: Sequence[FileDiff] = ()  # of the two versions
    settings_diffs: Sequence[FileDiff] = ()  # of those that the job uses
    scripts: Sequence[CalledScript] = ()
    trigger: ValueChange | None = None  # what made each of them
    params: Sequence[ValueChange] = ()
    outputs: Sequence[ValueChange] | None = ()  # None if they were not recorded
    file: FileChange | None = None
    durations: Sequence[Duration] = ()
    logs: Sequence[NewLines] = ()
    logs_unread: int = 0
    is_private: bool = False  # somebody else's test, whose logs are not compared
    subjobs: Sequence["Comparison"] = ()
    subjobs_left_out: int = 0  # in other projects, or too many

    @property
    def all_diffs(self) -> list[FileDiff]:
        return [*self.diffs, *self.settings_diffs, *(script.diff for script in self.scripts if script.diff)]

    @property
    def suspects(self) -> list[DeployBetween]:
        return suspects_among(self.deploys)

    @property
    def to_revert(self) -> DeployBetween | None:
        """Return the suspect to revert first: its own before a subjob's, unless its own is far-fetched."""
        candidates = [between for between in self.suspects if between.may_be_reverted]
        candidates += filter(None, (subjob.to_revert for subjob in self.subjobs))
        return min(candidates, key=lambda between: between.is_far_fetched, default=None)

    def to_json(self, most_lines: int | None = MOST_LINES) -> dict[str, Any]:
        return {
            "job": self.job,
            "run": self.this.to_json(),
            "success": self.success.to_json() if self.success else None,
            "success_is_later": self.success_is_later,
            "deploys": [deploy.to_json(self.this.zone) for deploy in self.deploys],
            **Excerpt.of(self.all_diffs, most_lines).to_json(),
            "scripts": [script.to_json() for script in self.scripts],
            "trigger": self.trigger.to_json() if self.trigger else None,
            "params": [change.to_json() for change in self.params],
            "outputs": None if self.outputs is None else [change.to_json() for change in self.outputs],
            "file": self.file.to_json() if self.file else None,
            "durations": [duration.to_json() for duration in self.durations],
            "new_log_lines": [new.to_json() for new in self.logs],
            "logs_unread": self.logs_unread,
            "subjobs": [subjob.to_json(most_lines) for subjob in self.subjobs],
            "subjobs_left_out": self.subjobs_left_out,
        }


def diff(context: Context, ref: str | int) -> tuple[InstanceRow, Comparison]:
    with context.reading() as tx:
        instance = instance_named(tx, ref)
        return row_of(tx, instance), compare(tx, instance)


def deploy_to_revert(context: Context, instance_ids: Sequence[int]) -> int:
    """Return the id of the suspect behind these instances. Of several, it is the likeliest and newest."""
    with context.reading() as tx:
        found = visible(tx, instances.by_ids(tx.db, instance_ids))
        if not found:
            raise NotFound(f"There is no instance {instance_ids[0]}.")
        one_of_each_version = {(instance.job_id, instance.version): instance for instance in found}
        candidates = [
            compare(tx, instance, most_logs=0).to_revert for instance in one_of_each_version.values()
        ]
    suspects = suspects_among([between for between in candidates if between])
    if not suspects:
        raise NotFound(
            "No deploy since an earlier success is left to revert. The list of deploys has the others."
        )
    return suspects[0].deploy.id


def compare(tx: Tx, instance: Instance, most_logs: int = _MOST_LOGS) -> Comparison:
    this = Side.present(tx, instance)
    return _Comparer(most_logs).compare(last_success(this), this)


@mutable_record
class _Comparer:
    most_logs: int
    subjobs_compared: int = 0

    def compare(self, success: Side | None, this: Side) -> Comparison:
        tx, job_id = this.tx, this.instance.job_id
        comparison = Comparison(tx.job(job_id).name, this.named())
        if success:
            comparison = _with_differences(comparison, success, this, self.most_logs)
        else:
            comparison = replace(comparison, deploys=DeploysBetween(None, this).newest_first())
        subjobs, left_out = [], 0
        for node in this.graph.subjob_nodes:
            child = this.child_of(node)
            if child is None:
                continue
            is_visible = tx.actor.sees(tx.job(child.instance.job_id).project)
            if not is_visible or self.subjobs_compared >= _MOST_SUBJOBS:
                left_out += 1
                continue
            self.subjobs_compared += 1
            subjobs.append(self.compare(_counterpart(child, node.name, success), child))
        return replace(comparison, subjobs=subjobs, subjobs_left_out=left_out)


def _counterpart(child: Side, node: str, success_of_parent: Side | None) -> Side | None:
    """Return the child that the parent's success ran, as other callers give the job other parameters."""
    if success_of_parent:
        for old_node in success_of_parent.graph.subjob_nodes:
            old_child = success_of_parent.child_of(old_node) if old_node.name == node else None
            if (
                old_child
                and old_child.instance.job_id == child.instance.job_id
                and old_child.really_succeeded
            ):
                return old_child
    return last_success(child)


def _with_differences(comparison: Comparison, success: Side, this: Side, most_logs: int) -> Comparison:
    tx = this.tx
    of_versions = version_diffs(tx, this.instance.job_id, success.record.version, this.record.version)
    between = DeploysBetween(success, this)
    comparison = replace(
        comparison,
        success=success.named(),
        success_is_later=comes_after(success, this),
        deploys=between.newest_first(),
        settings_diffs=masked(tx.home, between.settings_diffs()),
        diffs=masked(tx.home, of_versions),
        trigger=values.trigger_change(success, this),
        params=values.param_changes(success, this),
        outputs=values.output_changes(success, this),
        file=values.file_change(success, this),
        durations=durations(success, this),
    )
    if not tx.actor.reads_logs_of(this.instance):
        return replace(comparison, is_private=True)
    logs, unread = new_log_lines(success, this, most_logs)
    return replace(comparison, scripts=code.called_scripts(success, this), logs=logs, logs_unread=unread)
