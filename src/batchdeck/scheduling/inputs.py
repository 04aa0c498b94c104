"""The outputs that reach a node: those of upstream jobs, and of the nodes before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batchdeck.model.flow import Flow
from batchdeck.model.instances import SLOT_KINDS, Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.matching import needed_slots
from batchdeck.model.outputs import Inputs, Output, outputs_of, with_implicit_outputs
from batchdeck.model.slots import Slot
from batchdeck.model.sources import ON_DEMAND_KINDS
from batchdeck.scheduling.dependencies import slot_of, sources_read
from batchdeck.scheduling.node_needs import has_delivered, nodes_read
from batchdeck.store import instances, nodes, recent_instances
from batchdeck.store.run_inputs import GivenOutput
from batchdeck.store.transactions import Tx

_RESULTS_TO_LOOK_AT = 10


def inputs_of(tx: Tx, instance: Instance, flow: Flow, name: str) -> Inputs:
    """Return the outputs that a node of the run gets. The next call may change the answer."""
    return flow.inputs_of(name, upstream_outputs_of_run(tx, instance))


def upstream_outputs_of_run(tx: Tx, instance: Instance) -> list[Output]:
    """Return the upstream outputs of a run whose flow has been read. They are read once for that flow."""
    cached = tx.flows[instance.id]
    if cached.upstream_outputs is None:
        cached.upstream_outputs = upstream_outputs(tx, instance)
    return cached.upstream_outputs


def written_names_of(tx: Tx, instance: Instance) -> dict[str, str]:
    """Return, by each upstream job's present name, the one in the `OUT_` names of the instance's version."""
    present, written = tx.definition(instance), tx.written_definition(instance)
    names = dict(zip(present.upstream_jobs, written.upstream_jobs, strict=True))
    for source in sources_read(tx, instance):  # its version may no longer name them
        name = tx.job(source.job_id).name
        names.setdefault(name, name)
    return names


def upstream_outputs(tx: Tx, instance: Instance) -> list[Output]:
    """Return the outputs of its trigger's sources, and of the newest real slot that it needs of each job."""
    found: list[Output] = []
    written_names = written_names_of(tx, instance)
    for upstream, source in _sources(tx, instance):
        if source and (instance.kind in SLOT_KINDS or has_delivered(tx, instance, source)):
            states = nodes_read(tx, instance, source)
            if states:
                implicit = with_implicit_outputs(tx.written_graph_of(source).nodes)
                found += outputs_of(states, written_names[upstream.name], implicit=implicit)
    return found


def upstream_outputs_on_rerun(tx: Tx, instance: Instance) -> list[Output] | None:
    """Return the upstream outputs that a rerun would get now, or None if the actor may not see them all."""
    on_latest = replace(instance, version=tx.job(instance.job_id).version)
    if not all(tx.actor.sees(tx.job(name).project) for name in written_names_of(tx, on_latest)):
        return None
    return upstream_outputs(tx, on_latest)


def as_given(tx: Tx, instance: Instance, outputs: Sequence[Output]) -> list[GivenOutput]:
    """Return upstream outputs with the ids of their jobs, in place of the names that the instance knows."""
    job_ids: dict[str | None, int] = {
        written: tx.job(present).id for present, written in written_names_of(tx, instance).items()
    }
    return [GivenOutput(job_ids[output.job], output.node, output.key, output.value) for output in outputs]


def upstream_without_outputs(tx: Tx, instance: Instance) -> list[str]:
    """Return the jobs that pass values on, but have not succeeded for the slot that it would read."""
    names = []
    for upstream, source in _sources(tx, instance):
        if not (source and has_delivered(tx, instance, source)) and passes_values_on(tx, upstream):
            names.append(upstream.name)
    return names


def passes_values_on(tx: Tx, job: JobRecord) -> bool:
    """Say whether any of the job's last results has outputs."""
    recent = recent_instances.last_finished(tx.db, job.id, _RESULTS_TO_LOOK_AT)
    return any(nodes.outputs_of(tx.db, instance.id) for instance in recent)


def _sources(tx: Tx, instance: Instance) -> Iterator[tuple[JobRecord, Instance | None]]:
    """Yield each upstream job that the actor may see, with the instance whose outputs would be read."""
    by_job: dict[int, Instance | None] = {}
    for upstream, slots in real_slots_needed(tx, instance):
        answers = instances.answers(tx.db, upstream.id, min(slots), max(slots), instance.backfill_id)
        by_job[upstream.id] = answers.get(max(slots & answers.keys(), default=0))
    by_job |= {source.job_id: source for source in sources_read(tx, instance)}
    for upstream in map(tx.job, tx.definition(instance).sources):
        if upstream.id not in by_job:
            by_job[upstream.id] = last_success_of_date(tx, upstream, instance)
    for job_id, source in by_job.items():
        if tx.actor.sees(tx.job(job_id).project):
            yield tx.job(job_id), source


def last_success_of_date(tx: Tx, source: JobRecord, reader: Instance) -> Instance | None:
    """Return what an instance reads of a source that did not make it fire, as a test does."""
    of_date = instances.of_date(tx.db, source.id, reader.day, reader.slot, (*SLOT_KINDS, *ON_DEMAND_KINDS))
    successes = [
        other
        for other in of_date
        if other.status == Status.SUCCESS and not other.private_to and other.has_own_result
    ]
    return max(successes, key=lambda other: (other.slot, other.id), default=None)


def real_slots_needed(tx: Tx, instance: Instance) -> Iterator[tuple[JobRecord, set[int]]]:
    dependencies = tx.definition(instance).depends_on
    if not dependencies:
        return
    job = tx.job(instance.job_id)
    slot = _slot_to_read_for(job, instance)
    by_name: dict[str, set[int]] = {}
    for dependency in dependencies:
        for needed in needed_slots(dependency, slot, job.timetable, tx.job(dependency.job).timetable):
            if not needed.off_day:
                by_name.setdefault(dependency.job, set()).add(needed.at)
    for name, slots in by_name.items():
        yield tx.job(name), slots


def _slot_to_read_for(job: JobRecord, instance: Instance) -> Slot:
    """Return the instance's slot, or for a test or manual run between slots, the slot before it."""
    own = slot_of(job, instance)
    if instance.kind in SLOT_KINDS:
        return own
    that_day = job.timetable.on(instance.slot_date) or (own,)
    passed = [slot for slot in that_day if slot.at <= instance.slot] or [that_day[0]]
    return passed[-1]._replace(off_day=False)
