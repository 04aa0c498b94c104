"""Deploys that edit, rename, remove and take back, and what each must leave."""

import re
from contextlib import suppress

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.store import jobs
from support.plan_law.states import all_instances

_FAIR_REFUSALS = ("Let that backfill end", "that it still owes")
_QUESTION = re.compile(r"unclear whether (\w+) is a new name .*? Write `(renamed_from: \w+)`")


def deploy(world):
    """Say whether the store now has what the files say, which a rollback or a revert may have taken back."""
    try:
        _deploy_and_answer(world)
    except BatchdeckError as error:
        if not any(words in str(error) for words in _FAIR_REFUSALS):
            raise
        world.count("deploy: refused for work under way")
        return False
    return True


def _deploy_and_answer(world):
    """Once a rename has been taken back and its file edited, a deploy asks whether that is the same job."""
    try:
        world.deploy()
    except InvalidInput as error:
        questions = _QUESTION.findall(str(error))
        if not questions:
            raise
        for name, answer in questions:
            assert name.endswith("x"), f"a deploy takes {name} for a new name"
            file = world.jobs.file_of(name)
            file.write_text(re.sub(r"renamed_from: .*\n", "", file.read_text()) + answer + "\n")
        world.count("deploy: asked about a rename")
        world.deploy()


def edit(world, name=None):
    world.jobs.invent(name or world.dice.choice(world.jobs.names))
    return deploy(world)


def switch_dry_run(world):
    world.jobs.switch_dry_run(world.dice.choice([*world.jobs.names, "child"]))
    if deploy(world):
        world.count("deploy: switched dry_run")


def some_deploy(world):
    world.dice.choice([roll_back, revert, rename, remove_for_a_while])(world)


def _definitions(world):
    with world.transactions.read() as tx:
        return {job.name: tx.definition(job) for job in tx.all_jobs() if not job.removed}


def _last_deploy(world):
    with world.transactions.read() as tx:
        return jobs.deploy(tx.db).id


def roll_back(world):
    if not deploy(world):
        return
    before = _definitions(world)
    if edit(world) and _definitions(world) != before:
        world.run_for(world.dice.choice(["1s", "3h"]))
        if _takes_effect(world, Deploy.rollback(world.context)):
            assert _definitions(world) == before, "a rollback left other definitions"
            world.count("deploy: rolled back")


def revert(world):
    """Edit two jobs, and take back only the first edit."""
    if not deploy(world):
        return
    first, second = world.dice.sample(world.jobs.names, 2)
    before = _definitions(world)
    if not edit(world, first):
        return
    reverted = _last_deploy(world)
    world.run_for(world.dice.choice(["1s", "3h"]))
    edit(world, second)
    expected = _definitions(world) | {first: before[first]}
    if _takes_effect(world, RevertDeploy.of(world.context, reverted)):
        assert _definitions(world) == expected, "a revert left other definitions"
        world.count("deploy: reverted beneath a later one")


def _takes_effect(world, request):
    before = _last_deploy(world)
    with suppress(BatchdeckError):
        world.do(request)
    return _last_deploy(world) != before


def rename(world):
    if not deploy(world):
        return
    old = world.dice.choice(world.jobs.names)
    new = old + "x"
    with world.transactions.read() as tx:
        job = tx.job(old)
        own = {key for key, instance in all_instances(tx).items() if instance.job_id == job.id}
    world.jobs.rename(old, new)
    world.deploy()
    with world.transactions.read() as tx:
        renamed = tx.job(new)
        assert (renamed.id, renamed.state) == (job.id, job.state), "a renamed job became another"
        assert own <= all_instances(tx).keys(), "a renamed job lost instances"
    world.count("deploy: renamed a job")


def remove_for_a_while(world):
    file = world.jobs.file_of(world.jobs.names[-1])
    text = file.read_text()
    file.unlink()
    if deploy(world):
        world.count("deploy: removed a job")
    world.run_for(world.dice.choice(["1s", "20m", "5h"]))
    file.write_text(text)
    deploy(world)
