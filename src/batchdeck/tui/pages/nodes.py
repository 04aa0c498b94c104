"""The nodes inside a job or an instance, in the order that they wait for one another."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from batchdeck.model.definitions import Node
from batchdeck.model.text import count
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.tui.drawing.spans import Line, said
from batchdeck.tui.frame.table_pane import Answer, Ask
from batchdeck.tui.pages.branches import Twig, grow, prune, rows_of
from batchdeck.tui.pages.tree_pane import Shape, TreePane
from batchdeck.tui.subjects import NodeOf
from batchdeck.tui.views import cells
from batchdeck.tui.widgets.columns import Column

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


class NodesPane(TreePane):
    name = "nodes"

    def __init__(self, deck: "Dashboard", ref: int | str) -> None:
        """Of an instance's id, or of a job's name."""
        self._ref = ref
        super().__init__(deck)

    def columns(self) -> Sequence[Column]:
        if isinstance(self._ref, str):
            return (
                self.name_column("node"),
                Column("type", lambda node: node.type, "quiet"),
                Column("retries", lambda node: str(node.retries), "quiet", right=True),
                Column("on failure", lambda node: node.on_failure, "quiet"),
                Column("when", lambda node: node.when or "", "code"),
            )
        return (
            self.name_column("node"),
            Column("type", lambda one: one.node.node.type, "quiet"),
            Column(
                "time",
                lambda one: cells.node_bar(
                    one.row, one.node, self.shape.extra, 12 if self.width < 110 else 40
                ),
            ),
            Column("took", lambda one: cells.node_took(one.row, one.node), "quiet", right=True),
            Column("status", lambda one: cells.node_note(one.node), most=200),
        )

    def fetch(self, ask: Ask) -> Answer:
        shape = Shape()
        subjects: dict[str, Node] | dict[str, NodeOf]
        if isinstance(self._ref, str):
            graph = job_rows(self.context, [self._ref])[0].definition.graph
            subjects = graph.by_name
        else:
            row = listing.row_named(self.context, self._ref)
            nodes = listing.nodes_by_instance(self.context, [row.id]).get(row.id, [])
            graph, subjects = row.graph, {node.node.name: NodeOf(row, node) for node in nodes}
            shape.extra = cells.whole_stretch(row, nodes)

        def twigs(names: Sequence[str]) -> list[Twig]:
            return [Twig(name, subjects[name]) for name in names if name in subjects]

        roots = twigs(graph.roots)
        grow(
            roots,
            lambda twig: twigs(graph.children[str(twig.identity)]),
            lambda twig: ask.opened.get(twig.key, True),
        )
        roots = prune(roots, lambda twig: ask.filter.lower() in str(twig.identity).lower())
        shape.learn(roots)
        return Answer(rows_of(roots), total=len(graph.nodes), extra=shape)

    def summary(self, width: int) -> Line:
        return said(count(self.answer.total, "node"), "quiet") if self.answer.total else []
