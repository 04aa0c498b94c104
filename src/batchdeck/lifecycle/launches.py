"""Gathering what a try is given: its command, its parameters, and the outputs of what came before."""

import re
from collections.abc import Iterable

from batchdeck.lifecycle.runs import flow_of
from batchdeck.lifecycle.transactions import Tx
from batchdeck.model.instances import ANSWERING, Instance
from batchdeck.model.needs import Link
from batchdeck.model.nodes import Launch, NodeState, Try
from batchdeck.model.settings import Address
from batchdeck.model.times import iso
from batchdeck.store import instances, needs, nodes


def launch_of(tx: Tx, instance: Instance, attempt: Try) -> Launch:
    flow = flow_of(tx, instance)
    job, node = flow.job, flow.job.node_by_name[attempt.node]
    cached = tx.flows[instance.id]
    if cached.upstream_outputs is None:
        cached.upstream_outputs = upstream_outputs(tx, instance)
    earlier = job.ancestors(node.name) if flow.has_outputs else ()
    outputs = cached.upstream_outputs | as_variables(flow.states[name] for name in sorted(earlier))
    addresses = {name: tx.settings.connections.get(name, Address()) for name in node.connections}
    return Launch(
        try_id=attempt.id,
        type=node.type,
        config=dict(node.config),
        when=node.when,
        shell=node.shell,
        workdir=job.workdir,
        env=dict(job.env),
        params=(instance.params or {}) | outputs,
        builtins={
            "BATCHDECK_JOB": job.name,
            "BATCHDECK_NODE": node.name,
            "BATCHDECK_INSTANCE_ID": str(instance.id),
            "BATCHDECK_KIND": str(instance.kind),
            "BATCHDECK_RUN": str(instance.run),
            "BATCHDECK_TRY": str(attempt.number),
            "BATCHDECK_OWNER": job.owner,
            "BATCHDECK_PROJECT": job.project,
            "BATCHDECK_SCHEDULED_AT": iso(instance.slot, job.zone),
            "BATCHDECK_BIZ_DATE": instance.biz_date.isoformat(),
        },
        pass_env=tx.settings.pass_env,
        secrets=job.secrets,
        connections={name: (address.url, address.secret) for name, address in addresses.items()},
        committed=flow.states[node.name].committed or [],
        version=instance.version,
    )


def upstream_outputs(tx: Tx, instance: Instance) -> dict[str, str]:
    """From the latest matched slot of each job that it directly depends on."""
    if instance.kind not in ANSWERING or not tx.definition(instance).depends_on:
        return {}
    latest: dict[int, Instance] = {}
    for need in sorted(needs.of(tx.db, instance.id), reverse=True):
        if need.upstream_id not in latest and need.link not in (Link.PAST, Link.ORDER):
            answers = instances.answers(tx.db, need.upstream_id, need.first, need.last, instance.backfill_id)
            if answers:
                latest[need.upstream_id] = answers[max(answers)]
    found: dict[str, str] = {}
    for job_id, upstream in latest.items():
        if not tx.actor.sees(tx.job(job_id).project):
            continue
        found |= as_variables(nodes.outputs_of(tx.db, upstream.id), tx.job(job_id).name)
    return found


def as_variables(states: Iterable[NodeState], *job: str) -> dict[str, str]:
    return {
        re.sub("[^A-Za-z0-9]", "_", "_".join(("OUT", *job, state.name, key))): value
        for state in states
        for key, value in (state.outputs or {}).items()
    }
