"""What can be found wrong with a `sync` node before it runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from batchdeck.model.definitions import Node
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.database.checks import SqlText
from batchdeck.parsing.problems import Problem

if TYPE_CHECKING:
    from batchdeck.nodes.database.scripts.statements import Statement

UNSET_FORMULAS = (
    "warning: text such as @ann or =A1 will fail this node, as a spreadsheet would run it; "
    "write `formulas: keep` for a file that programs read, or `formulas: escape` for one that people open."
)


def sync_errors(subject: Subject, node: Node) -> Iterator[Problem]:
    if node.config["from"]["query"]:
        yield from _sql_at(subject, node, "from", "query").errors()
    if node.config["to"]["before"]:
        yield from _sql_at(subject, node, "to", "before").errors()


def sync_warnings(subject: Subject, node: Node) -> Iterator[Problem]:
    source, target = node.config["from"], node.config["to"]
    if target["csv"] and not target["formulas"]:
        yield subject.problem(node, ["sync", "to"], UNSET_FORMULAS, 0)
    if source["query"]:
        yield from _sql_at(subject, node, "from", "query").warnings()
    if target["before"]:
        before = _sql_at(subject, node, "to", "before")
        yield from before.warnings()
        yield from before.implicit_commits(_check_preparation)


def _sql_at(subject: Subject, node: Node, end: str, key: str) -> SqlText:
    return SqlText(subject, node, ["sync", end, key], node.config[end][key], node.config[end]["connection"])


def _check_preparation(statements: list["Statement"], backend: str) -> None:
    from batchdeck.nodes.database.scripts.transactions import check_preparation

    check_preparation(statements, backend)
