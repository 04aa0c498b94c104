"""The scripts that were edited between two runs, with no deploy."""

from typing import Any

from batchdeck.executors.local.called_scripts import scripts_noted_in
from batchdeck.home import script_copies
from batchdeck.model.diffs import FileDiff
from batchdeck.model.nodes import NodeReason
from batchdeck.model.parts import written_name
from batchdeck.model.records import record
from batchdeck.model.words import Word
from batchdeck.operations.masked_diffs import masked
from batchdeck.operations.queries.comparisons.sides import Side


class ScriptState(Word):
    EDITED = "edited"
    GONE = "gone"
    UNKNOWN = "not_recorded"  # for the success: 0.1.0 ran it, or its log is gone


@record
class CalledScript:
    path: str
    state: ScriptState
    diff: FileDiff | None = None  # if the actor may read it, and this host has both texts

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "state": self.state}


def called_scripts(success: Side, this: Side) -> list[CalledScript]:
    """Return the scripts that commands name, unless they are known to be the same."""
    found: dict[str, CalledScript] = {}
    last_of_each = {
        written_name(node): node for node in this.tries if node in success.tries
    }  # items run alike
    for node in last_of_each.values():
        if this.log_of(node).size() and not this.predates_records:
            found |= {script.path: script for script in _scripts_of_node(success, this, node)}
    return list(found.values())


def _scripts_of_node(success: Side, this: Side, node: str) -> list[CalledScript]:
    after = scripts_noted_in(this.log_of(node))
    if success.predates_records or not success.log_of(node).size():
        return [CalledScript(path, ScriptState.UNKNOWN) for path in after]
    old_node = success.definition.graph.by_name[written_name(node)]
    new_node = this.definition.graph.by_name[written_name(node)]
    is_same_command = old_node.work == new_node.work and success.definition.workdir == this.definition.workdir
    was_looked_for = is_same_command and this.tries[node].reason != NodeReason.NOT_STARTED
    scripts = []
    for path, digest in scripts_noted_in(success.log_of(node)).items():
        if path in after and after[path] != digest:
            scripts.append(CalledScript(path, ScriptState.EDITED, _diff_of(this, path, digest, after[path])))
        elif path not in after and was_looked_for:
            scripts.append(CalledScript(path, ScriptState.GONE))
    return scripts


def _diff_of(this: Side, path: str, old_digest: str, new_digest: str) -> FileDiff | None:
    """No deploy has published these files, so their text is only for those with a shell on the host."""
    tx = this.tx
    if tx.actor.at_gate:
        return None
    before, after = script_copies.read(tx.home, old_digest), script_copies.read(tx.home, new_digest)
    if before is None or after is None or before == after:
        return None
    [diff] = masked(tx.home, [FileDiff(tx.job(this.instance.job_id).name, path, before, after)])
    return diff
