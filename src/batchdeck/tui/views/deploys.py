"""The Activity view's list of deploys."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar

from batchdeck.model.filters import WORD, Vocabulary
from batchdeck.model.text import first_few
from batchdeck.operations.queries.deploy_history import DeployRow, list_deploys
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted
from batchdeck.tui.kit.spans import Line, all_wrapped, styled

_NEWEST = 200


class DeploysPane(ListPane[DeployRow]):
    name = "deploys"
    not_hinted = ("toggle",)
    vocabulary: ClassVar[Vocabulary] = {"id": (), "by": (), "job": (), "time": ()}
    empty = "Nothing is deployed yet."

    def columns(self) -> Sequence[Column]:
        return (
            Column("id", lambda row: str(row.id), order=lambda row: row.id, right=True),
            Column("time", lambda row: self.when(row.deploy.at), "quiet", lambda row: row.id),
            Column("by", lambda row: row.deploy.requested_by, order=lambda row: row.deploy.requested_by),
            Column("changed", lambda row: row.changed, most=50),
            Column("note", lambda row: row.deploy.note or "", "warn", most=200),
        )

    def items(self) -> Sequence[DeployRow]:
        return list_deploys(self.context, _NEWEST)

    def key_of(self, item: DeployRow) -> Hashable:
        return item.id

    def fields(self, item: DeployRow) -> Mapping[str, Any]:
        deploy = item.deploy
        words = " ".join([deploy.requested_by, deploy.note or "", *item.jobs])
        return {WORD: words, "id": item.id, "by": deploy.requested_by, "job": item.jobs, "time": deploy.at}

    def summary(self, width: int) -> Line:
        if self.answer.total != _NEWEST:
            return []
        return styled(f"the newest {_NEWEST}; `batchdeck deploys` has all", "quiet")

    def enter(self, subject: DeployRow) -> None:
        self.services.perform("show deploy")

    def describe(self, subject: DeployRow, width: int, height: int) -> Aside:
        deploy = subject.deploy
        title = dotted(styled(subject.name, "bold"), styled(f"by {deploy.requested_by}", "quiet"))
        lines = [styled(first_few(subject.jobs, 20) or subject.changed, "quiet")]
        if deploy.note:
            lines.insert(0, styled(deploy.note, "warn"))
        return Aside(title, all_wrapped(lines, width, 2, most=height))
