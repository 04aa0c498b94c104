"""Printing a dependency tree."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import heading, print_json, status, table
from batchdeck.model.text import count, non_empty, one_line
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.trees import Branch, Tree, flattened

GROUPINGS = ("status", "project", "owner", "priority")
_FOLDED_ABOVE = 6


def print_tree(tree: Tree[Any], group_by: str | None = None) -> None:
    centre = tree.upstream.subject
    sides = {"upstream": tree.upstream, "downstream": tree.downstream}
    if invocation.as_json:
        own = {"instance": centre.to_json()} if isinstance(centre, InstanceRow) else {"job": centre.name}
        elsewhere = tree.upstream.hidden + tree.downstream.hidden
        return print_json(
            own | {side: list(flattened(root)) for side, root in sides.items()} | {"elsewhere": elsewhere}
        )
    table(None, [[_label(Branch(centre))]])
    for side, root in sides.items():
        heading(side.capitalize())
        for line in list(_grouped(root, group_by) if group_by else _lines(root)) or [Text("none")]:
            table(None, [[line]], indent="  ")
    return None


def _label(branch: Branch[Any]) -> Text:
    subject = branch.subject
    notes = non_empty(branch.cross_cycle and "cross-cycle", branch.repeated and "shown elsewhere")
    if isinstance(subject, InstanceRow):
        word, will_be_dry = subject.status_word, subject.instance.dry_run and not subject.instance.finished
        notes += non_empty(
            not branch.repeated and subject.why, subject.alerted and "alerted", will_be_dry and "dry run"
        )
    else:
        word = subject.state
    return Text.assemble(
        (subject.name, "bold"), "  ", status(word), "  ", (one_line("; ".join(notes)), "dim")
    )


def _entries(branch: Branch[Any]) -> list[tuple[Text, Branch[Any] | None, bool]]:
    """The quiet instances of a job with many fold into one line."""
    by_job: dict[int, list[Branch[Any]]] = {}
    for child in branch.children:
        by_job.setdefault(
            child.subject.job.id if isinstance(child.subject, InstanceRow) else child.subject.id, []
        ).append(child)
    entries: list[tuple[Text, Branch[Any] | None, bool]] = []
    for same in by_job.values():
        quiet = [
            b
            for b in same
            if len(same) > _FOLDED_ABOVE
            and not b.children
            and b.subject.instance.status in ("success", "waiting")
        ]
        if quiet:
            counts = ", ".join(
                f"{n} {word}" for word, n in Counter(b.subject.instance.status for b in quiet).items()
            )
            entries.append(
                (
                    Text.assemble((quiet[0].subject.job.name, "bold"), f"  {counts}"),
                    None,
                    quiet[0].cross_cycle,
                )
            )
        folded = {id(b) for b in quiet}
        entries += [(_label(b), b, b.cross_cycle) for b in same if id(b) not in folded]
    if branch.hidden:
        entries.append((Text(f"{branch.hidden} in other projects", "dim"), None, False))
    return entries


def _lines(root: Branch[Any]) -> Iterator[Text]:
    tee, corner, pipe, solid, dashed = (
        ("|", "`", "|", "-", ".") if invocation.ascii_only else ("├", "└", "│", "─", "╌")
    )
    stack = [("", _entries(root))]
    while stack:
        prefix, entries = stack[-1]
        if not entries:
            stack.pop()
            continue
        label, branch, cross_cycle = entries.pop(0)
        yield Text.assemble(
            (f"{prefix}{tee if entries else corner}{(dashed if cross_cycle else solid) * 2} ", "dim"), label
        )
        if branch:
            stack.append((prefix + (pipe if entries else " ") + "   ", _entries(branch)))


def _grouped(root: Branch[Any], key: str) -> Iterator[Text]:
    members: list[Branch[Any]] = list(root.children)
    groups: dict[str, list[Branch[Any]]] = {}
    for branch in members:  # grows
        members += branch.children
        if not branch.repeated:
            groups.setdefault(str(branch.subject.to_json()[key]) or "none", []).append(branch)
    for name, group in sorted(groups.items()):
        yield Text(f"{key} {one_line(name)}: {count(len(group), 'instance')}")
        yield from (Text("  ") + _label(branch) for branch in group)
