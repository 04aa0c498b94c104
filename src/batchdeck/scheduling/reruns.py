"""Putting finished instances back to waiting, all in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from batchdeck.model.backfills import Batch
from batchdeck.model.instances import SLOT_KINDS, Instance, Kind, Status
from batchdeck.model.needs import Link, Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.reruns import FileChoice, ignores_file
from batchdeck.model.times import DAY
from batchdeck.scheduling.runs import take_latest_version
from batchdeck.scheduling.transitions import move
from batchdeck.store import backfills, history, instances, needs, nodes
from batchdeck.store.transactions import Tx


@dataclass
class Rerunning:
    instance: Instance
    kept: list[NodeState] = field(default_factory=list)  # every other node runs
    overrides: dict[str, str] | None = None
    after: list[Instance] = field(default_factory=list)  # members that it needs only through non-members


def rerun(
    tx: Tx,
    members: Sequence[Rerunning],
    *,
    parallel: int | None,
    force: bool,
    files: FileChoice,
    command: str,
) -> None:
    members = sorted(members, key=lambda member: (member.instance.slot, member.instance.id))
    all_of_them = [member.instance for member in members]
    batch_id = None
    if len(members) > 1 and (parallel or force):
        batch_id = backfills.add_batch(tx.db, Batch(0, tx.actor.name, tx.now, command, parallel))
    backfills.touch(tx.db, {one.batch_id for one in all_of_them if one.batch_id})
    history.archive_runs(tx.db, [one for one in all_of_them if one.finished])
    nodes.clear(tx.db, [one.id for one in all_of_them])
    nodes.save(tx.db, ((member.instance.id, state) for member in members for state in member.kept))
    instances.update_each(
        tx.db,
        [
            (
                one := member.instance,
                {
                    "run": one.run + one.finished,
                    "overrides": member.overrides,
                    "rank": rank,
                    "repair": one.kind == Kind.BACKFILL or one.slot < tx.now - DAY,
                    "confirmed": one.confirmed and not one.finished,
                    "ignore_time": force or one.kind in (Kind.MANUAL, Kind.SUBJOB),
                    "ignore_upstream": force or (one.ignore_upstream and one.kind == Kind.BACKFILL),
                    "file_seen": one.file_seen and files != FileChoice.AWAIT,
                    "ignore_file": ignores_file(one, files),
                },
            )
            for rank, member in enumerate(members)
        ],
    )
    move(
        tx,
        all_of_them,
        Status.WAITING,
        stand=True,
        batch_id=batch_id,
        has_turn=not (batch_id and parallel),
        flow_revision=tx.state.revision,
        seen_due=True,
        **dict.fromkeys(("stale", "expedited"), False),
        **dict.fromkeys(("started_at", "usual", "params", "released", "file_since", "file_finding")),
    )
    take_latest_version(tx, all_of_them, keeping=())
    needs.add(tx.db, _order_among(tx, members))


def _order_among(tx: Tx, members: Sequence[Rerunning]) -> list[tuple[int, Need]]:
    def after(first: Instance, on_failure: str) -> Need:
        return Need(first.job_id, first.day, first.slot, first.slot, Link.ORDER, on_failure)

    pairs = [(member.instance.id, after(first, "wait")) for member in members for first in member.after]
    in_line: dict[int, list[Instance]] = {}
    for one in (member.instance for member in members):
        if one.kind in SLOT_KINDS and not one.dry_run and tx.definition(one).depends_on_past:
            in_line.setdefault(one.job_id, []).append(one)
    lines = (pair for line in in_line.values() for pair in pairwise(line))
    return pairs + [(later.id, after(first, "continue")) for first, later in lines if first.slot < later.slot]
