"""The nodes inside a job or an instance, in the order that they wait for one another."""

from collections.abc import Sequence

from batchdeck.model.definitions import Node
from batchdeck.model.text import count
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.pages.branches import TreeItem, grow, rows_of
from batchdeck.tui.pages.tree_pane import Shape, TreePane, searched
from batchdeck.tui.services import PaneServices
from batchdeck.tui.subjects import NodeOf


class NodesPane(TreePane):
    name = "nodes"

    def __init__(self, services: PaneServices, ref: int | str) -> None:
        """Show the nodes of an instance, given its id, or of a job, given its name."""
        self._ref = ref
        super().__init__(services)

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
            Column("type", lambda subject: subject.node.node.type, "quiet"),
            Column("time", self._time_bar),
            Column("took", lambda subject: cells.node_took(subject.row, subject.node), "quiet", right=True),
            Column("status", lambda subject: cells.node_note(subject.node), most=200),
        )

    def _time_bar(self, subject: NodeOf) -> Line:
        return cells.node_bar(subject.row, subject.node, self.shape.stretch, 40 if self.is_wide else 12)

    def fetch(self, state: TableState) -> Answer[Shape]:
        shape = Shape()
        subjects: dict[str, Node] | dict[str, NodeOf]
        if isinstance(self._ref, str):
            graph = job_rows(self.context, [self._ref])[0].definition.graph
            subjects = graph.by_name
        else:
            row = listing.row_named(self.context, self._ref)
            nodes = listing.nodes_by_instance(self.context, [row.id]).get(row.id, [])
            graph, subjects = row.graph, {node.node.name: NodeOf(row, node) for node in nodes}
            shape.stretch = cells.whole_stretch(row, nodes)

        def items(names: Sequence[str]) -> list[TreeItem]:
            return [TreeItem(name, subjects[name]) for name in names if name in subjects]

        roots = items(graph.roots)
        grow(
            roots,
            lambda item: items(graph.children[str(item.identity)]),
            lambda item: state.opened.get(item.key, True),
        )
        roots = searched(roots, state.filter)
        shape.learn(roots)
        return Answer(rows_of(roots), total=len(graph.nodes), extra=shape)

    def summary(self, width: int) -> Line:
        if self.answer.total:
            return styled(count(self.answer.total, "node"), "quiet")
        return []
