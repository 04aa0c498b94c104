"""The journal: what each request changed, as it was before and after. `undo` works from it."""

from dataclasses import field
from typing import NamedTuple

from batchdeck.model.holds import Hold
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobState
from batchdeck.model.needs import Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.records import record

UNDO = "undo"  # its action in the audit

# The requests that the journal leaves out, each with the reason or with what to do instead.
NO_INVERSE = {
    "deploy": "a deploy is taken back by another deploy; see `batchdeck deploys`, and use `deploy --revert`",
    "import": "it wrote job files; delete those, and deploy",
    "cleanup": "what it deleted is gone, unless a backup has it",
    "restore": "it replaced the whole store; restore another backup",
    "abandon": "no one knows what the abandoned tries did; use rerun",
    "engine stop": "an engine is a process; start one with `batchdeck serve`",
    "user add": "who may enter is never changed by undo; use `batchdeck user remove`, or add them again",
    "user remove": "who may enter is never changed by undo; use `batchdeck user add`",
    "notify add": "use `batchdeck notify remove`",
    "notify remove": "use `batchdeck notify add`",
    "notify resend": "an alert cannot be called back",
    "notify dismiss": "a dismissed alert is not sent any more",
    "backfill task add": "use `batchdeck backfill task remove`",
    "backfill task remove": "use `batchdeck backfill task add`",
    "backfill planned save": "use `batchdeck backfill task remove`",
    "backfill planned pause": "use `batchdeck backfill planned resume`",
    "backfill planned resume": "use `batchdeck backfill planned pause`",
    "backfill planned dismiss": "use `batchdeck backfill start` for what is still to run",
    "backfill planned rerun": "use `batchdeck backfill planned pause`, or `backfill stop` once it has fired",
}


class About(NamedTuple):
    """What a row of the journal is about."""

    job_id: int = 0
    instance_id: int = 0
    hold_id: int = 0


HOME = About()


@record
class Image:
    """An instance at one moment. Its nodes and its needs are None unless the request wrote to them."""

    instance: Instance
    nodes: list[NodeState] | None = None
    needs: list[Need] | None = None
    reminders: dict[int, int] = field(default_factory=dict)  # by the id of each alert, when it was due


@record
class ChangedInstance:
    before: Image
    after: Image


@record
class ChangedJob:
    job_id: int
    before: JobState
    after: JobState
    was_stopped_while_frozen: bool
    was_paused_before_freeze: bool

    @property
    def stops_or_starts(self) -> bool:
        return JobState.STOPPED in (self.before, self.after)

    @property
    def only_freezes_or_thaws(self) -> bool:
        return JobState.FROZEN in (self.before, self.after) and not self.stops_or_starts


@record
class ChangedHold:
    before: Hold | None  # None if it was added
    after: Hold


@record
class ChangedPause:
    """The resource groups that were paused, before and after."""

    before: list[str]
    after: list[str]


@record
class Changed:
    """All that one request changed."""

    instances: dict[int, ChangedInstance]
    made: list[int]  # the ids of the instances that it asked for
    jobs: list[ChangedJob]
    holds: list[ChangedHold]
    pause: ChangedPause | None

    @property
    def is_empty(self) -> bool:
        return not (self.instances or self.made or self.jobs or self.holds or self.pause)
