"""Deploying the job files, and rolling a deploy back."""

from collections.abc import Sequence
from dataclasses import field, replace
from datetime import date

from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.model.decisions import Reach
from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.renames import Renaming
from batchdeck.model.settings import Project, Settings
from batchdeck.model.settings_entries import as_deployed_anew
from batchdeck.model.text import count
from batchdeck.model.times import local, parse_date
from batchdeck.operations.changes import validated_files
from batchdeck.operations.changes.deploy_backfills import refuse_stuck_backfills
from batchdeck.operations.changes.deploy_changes import DeployChanges
from batchdeck.operations.changes.deploy_deadlocks import refuse_deadlocks
from batchdeck.operations.changes.deploy_diffs import diffs_of_deploy
from batchdeck.operations.changes.deploy_effects import add_effects_of_deploy
from batchdeck.operations.changes.deploy_files import find_files
from batchdeck.operations.changes.deploy_notes import (
    notes_on_deploy,
    notes_on_renamed_rules,
    notes_on_rollback,
    notes_on_saved_backfills,
    notes_on_since,
)
from batchdeck.operations.changes.deploy_storing import StagedDeploy
from batchdeck.operations.changes.deploy_teardowns import refuse_lost_teardowns
from batchdeck.operations.changes.late_starts import notes_on_late_starts
from batchdeck.operations.changes.origins import record_origins
from batchdeck.operations.changes.renames import renaming_by_files, renaming_to_restore, with_renamed_rules
from batchdeck.operations.context import Context
from batchdeck.operations.homes import check
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.learning import expected_datasets
from batchdeck.scheduling.renames import remember_keys
from batchdeck.store import deploy_history, jobs
from batchdeck.store.file_watches import Found
from batchdeck.store.learnt import Learnt
from batchdeck.store.transactions import Tx


def _refuse_without_job_files(tx: Tx) -> None:
    """Refuse what looks like a checkout or a mount that went wrong."""
    if tx.home.has_job_files():
        return
    folder = tx.home.root / "jobs"
    with_file = sum(not job.removed for job in jobs.matching(tx.db))
    if folder.is_dir() and not with_file:
        return
    finding = "has no job files" if folder.is_dir() else "is missing"
    if with_file:
        finding += f", so this would remove {count(with_file, 'job')}"
    raise InvalidInput(
        f"{folder} {finding}. Nothing was changed. "
        "To have no jobs on purpose, run `batchdeck deploy --allow-empty`."
    )


def _read_project(context: Context, *, allow_empty: bool) -> Project:
    """Return what the home's files say, unless files have vanished."""
    home = context.home
    with context.reading() as tx:
        latest, settings = jobs.deploy(tx.db), jobs.settings(tx.db)
        if not allow_empty:
            _refuse_without_job_files(tx)
        earlier = validated_files.recall(tx)
    if not latest or not settings:
        return check(home, to_deploy=True)
    # A deploy of format 0001 did not record the file, but only a file gives settings other than the defaults.
    had_file = latest.had_settings_file or settings != Settings(settings.timezone)
    if had_file and not home.settings_file.exists():
        raise InvalidInput(
            f"{home.settings_file} is gone, so this would reset every setting. Nothing was changed. "
            "Put it back; to have the defaults on purpose, leave it empty."
        )
    return check(home, settings.timezone, to_deploy=True, earlier=earlier)


@record
class Deploy(Request[Deployment]):
    project: Project
    since: date | None = None
    replaces: int | None = None  # for a rollback or a revert: the latest deploy when it was asked for
    restores: int | None = None  # for a rollback: the deploy that it goes back to
    allow_empty: bool = False
    # What its plan found for new file triggers. A file that arrives after the plan is not in it, and fires.
    found: dict[str, Found] = field(default_factory=dict, init=False, compare=False, repr=False)
    # By job and node. It is read once, so that a manifest that changes after the plan changes nothing.
    expected: dict[str, dict[str, set[Learnt]]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    action = "deploy"
    role = Role.OWNER
    all_or_nothing = True
    is_divisible = True

    @classmethod
    def of_files(cls, context: Context, since: str | None = None, *, allow_empty: bool = False) -> "Deploy":
        context.require(cls.role, cls.action, "batchdeck deploy")
        project = _read_project(context, allow_empty=allow_empty)
        today = local(context.now(), project.settings.timezone).date()
        return cls(project, parse_date(since, today) if since else None, allow_empty=allow_empty)

    @classmethod
    def rollback(cls, context: Context) -> "Deploy":
        with context.reading() as tx:
            latest = jobs.deploy(tx.db)
            earlier = None
            if latest and latest.previous_id:
                earlier = jobs.deploy(tx.db, latest.previous_id)
            if not latest or not earlier:
                raise NotFound("There is no earlier deploy to roll back to.")
            files = {
                name: jobs.file_of(tx.db, tx.job_as_of(name, earlier.id).id, version)
                for name, version in earlier.versions.items()
            }
            project = Project(
                jobs.settings(tx.db, earlier.id) or Settings(),
                files,
                fingerprint=earlier.fingerprint,
                has_settings_file=earlier.had_settings_file,
            )
        return cls(project, replaces=latest.id, restores=earlier.id)

    def arguments(self) -> list[str]:
        return [
            *flag("--since", self.since),
            *flag("--rollback", self.restores is not None),
            *flag("--allow-empty", self.allow_empty),
        ]

    @property
    def takes_back(self) -> bool:
        """Say whether its project comes from the store, and not from the files."""
        return self.restores is not None

    def would_overtake(self, tx: Tx, plan: Plan[Deployment], reach: Reach) -> bool:
        """Say yes to every decision, as its slices rely on the jobs and settings that it was planned with."""
        return True

    def prepare(self, tx: Tx, plan: Plan[Deployment]) -> None:
        latest = jobs.deploy(tx.db)
        if self.replaces and latest and latest.id != self.replaces:
            raise BatchdeckError("Someone deployed meanwhile; look at that before you take anything back.")
        self._check_executors(tx)
        renaming = self._renaming(tx)
        deployment = self._deployment(tx, renaming)
        refuse_deadlocks(tx, deployment)
        refuse_stuck_backfills(tx, deployment)
        refuse_lost_teardowns(tx, deployment)
        latest_id = latest.id if latest else None
        plan.changes += DeployChanges(tx, deployment, renaming.inferred, latest_id).all()
        plan.notes += renaming.notes
        if self.since:
            added = [self.project.jobs[name].job for name in sorted(deployment.added)]
            plan.notes += notes_on_since(self.since, added, tx.now)

    def _renaming(self, tx: Tx) -> Renaming:
        if self.restores:
            return renaming_to_restore(tx, self.project, self.restores)
        return renaming_by_files(tx, self.project)

    def _deployment(self, tx: Tx, renaming: Renaming) -> Deployment:
        project = with_renamed_rules(tx, self.project, renaming.new_names)
        project = replace(project, settings=as_deployed_anew(project.settings))
        deployment = Deployment.of(tx, project, renaming.new_names, self.since, self.restores)
        with_new_version = deployment.added | deployment.edited
        for name in with_new_version - self.expected.keys():
            self.expected[name] = expected_datasets(tx, project.jobs[name].job, deployment.before.get(name))
        return replace(deployment, expected={name: self.expected[name] for name in with_new_version})

    def _check_executors(self, tx: Tx) -> None:
        for group in self.project.settings.resource_groups.values():
            if EXECUTOR_KINDS[group.executor].needs_shared_store and tx.store.is_sqlite:
                raise InvalidInput(
                    f"batchdeck.yaml: `executor: {group.executor}` needs a PostgreSQL `database`, "
                    "which workers share."
                )

    def foresee(self, tx: Tx, plan: Plan[Deployment]) -> None:
        # With no change there may still be notes.
        deployment = plan.changes[0].subject if plan.changes else self._deployment(tx, self._renaming(tx))
        add_effects_of_deploy(tx, plan, deployment)
        plan.notes += notes_on_deploy(tx, deployment)
        self.found.update(find_files(tx, plan, deployment))
        plan.notes += notes_on_renamed_rules(self.project.settings, deployment.project.settings)
        plan.notes += notes_on_saved_backfills(tx, deployment)
        plan.notes += notes_on_late_starts(tx, deployment)
        if self.restores and self.replaces:
            plan.notes += notes_on_rollback(tx, self.restores, self.replaces)
        plan.diffs = diffs_of_deploy(tx, deployment)

    def size(self, tx: Tx, changes: Sequence[Change[Deployment]]) -> int:
        """Count any deploy as large, since one changed job can have any number of instances."""
        return MOST_MADE_AT_ONCE

    def staged_work(self, tx: Tx, changes: Sequence[Change[Deployment]]) -> StagedDeploy:
        return StagedDeploy(tx, changes[0].subject, changes, self.found)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Deployment]]) -> None:
        self.staged_work(tx, changes).do_at_once(tx)

    def keep_note(self, tx: Tx, note: str) -> None:
        if latest := jobs.deploy(tx.db):
            deploy_history.set_note(tx.db, latest.id, note)

    def afterwards(self, context: Context, plan: Plan[Deployment]) -> None:
        with context.writing(announce=False) as tx:
            if tx.state.identity and not context.home.identity():
                context.home.claim(tx.state.identity)
            is_unchanged = not (plan.applied or plan.refused or self.takes_back)
            if is_unchanged and (latest := jobs.deploy(tx.db)):
                # Only comments or layout changed, so the files no longer differ from what is deployed.
                jobs.set_files(tx.db, latest.id, self.project)
                remember_keys(tx, self.project)
        if not (plan.refused or self.takes_back):
            record_origins(context, self.project)
            validated_files.remember(context, self.project)
