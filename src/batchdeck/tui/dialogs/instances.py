"""The dialogs of instance and node operations, other than rerun."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import quoted
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes import adjustments, instances
from batchdeck.operations.changes.nodes import NodeRequest, RetryNode
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.awaited import awaited_by
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.workflows import WorkflowRow
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.fields import Choice, Field, Toggle
from batchdeck.tui.kit.figures import badge
from batchdeck.tui.kit.spans import Span, gap, styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree
from batchdeck.tui.subjects import NodeOf

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_VERBS = {"ack": "Acknowledge", "priority": "Set priority"}
_MOST_ASKED_AFTER = 50


def targets_of(subjects: Sequence[Any]) -> tuple[Targets, str]:
    """For instances or workflows: what a request takes, and the same in words."""
    first = subjects[0]
    if isinstance(first, WorkflowRow):
        names = [one.name for one in subjects]
        where = f"workflow:{','.join(map(quoted, names))} biz:{first.biz_date}"
        return Targets(where=where), f"workflow {first_few(names)} for {first.biz_date}"
    ids = sorted({one.id for one in subjects})
    if len(ids) == 1 and isinstance(first, InstanceRow):
        return Targets((first.ref,)), first.name
    return Targets.of(ids), count(len(ids), "instance")


def _options(
    deck: "Dashboard", kind: type, first: object
) -> tuple[list[Field], Callable[[], dict[str, Any]]]:
    """The fields of an operation, and how they become its arguments."""
    instance = first.instance if isinstance(first, InstanceRow) else None
    if kind in (instances.Retry, RetryNode):
        resume = Toggle("Resume", "e", "SQL goes on from the statement that failed")
        return [resume], lambda: {"resume": resume.on}
    if kind is instances.Succeed:
        force = Toggle(
            "Force", "f", "also those that are waiting or frozen", on=isinstance(first, WorkflowRow)
        )
        return [force], lambda: {"force": force.on}
    if kind is instances.Unfreeze:
        run = Toggle("Run", "r", "let those that are due start")
        return [run], lambda: {"run": run.on}
    if kind is adjustments.SetPriority:
        priority = Choice("Priority", "p", list("0123456789"), str(instance.priority if instance else 5))
        return [priority], lambda: {"priority": int(priority.value)}
    if kind is adjustments.Move:
        names = sorted(
            (one.name for one in deck.pulse.groups),
            key=lambda name: bool(instance and name == instance.resource_group),
        )
        group = Choice("Group", "g", names)
        return [group], lambda: {"group": group.value}
    return [], dict


def change_instances(
    kind: type[instances.InstanceRequest], deck: "Dashboard", subjects: Sequence[Any]
) -> None:
    targets, what = targets_of(subjects)
    fields, arguments = _options(deck, kind, subjects[0])
    verb = _VERBS.get(kind.action, kind.action.capitalize())
    what = f"of {what}" if kind is adjustments.SetPriority else what
    deck.open(PlanDialog(deck, verb, what, lambda: kind(targets, **arguments()), fields))


def change_nodes(kind: type[NodeRequest], deck: "Dashboard", nodes: Sequence[NodeOf]) -> None:
    targets, what = targets_of([one.row for one in nodes])
    names = tuple(dict.fromkeys(one.name for one in nodes))
    # A request changes each named node of each instance, which must not reach one that is unmarked.
    if len({(one.row.id, one.name) for one in nodes}) < len(targets.refs) * len(names):
        raise InvalidInput("Mark the same nodes in each instance, or change one instance at a time.")
    fields, arguments = _options(deck, kind, nodes[0])
    verb, what = kind.action.split()[-1].capitalize(), f"node {first_few(names)} of {what}"
    deck.open(PlanDialog(deck, verb, what, lambda: kind(targets, names, **arguments()), fields))


def open_release(deck: "Dashboard", subjects: Sequence[Any]) -> None:
    targets, what = targets_of(subjects)
    tree = TickTree("Go on without", "t", ticked=True)

    def build() -> adjustments.Release:
        request = adjustments.Release(targets)
        if not tree.flipped:
            return request
        if not (
            kept := tuple(str(key) for root in tree.roots for key in root.leaves() if tree.is_ticked(key))
        ):
            raise InvalidInput("No dependency selected.")
        return replace(request, sources=kept)

    def awaited() -> list[Tick]:
        refs = targets.refs[:_MOST_ASKED_AFTER]
        slots = {one.ref: one for ref in refs for one in awaited_by(deck.context, ref)}
        ticks = [
            Tick(
                ref,
                [
                    Span(ref),
                    gap(2),
                    *badge(one.status),
                    Span("  cross-cycle" if one.cross_cycle else "", "quiet"),
                ],
            )
            for ref, one in slots.items()
        ]
        return [Tick("all", styled("All that it waits for", "bold"), ticks)] if len(ticks) > 1 else ticks

    deck.background.run(awaited, lambda ticks: setattr(tree, "roots", ticks), lambda _: None)
    deck.open(PlanDialog(deck, "Release", f"{what} from its upstream", build, [tree]))
