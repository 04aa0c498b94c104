"""Taking back one deploy, while later ones stay. That is a deploy too, of the project that results."""

from dataclasses import field, replace

from batchdeck.model.errors import BatchdeckError, NotFound
from batchdeck.model.instances import Status
from batchdeck.model.records import record
from batchdeck.model.renames import Renaming
from batchdeck.model.settings import Project, Settings
from batchdeck.model.settings_entries import PASS_ENV
from batchdeck.model.text import count
from batchdeck.operations.changes.deploy_notes import FILES_STAY, deploy_in_words, notes_on_kept_secrets
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.revert_links import broken_links
from batchdeck.operations.changes.revert_reruns import rerun_after
from batchdeck.operations.changes.reverted_deploy import RevertedDeploy
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches
from batchdeck.operations.request import Plan, Refusal
from batchdeck.scheduling.deployments import Deployment
from batchdeck.store import deploy_history, instances, jobs, listing
from batchdeck.store.transactions import Tx

_MOST_COUNTED = 10_000


@record(kw_only=True)
class RevertDeploy(Deploy):
    reverts: int
    renaming: Renaming = field(default_factory=Renaming)
    objections: tuple[Refusal, ...] = ()
    repair: Rerun | None = None  # of whatever ran on the deploy, which may be nothing
    restores_pass_env: bool = False

    @classmethod
    def of(cls, context: Context, deploy_id: int) -> "RevertDeploy":
        context.require(cls.role, cls.action, f"batchdeck deploy --revert {deploy_id}")
        with context.reading() as tx:
            latest = jobs.deploy(tx.db)
            if not latest or not 0 < deploy_id <= latest.id:
                raise NotFound(f"There is no deploy {deploy_id}; `batchdeck deploys` lists them.")
            if deploy_id == 1:
                raise BatchdeckError("Deploy 1 is the first, so there is nothing to go back to.")
            reverted = RevertedDeploy(tx, deploy_id)
            if conflicts := reverted.conflicts():
                return cls(Project(Settings(), {}), reverts=deploy_id, objections=tuple(conflicts))
            project = reverted.project(latest)
            renaming = reverted.renaming(project)
            return cls(
                project,
                replaces=latest.id,
                reverts=deploy_id,
                renaming=renaming,
                objections=tuple(broken_links(tx, reverted, project)),
                repair=rerun_after(tx, reverted, renaming.new_names),
                restores_pass_env=PASS_ENV in reverted.keys,
            )

    def arguments(self) -> list[str]:
        return ["--revert", str(self.reverts)]

    @property
    def takes_back(self) -> bool:
        return True

    def prepare(self, tx: Tx, plan: Plan[Deployment]) -> None:
        if self.objections:
            plan.refused += self.objections
        else:
            super().prepare(tx, plan)

    def _renaming(self, tx: Tx) -> Renaming:
        return self.renaming

    def _deployment(self, tx: Tx, renaming: Renaming) -> Deployment:
        return replace(super()._deployment(tx, renaming), reverts=self.reverts)

    def foresee(self, tx: Tx, plan: Plan[Deployment]) -> None:
        if self.objections:
            return
        if reverted := deploy_history.find(tx.db, self.reverts):
            plan.notes.append(f"This takes back {deploy_in_words(tx, reverted)}.")
        super().foresee(tx, plan)
        plan.notes += notes_on_kept_secrets(tx, self.reverts - 1, self.reverts)
        plan.notes.append(FILES_STAY)
        plan.notes += self._notes_on_runs(tx)
        if self.restores_pass_env:
            plan.notes.append(
                "Any job may have depended on pass_env, so no rerun is given for that; "
                "`batchdeck triage` lists what failed."
            )

    def _notes_on_runs(self, tx: Tx) -> list[str]:
        ids = self._ids_that_ran(tx, _MOST_COUNTED)
        if not ids:
            return []
        at_least = "at least " if len(ids) == _MOST_COUNTED else ""
        notes = [f"It was used by {at_least}{count(len(ids), 'instance')}, which this does not rerun."]
        statuses = [instance.status for instance in instances.by_ids(tx.db, ids)]
        running = statuses.count(Status.RUNNING)
        if running:
            notes.append(f"Of those, {running:,} will go on with it; rerun them once they have ended.")
        halted = statuses.count(Status.PAUSED) + statuses.count(Status.ABNORMAL)
        if halted:
            notes.append(f"Of those, {halted:,} will not end unaided; `stop` them first, then rerun.")
        return notes

    def _ids_that_ran(self, tx: Tx, most: int) -> list[int]:
        if self.repair is None:
            return []
        targets = self.repair.targets
        branches = filter_branches(tx, targets.where or "", everything=targets.everything)
        return list(listing.ids(tx.db, branches, most))

    def rerun(self, context: Context) -> Rerun | None:
        """Return the request that reruns what ran on the deploy, if anything did."""
        with context.reading() as tx:
            if self.objections or not self._ids_that_ran(tx, 1):
                return None
        return self.repair
