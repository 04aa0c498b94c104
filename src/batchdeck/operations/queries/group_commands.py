"""The command that acts on exactly one of triage's groups."""

import shlex
from collections.abc import Iterable, Sequence

from batchdeck.model.filters import quoted
from batchdeck.model.instances import BlockerKind, Status
from batchdeck.operations.changes.adjustments import Ack, Confirm
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.instances import Retry
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets, filter_branches
from batchdeck.operations.queries.triage_groups import Group
from batchdeck.store import listing
from batchdeck.store.transactions import Tx


def commands_for(context: Context, groups: Sequence[Group]) -> list[str]:
    """Return for each group the likeliest command, with a filter that selects its members and no others."""
    with context.reading() as tx:
        return [_command(group, _exact_filter(tx, group)) for group in groups]


def _command(group: Group, where: str) -> str:
    typical = group.typical.instance
    targets = Targets(where=where)
    if group.typical.has_heir:
        return Ack(targets).command()
    if typical.finished:
        return Rerun(targets).command()
    if typical.status == Status.ABNORMAL:
        return Retry(targets).command()
    if typical.status == Status.FROZEN:
        return Unfreeze(targets).command()
    if typical.waiting_for == BlockerKind.CONFIRM:
        return Confirm(targets).command()
    return shlex.join(["batchdeck", "instances", where])  # they wait for something outside


def _exact_filter(tx: Tx, group: Group) -> str:
    """Describe the group. If others fit too, name those to leave out, or the members if they are fewer."""
    member_ids = {member.cause.id for member in group.members}
    description = _description(group)
    matching_ids = set(listing.ids(tx.db, filter_branches(tx, description), None))
    other_ids = matching_ids - member_ids
    if not member_ids <= matching_ids or len(other_ids) >= len(member_ids):
        return _id_term(member_ids)
    if other_ids:
        return f"{description} !{_id_term(other_ids)}"
    return description


def _description(group: Group) -> str:
    typical = group.typical.instance
    terms = [f"job:{quoted(group.typical.job.name)}"]
    if typical.signature:
        terms = [f"signature:{typical.signature}"]
    if typical.waiting_for:
        terms.append(f"waiting:{typical.waiting_for}")
    else:
        terms.append(f"status:{typical.status}")
    terms.append("is:problem")
    if not all(member.cause.instance.standing for member in group.members):  # or a rerun may leave some out
        kinds = {member.cause.instance.kind.value for member in group.members}
        terms.append(f"kind:{','.join(sorted(kinds))}")
    return " ".join(terms)


def _id_term(ids: Iterable[int]) -> str:
    return f"id:{','.join(map(str, sorted(ids)))}"
