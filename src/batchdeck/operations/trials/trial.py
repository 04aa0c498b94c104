"""Setting a trial up: its own store, with the file deployed and one test waiting for an engine."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import field, replace
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.model.definitions import Job
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.guards import Veto, notes_on_force, refusal_for
from batchdeck.model.instances import Kind, Run
from batchdeck.model.params import check_declared
from batchdeck.model.records import record
from batchdeck.model.settings import Project
from batchdeck.model.slots import Slot
from batchdeck.model.times import stamp
from batchdeck.operations import plans
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.manual_runs import RunTest
from batchdeck.operations.context import Context
from batchdeck.operations.trials.deployed import Deployed
from batchdeck.operations.trials.only import first_states, notes_on_pairs
from batchdeck.operations.trials.project import family_of, for_a_trial, notes_on_differences
from batchdeck.scheduling import guards
from batchdeck.scheduling.generation import draft, make
from batchdeck.scheduling.opening import wall_clock
from batchdeck.scheduling.params import check_values
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx


@record
class TrialOptions:
    file: Path
    biz: str = "yesterday"
    at: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    only: tuple[str, ...] = ()
    ignore_waits: bool = False
    force: bool = False


@record
class Trial:
    context: Context  # of its own store
    instance_id: int
    title: str
    notes: Sequence[str]


@contextmanager
def open_trial(home: Home, options: TrialOptions) -> Iterator[Trial]:
    """Yield a trial that is ready to run, or raise why it may not. Its store and logs go with the block."""
    with tempfile.TemporaryDirectory(prefix="batchdeck-try-") as folder:
        scratch_home = replace(home, scratch=Path(folder).resolve())
        with closing(Context.open(scratch_home)) as context:
            with _reading_real_store(home) as real:
                trial = _set_up(context, real, options)
            yield trial


@contextmanager
def _reading_real_store(home: Home) -> Iterator[Tx | None]:
    if not home.identity():  # it was never deployed, and opening it would make a store
        yield None
        return
    with closing(Context.open(home)) as context, context.reading() as tx:
        yield tx


def _set_up(context: Context, real: Tx | None, options: TrialOptions) -> Trial:
    name, project = _read_files(context.home, real, options.file)
    family = family_of(project, name)
    deploy = Deploy(for_a_trial(project, ignore_waits=options.ignore_waits))
    plans.apply(context, plans.plan(context, deploy))
    notes = [*project.warnings, *notes_on_differences(project, family)]
    with context.writing() as tx:
        job = tx.job(name)
        slot = RunTest(name, biz=options.biz, at=options.at).slot(tx, job)
        if slot.off_day:
            notes.append(f"{slot.day} is an off day, on which the schedule would run no node.")
            slot = slot._replace(off_day=False)
        zone = job.zone_at(slot.at)
        check_declared(name, family[0].params, options.params)
        params = family[0].params_for(slot.at, slot.day, zone, options.params)
        check_values(tx, job, params)
        states = first_states(family[0], options.only, params)
        vetoes = guards.against_new(tx, job, slot, Kind.TEST)
        obstacles: list[str] = []
        if real:
            deployed = Deployed(real, tx, _former_names(project))
            for member in (tx.job(definition.name) for definition in family):
                vetoes += deployed.vetoes(member, is_subjob=member.name != name)
                obstacles += deployed.obstacles(member, slot)
                notes += deployed.copy_upstream_outputs(member, slot)
        _refuse_if_barred(name, vetoes, obstacles, force=options.force)
        notes += notes_on_force(vetoes)
        notes += notes_on_pairs(family[0], options.only)
        instance_id = _make_test(tx, family[0], slot, options)
        nodes.save(tx.db, [(instance_id, state) for state in states])
    title = f"Trying {name} for {stamp(slot.at, zone)}, business date {slot.biz_date}."
    return Trial(context, instance_id, title, list(dict.fromkeys(notes)))


def _read_files(home: Home, real: Tx | None, file: Path) -> tuple[str, Project]:
    import tzlocal

    from batchdeck.jobfiles.project import load_for_trial

    zone = real.settings.timezone if real else tzlocal.get_localzone_name()
    return load_for_trial(home, file, zone or "UTC", wall_clock())


def _former_names(project: Project) -> dict[str, str]:
    return {name: file.renamed_from for name, file in project.jobs.items() if file.renamed_from}


def _refuse_if_barred(name: str, vetoes: Sequence[Veto], obstacles: Sequence[str], *, force: bool) -> None:
    if obstacles:
        reasons = "; ".join(dict.fromkeys(obstacles))
        raise BatchdeckError(f"{name} was not tried: {reasons}. Try it again once that is over.")
    if vetoes and not force:
        raise BatchdeckError(f"{name} was not tried: {refusal_for(vetoes)}.")


def _make_test(tx: Tx, definition: Job, slot: Slot, options: TrialOptions) -> int:
    run = Run(
        overrides=dict(options.params) or None,
        ignore_time=True,
        forced=options.force,
        flow_revision=tx.state.revision,
    )
    test = draft(tx, tx.job(definition.name), slot, Kind.TEST, requested_by=tx.actor.name, run=run)
    make(tx, [(slot, test)])
    return test.id
