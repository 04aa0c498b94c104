"""The nodes inside a job or an instance, in the order that they wait for one another."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from batchdeck.model.definitions import Node
from batchdeck.model.text import count
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.pages.branches import TreeItem, grow, prune, rows_of
from batchdeck.tui.pages.tree_pane import Shape, TreePane
from batchdeck.tui.subjects import NodeOf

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

    def fetch(self, state: TableState) -> Answer:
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

        def items(names: Sequence[str]) -> list[TreeItem]:
            return [TreeItem(name, subjects[name]) for name in names if name in subjects]

        roots = items(graph.roots)
        grow(
            roots,
            lambda item: items(graph.children[str(item.identity)]),
            lambda item: state.opened.get(item.key, True),
        )
        roots = prune(roots, lambda item: state.filter.lower() in str(item.identity).lower())
        shape.learn(roots)
        return Answer(rows_of(roots), total=len(graph.nodes), extra=shape)

    def summary(self, width: int) -> Line:
        return styled(count(self.answer.total, "node"), "quiet") if self.answer.total else []
